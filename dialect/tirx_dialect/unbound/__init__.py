"""Empty stand-ins for the bindings' modules of the large dialects, which take 70 ms to import.

The bindings import a dialect's module when they first hand over one of its ops or types, and look
here first. Our passes need no op classes. Importing the real module still registers them.
"""
