"""Questions about a program: a TVM function or module, an MLIR module, or a path to either."""

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError, UnsupportedError
from tirx_lowering.checks import purity, well_formed
from tirx_lowering.transforms.callees import call_directly
from tirx_mlir.sources import private_copy


def _with_plain_calls(program: object, *, strict: bool = False) -> ir.OpView:
    module = private_copy(program, strict=strict)
    with in_context():
        call_directly(module)
    return module


def check_well_formed(program: object, *, lowered: bool = False) -> None:
    """Raise a `CompileError` at the first fault. With `lowered`, a tile operation is one too."""
    module = _with_plain_calls(program, strict=True)
    with in_context():
        well_formed.check_well_formed(module, lowered=lowered)


def is_well_formed(program: object, *, lowered: bool = False) -> bool:
    """Whether `check_well_formed` passes. It still raises for what cannot be imported at all."""
    try:
        check_well_formed(program, lowered=lowered)
    except UnsupportedError:
        raise
    except CompileError:
        return False
    return True


def check_pure(program: object, function: str = "") -> None:
    """Raise a `CompileError` at the first offence of the named function, or by default of any."""
    module = _with_plain_calls(program)
    with in_context():
        purity.check_purity(module, function=function)


def is_pure(program: object, function: str = "") -> bool:
    """Whether it stores only to its own allocations, and calls nothing that updates state."""
    module = _with_plain_calls(program)
    with in_context():
        return purity.first_offence(module, function) is None
