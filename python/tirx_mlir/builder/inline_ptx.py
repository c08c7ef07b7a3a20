"""One PTX instruction as `llvm.inline_asm`. No text given here may come unchecked from a user."""

from collections.abc import Sequence
from dataclasses import dataclass

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, INT32, DType
from tirx_lowering.gpu import intrinsics
from tirx_lowering.gpu.intrinsics import resized_bits
from tirx_mlir.builder.expressions import Expr, cast

# No constraint binds a predicate or a byte, so these are copied through a register that one does.
_COPIES = {
    "pred": ("setp.ne.b32 {inner}, {outer}, 0;", "selp.b32 {outer}, 1, 0, {inner};"),
    "b8": ("cvt.u8.u16 {inner}, {outer};", "cvt.u16.u8 {outer}, {inner};"),
}


def _register_type(dtype: DType) -> ir.Type:
    return dtype.type if dtype.bits >= 32 else types.integer(16)


def _in_register(value: Expr, register_class: str | None) -> ir.Value:
    if register_class == "pred":
        value = cast(cast(value, BOOL), INT32)
    return resized_bits(value.value, _register_type(value.dtype), signed=value.dtype.is_signed)


@dataclass(frozen=True)
class _Output:
    dtype: DType
    initial: ir.Value | None


class Assembly:
    """Collects the operands of an instruction, and gives the text that names each.

    LLVM numbers outputs first, so their count is needed from the start.
    """

    def __init__(self, output_count: int = 0) -> None:
        self._output_count = output_count
        self._outputs: list[_Output] = []
        self._inputs: list[ir.Value] = []
        self._declared: list[str] = []
        self._before: list[str] = []
        self._after: list[str] = []

    def _copied(self, outer: str, register_class: str | None, *, reads: bool, writes: bool) -> str:
        if register_class is None:
            return outer
        inner = f"t{len(self._declared)}"
        self._declared.append(f".reg .{register_class} {inner};")
        inward, outward = (c.format(inner=inner, outer=outer) for c in _COPIES[register_class])
        self._before += [inward] * reads
        self._after += [outward] * writes
        return inner

    def input(self, value: Expr, register_class: str | None = None) -> str:
        name = f"${self._output_count + len(self._inputs)}"
        self._inputs.append(_in_register(value, register_class))
        return self._copied(name, register_class, reads=True, writes=False)

    def output(
        self, dtype: DType, register_class: str | None = None, initial: Expr | None = None
    ) -> str:
        name = f"${len(self._outputs)}"
        held = None if initial is None else _in_register(initial, register_class)
        self._outputs.append(_Output(dtype, held))
        return self._copied(name, register_class, reads=initial is not None, writes=True)

    def emit(
        self,
        instruction: str,
        operands: Sequence[str],
        guard: Expr | None = None,
        *,
        has_effects: bool = True,
        touches_memory: bool = False,
    ) -> list[Expr]:
        """The op for an instruction that runs if `guard` holds. Gives its outputs."""
        line = f"{instruction} {', '.join(operands)}".rstrip() + ";"
        if guard is not None:
            line = f"@{self.input(guard, 'pred')} {line}"
        if self._declared:
            line = " ".join(["{", *self._declared, *self._before, line, *self._after, "}"])
        return self.emit_text(
            instruction, line, has_effects=has_effects, touches_memory=touches_memory
        )

    def emit_text(
        self, instruction: str, text: str, *, has_effects: bool = True, touches_memory: bool = False
    ) -> list[Expr]:
        """The op for any text over the operands. `instruction` names it in messages."""
        results = [_register_type(output.dtype) for output in self._outputs]
        tied = {n: o.initial for n, o in enumerate(self._outputs) if o.initial is not None}
        values = intrinsics.assembly(
            instruction,
            text,
            self._inputs,
            results,
            tied,
            has_effects=has_effects,
            touches_memory=touches_memory,
        )
        return [
            Expr(resized_bits(value, output.dtype.type), output.dtype)
            for value, output in zip(values, self._outputs, strict=True)
        ]


def apply(
    instruction: str,
    dtype: DType,
    *inputs: Expr,
    address: Expr | None = None,
    has_effects: bool = False,
) -> Expr:
    """The result of `instruction result, [address], inputs...`."""
    assembly = Assembly(1)
    operands = [assembly.output(dtype)]
    if address is not None:
        operands.append(f"[{assembly.input(address)}]")
    operands += map(assembly.input, inputs)
    (result,) = assembly.emit(
        instruction, operands, has_effects=has_effects, touches_memory=address is not None
    )
    return result


def run(instruction: str, *inputs: Expr, touches_memory: bool = False) -> None:
    """An instruction that has no result."""
    assembly = Assembly()
    assembly.emit(instruction, [assembly.input(i) for i in inputs], touches_memory=touches_memory)
