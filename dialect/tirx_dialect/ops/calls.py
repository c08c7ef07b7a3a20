"""Calls: their effect kinds, packed calls, and calls on the thread pool."""

from collections.abc import Sequence
from typing import Any

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.ops.tensors import check_pointer
from tirx_dialect.region_registry import check_yield
from tirx_dialect.tirx import InvalidOpError, TirxOp, check_choice, check_text, check_types
from tirx_dialect.traversal import body_of, name_of, producer, terminator

EFFECTS = ("annotation", "pure", "read_state", "update_state")
CALLS = ("func.call", "func.call_indirect", "llvm.call_intrinsic")
_CONSTANTS = ("arith.constant", "llvm.mlir.constant", "llvm.mlir.zero", "ub.poison")


class EffectFromAttribute(ir.MemoryEffectsOpInterface):
    """Touches memory as its `effect` attribute says."""

    @staticmethod
    def get_effects(op: ir.OpView, effects: ir.MemoryEffectInstancesList) -> None:
        effect = op.attributes["effect"].value
        if effect in ("read_state", "update_state"):
            effects.append(ir.MemoryEffect.Read)
        if effect == "update_state":
            effects.append(ir.MemoryEffect.Write)


def _passes_on(call: ir.OpView, end: ir.OpView) -> bool:
    """Whether `end` yields the call's results, or the constants that `sccp` found them to be."""
    return len(call.results) == len(end.operands) and all(
        yielded == result or producer(yielded, *_CONSTANTS) is not None
        for result, yielded in zip(call.results, end.operands, strict=True)
    )


class CallOp(TirxOp, name="call", traits=[EffectFromAttribute]):
    """Gives a call an effect kind: `annotation`, `pure`, `read_state` or `update_state`.

    The body is one call, of the `func` dialect or of an LLVM intrinsic, whose results it yields. A
    call outside this op updates state. Passes may merge or drop the other kinds. An annotation is
    not called at all: it gives its first operand.

    A `func.func` with no body is an extern C function. Its `tirx.symbol` attribute, if it has one,
    is the name to link to, and `tirx.imported_llvm` lists texts of LLVM IR that define it. When a
    function of the module fails, so does its caller.
    """

    effect: ir.StringAttr
    values: Sequence[ext.Result[Any]]
    body: ext.Region

    def check(self) -> None:
        check_choice(self, "effect", EFFECTS)
        body = body_of(self)
        check_types("body parameters", body.arguments.types, [])
        check_yield(body, self.results.types)
        call = body.operations[0]
        wraps_call = len(body.operations) == 2 and name_of(call) in CALLS
        if not wraps_call or not _passes_on(call, terminator(body)):
            raise InvalidOpError("expects a body of one call, whose results it yields")
        if self.attributes["effect"].value == "annotation":
            arguments = list(call.operands)[name_of(call) == "func.call_indirect" :]
            passed_on = [argument.type for argument in arguments][: len(call.results)]
            check_types("an annotation's results", self.results.types, passed_on)


class CallPackedOp(TirxOp, name="call_packed"):
    """Calls a TVM-FFI function on an array of `TVMFFIAny`, whose next slot takes the result.

    The callee is looked up among the registered global functions at each call. With the unit
    attribute `linked` it is instead the C symbol `__tvm_ffi_<callee>`. The result is converted to
    the op's: i64, f64 or a pointer. If the callee raises, the caller fails with that error.
    """

    arguments: ext.Operand[Any]
    count: ext.Operand[ir.IntegerType[64]]
    callee: ir.StringAttr
    value: ext.Result[Any]

    def check(self) -> None:
        check_pointer(self.operands[0])
        check_text(self, "callee")
        if self.result.type not in (types.integer(64), types.parse("f64"), types.pointer()):
            raise InvalidOpError(f"expects an i64, f64 or pointer result, got {self.result.type}")


class SpawnOp(TirxOp, name="spawn"):
    """Runs its body on the thread pool and waits. A run yields whether it failed, as the op does.

    The body's two i64 parameters are a range `[first, last)` of the `count` iterations; or, with
    the unit attribute `team`, a worker's number and its team. The unit attribute `nested` says that
    the body spawns too, so that a few iterations should leave the pool to those.
    """

    count: ext.Operand[ir.IntegerType[64]]
    failed: ext.Result[ir.IntegerType[1]]
    body: ext.Region

    def check(self) -> None:
        check_types("body parameters", body_of(self).arguments.types, [types.integer(64)] * 2)
        check_yield(body_of(self), self.results.types)
