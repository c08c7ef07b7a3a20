"""The sanitizer's runtime: what a sanitized build calls to find and to report faults.

Everything runs on the calling thread, in one fixed order. Each access leaves a stamp of its time,
thread and site, and two accesses race if their stamps show that nothing ordered them.
"""
