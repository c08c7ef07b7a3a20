"""The part of an entry's argument checks that depends on shape symbols."""

import functools

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.memory import Use, UseAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.traversal import body_of
from tirx_lowering.addressing import Number, Placement
from tirx_lowering.conditions import any_of
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules
from tirx_lowering.signature import Signature


@register_pass("tirx-annotate-arguments")
def annotate_arguments(module: ir.OpView) -> None:
    """Mark the tensor arguments of entry functions that may be written.

    `tirx.written` means that a store reaches the argument, through any views and calls.
    `tirx.escapes` means that its address reaches code that cannot be followed.
    """
    uses = UseAnalysis(module)
    for function in filter(symbols.is_entry, symbols.functions(module)):
        attributes = symbols.argument_attributes(function)
        for argument, held in zip(body_of(function).arguments, attributes, strict=True):
            if isinstance(argument.type, ir.MemRefType):
                use = uses.of(argument)
                marks = {"tirx.written": Use.WRITTEN in use, "tirx.escapes": Use.ESCAPES in use}
                held |= emit.attribute_dict(marks)
        symbols.set_argument_attributes(function, attributes)


def refuse_unless(
    condition: ir.Value,
    signature: Signature,
    argument: ir.Value,
    problem: list[str],
    *shown: Number,
) -> None:
    """`problem` is the complaint in pieces, with one shown value between each two."""
    mark = "\0"
    text = signature.complaint(signature.parameters[argument.arg_number], mark)
    before, _, after = text.partition(mark)
    message = [before + problem[0], *problem[1:-1], problem[-1] + after]
    operands = [condition, *map(emit.to_word, shown)]
    emit.op("tirx.assert", operands, (), {"kind": "ValueError", "message": message})


def _lower_symbol(signature: Signature | None, op: ir.OpView) -> list[ir.Value]:
    argument, solved = op.operands
    signed = "unsigned" not in op.attributes
    symbol = emit.resize(solved, op.result.type)
    if signature is not None and types.bit_width(symbol.type) < 64:
        fits = emit.compare("eq", emit.to_word(symbol, signed=signed), solved)
        dtype = f"{'' if signed else 'u'}{DType.signed_for(symbol.type)}"
        problem = [f"makes {op.attributes['label'].value} ", f", which {dtype} cannot hold"]
        refuse_unless(fits, signature, argument, problem, solved)
    return [symbol]


def _lower_expect(signature: Signature | None, op: ir.OpView) -> list[ir.Value]:
    if signature is None:
        return []
    argument, *operands = op.operands
    geometry = types.geometry(argument.type)
    actual, expected = Placement.of(argument), Placement.filled(argument.type, operands)

    def check(what: str, have: Number, want: Number, *excuses: ir.Value) -> None:
        if not isinstance(have, int):
            holds = any_of([emit.compare("eq", have, want), *excuses])
            problem = [f"has {what} ", " instead of ", ""]
            refuse_unless(holds, signature, argument, problem, have, want)

    def size_is(size: Number, number: int) -> ir.Value:
        return emit.compare("eq", emit.to_index(size), number)

    if not geometry.row_major:
        empty = [size_is(size, 0) for size in actual.sizes]
        for axis, (have, want) in enumerate(zip(actual.strides, expected.strides, strict=True)):
            check(f"strides[{axis}] =", have, want, size_is(actual.sizes[axis], 1), *empty)
        check("the element offset", actual.offset, expected.offset)
    for axis, (have, want) in enumerate(zip(actual.sizes, expected.sizes, strict=True)):
        check(f"shape[{axis}] =", have, want)
    return []


@register_pass("tirx-lower-argument-checks")
def lower_argument_checks(module: ir.OpView) -> None:
    """Turn `tirx.symbol` and `tirx.expect` into asserts that name the argument and the signature.

    A private function trusts its callers, so there the checks are dropped.
    """
    for function in symbols.functions(module):
        signature = Signature.of(function) if symbols.is_entry(function) else None
        rules = {"tirx.symbol": _lower_symbol, "tirx.expect": _lower_expect}
        apply_rules(function, {n: functools.partial(rule, signature) for n, rule in rules.items()})
