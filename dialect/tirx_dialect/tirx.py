"""The dialect itself: its type, and what its ops share."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from tirx_dialect.bindings import ext, ir


class Tirx(ext.Dialect, name="tirx"):  # type: ignore[call-arg]
    """TVM's TIRx as an MLIR dialect. Scalar arithmetic is `arith` and `math`; `if` is `scf.if`."""


class TiledType(Tirx.Type, name="tiled"):  # type: ignore[name-defined, call-arg]
    """A tensor whose layout is not strides alone, made by `tirx.layout`.

    The parameter is a memref type that gives the logical shape and the element type. It is wrapped
    so that upstream ops, which would address it wrongly, cannot take it.
    """

    logical: ir.TypeAttr


def logical_type(type_: ir.Type) -> ir.Type:
    """The memref type that gives a tensor's shape and element type."""
    return ir.TypeAttr(type_.params[0]).value if isinstance(type_, TiledType) else type_


class InvalidOpError(Exception):
    """Raised by an op's `check` with the verifier's message."""


class TirxOp(Tirx.Operation):  # type: ignore[name-defined]
    """An op whose `check` raises `InvalidOpError` for whatever its annotations cannot say.

    IRDL, which the annotations become, makes all the values of a variadic group share one type.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)

    def check(self) -> None:
        pass

    def verify_region_invariants(self) -> bool:
        return report_invalid(self, self.check)


def report_invalid(op: ir.OpView, check: Callable[[], None]) -> bool:
    """Run `check` as a verifier: emit its complaint at the op, and say whether there was none."""
    try:
        if any(len(region.blocks) != 1 for region in op.regions):
            raise InvalidOpError("expects exactly one block in each region")
        check()
        return True
    except InvalidOpError as error:
        problem = str(error)
    except UnicodeDecodeError:
        problem = "expects its text to be UTF-8"
    op.location.emit_error(f"'{op.operation.name}' op {problem}")
    return False


def check_optional(op: ir.OpView, name: str, kind: type, described: str) -> None:
    """The bindings cannot declare an optional attribute, so verifiers check each one."""
    if name in op.attributes and not isinstance(op.attributes[name], kind):
        raise InvalidOpError(f"expects '{name}' to be {described}")


def check_text(op: ir.OpView, *names: str) -> None:
    """Each of these attributes, if present, is a string that passes can read as text."""
    for name in names:
        if name in op.attributes:
            check_optional(op, name, ir.StringAttr, "a string")
            op.attributes[name].value_bytes.decode()


def check_choice(op: ir.OpView, name: str, choices: Collection[str]) -> None:
    check_text(op, name)
    if (value := op.attributes[name].value) not in choices:
        raise InvalidOpError(f"has unknown {name} '{value}'; expected one of {', '.join(choices)}")


def check_types(what: str, actual: Sequence[ir.Type], expected: Sequence[ir.Type]) -> None:
    if list(actual) != list(expected):
        want, got = (", ".join(map(str, listed)) for listed in (expected, actual))
        raise InvalidOpError(f"expects {what} of types ({want}), got ({got})")


class ReadsTensor(ir.MemoryEffectsOpInterface):
    """Reads its first operand."""

    @staticmethod
    def get_effects(op: ir.OpView, effects: ir.MemoryEffectInstancesList) -> None:
        effects.append(ir.MemoryEffect.Read, op.op_operands[0])


class WritesTensor(ir.MemoryEffectsOpInterface):
    """Writes its first operand."""

    @staticmethod
    def get_effects(op: ir.OpView, effects: ir.MemoryEffectInstancesList) -> None:
        effects.append(ir.MemoryEffect.Write, op.op_operands[0])


class Allocates(ir.MemoryEffectsOpInterface):
    """Allocates its result."""

    @staticmethod
    def get_effects(op: ir.OpView, effects: ir.MemoryEffectInstancesList) -> None:
        effects.append(ir.MemoryEffect.Allocate, op.results[0])
