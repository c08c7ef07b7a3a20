"""The sanitizer's runtime: what a sanitized build calls to find and to report faults.

Everything runs on the calling thread, in one fixed order. Each access leaves a stamp of its time,
thread and site, and two accesses race if their stamps show that nothing ordered them.
"""

from tirx_lowering.runtime.sanitizer import (
    accesses,
    lifetime,
    plain_accesses,
    regions,
    reports,
    shadow,
    threads,
)

ROUTINES = (
    *(lifetime.begin, lifetime.end, shadow.track, shadow.renew, shadow.forget, reports.report),
    *(regions.enter, regions.start_unit, regions.team_barrier, regions.leave),
    *(threads.arrive, threads.depart, threads.excuse, threads.sync_warp),
    *(accesses.access, *plain_accesses.ROUTINES),
)
