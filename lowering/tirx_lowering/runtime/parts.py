"""The runtime in parts, so that a program pays to compile only those that it calls."""

from collections.abc import Iterable

from tirx_dialect.bindings import ir
from tirx_lowering.runtime import (
    arguments,
    cuda_driver,
    cuda_launch,
    errors,
    names,
    packed,
    pool,
    python_entry,
    transpose,
    workspace,
)
from tirx_lowering.runtime.routines import Routine, RuntimeModule

_PARTS: dict[str, tuple[Routine, ...]] = {
    "entry": (arguments.check_arguments, arguments.box_uint64, errors.raise_formatted),
    "workspace": (workspace.allocate, workspace.release),
    "pool": (pool.run_loop, pool.run_team, pool.team_size, pool.team_barrier),
    "packed": (packed.call_global, packed.take_result),
    "cuda": (
        *(cuda_driver.load_driver, cuda_launch.enter, cuda_launch.leave),
        *(cuda_launch.launch, cuda_launch.allocate, cuda_launch.release, cuda_launch.unload),
    ),
    "python": (python_entry.call_from_python, python_entry.replay_outcome),
    **transpose.PARTS,
}
SANITIZER = "sanitizer"
"""The part that runs for every access, and so repays LLVM's whole optimiser."""
FOR_THE_TARGET = (SANITIZER, *transpose.PARTS)
"""The parts that use the vectors of the CPU that a program is compiled for."""


def routines_of(part: str) -> tuple[Routine, ...]:
    if part != SANITIZER:
        return _PARTS[part]
    from tirx_lowering.runtime.sanitizer import ROUTINES  # Few processes need it.

    return ROUTINES


def parts_defining(symbols: Iterable[str]) -> list[str]:
    wanted = set(symbols)
    parts = [part for part, held in _PARTS.items() if any(each.symbol in wanted for each in held)]
    return parts + [SANITIZER] * any(symbol.startswith(names.SANITIZER) for symbol in wanted)


def build_part(part: str, triple: str, required_features: frozenset[str]) -> ir.Module:
    """One part as an llvm-dialect module. Only `python` needs more than libc and TVM-FFI."""
    return RuntimeModule(triple, routines_of(part), required_features).module
