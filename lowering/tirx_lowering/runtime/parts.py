"""The runtime in parts, so that a program pays to compile only those that it calls."""

from collections.abc import Iterable

from tirx_dialect.bindings import ir
from tirx_lowering.runtime import (
    arguments,
    cuda_driver,
    cuda_launch,
    errors,
    packed,
    pool,
    python_entry,
    workspace,
)
from tirx_lowering.runtime.sanitizer import (
    accesses,
    lifetime,
    plain_accesses,
    regions,
    reports,
    shadow,
    threads,
)
from tirx_lowering.runtime.words import Routine, RuntimeModule

PARTS: dict[str, tuple[Routine, ...]] = {
    "entry": (arguments.check_arguments, arguments.box_uint64, errors.raise_formatted),
    "workspace": (workspace.allocate, workspace.release),
    "pool": (pool.run_loop, pool.run_team, pool.team_size, pool.team_barrier),
    "packed": (packed.call_global, packed.take_result),
    "cuda": (
        *(cuda_driver.load_driver, cuda_launch.enter, cuda_launch.leave),
        *(cuda_launch.launch, cuda_launch.allocate, cuda_launch.release),
    ),
    "python": (python_entry.call_from_python, python_entry.replay_outcome),
    "sanitizer": (
        *(lifetime.begin, lifetime.end, shadow.track, shadow.renew, shadow.forget, reports.report),
        *(regions.enter, regions.start_unit, regions.team_barrier, regions.leave),
        *(threads.arrive, threads.depart, threads.excuse, threads.sync_warp),
        *(accesses.access, *plain_accesses.ROUTINES),
    ),
}
HOT_PARTS = ("sanitizer",)
"""Those that run for every access, and so repay LLVM's whole optimiser."""


def parts_defining(symbols: Iterable[str]) -> list[str]:
    wanted = set(symbols)
    return [part for part, held in PARTS.items() if any(each.symbol in wanted for each in held)]


def build_part(part: str, triple: str) -> ir.Module:
    """One part as an llvm-dialect module. Only `python` needs more than libc and TVM-FFI."""
    return RuntimeModule(triple, PARTS[part]).module
