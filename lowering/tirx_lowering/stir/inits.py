"""Turning the init of a reduction into plain statements."""

from tirx_dialect import emit
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.stir import parts_of
from tirx_dialect.traversal import (
    attributes_of,
    body_of,
    bottom_up,
    constant_integer,
    descendants,
    find,
    inline_body,
    is_defined_in,
    producer,
)
from tirx_lowering.addressing import Number, as_number
from tirx_lowering.conditions import all_of, empty_branch
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.editing import is_computation
from tirx_lowering.stir.forms import QUOTIENT, REMAINDER, Atom, Forms, loop_of


def _variables_at_zero(forms: list[Affine]) -> list[ir.Value] | None:
    """Loop variables that are all zero exactly when the forms all are, if there are such."""
    atoms: dict[Atom, None] = {}
    for form in forms:
        if form.constant or any(n < 0 or atom.interval[0] for atom, n in form.terms.items()):
            return None
        atoms |= dict.fromkeys(form.terms)
    # A fused loop reaches its axes as quotients and remainders.
    for whole in (atom for atom in atoms if atom.operation == QUOTIENT):
        for rest in atoms:
            if rest.operation == REMAINDER and rest.operands == whole.operands:
                others = [Affine({atom: 1}) for atom in atoms if atom not in (whole, rest)]
                return _variables_at_zero([whole.operands[0], *others])
    variables = [atom.value for atom in atoms if not atom.operands and loop_of(atom.value)]
    return variables if len(variables) == len(atoms) else None


def _first_step(block: ir.OpView, forms: Forms) -> list[tuple[ir.Value, Number]]:
    """Integers from outside a block, with the values that together mean its first step."""
    axes = [op for op in parts_of(block, "stir.axis") if op.attributes["kind"].value == "reduce"]
    pairs = [(axis.operands[0], as_number(axis.operands[1])) for axis in axes]
    if all(loop_of(bound) for bound, _ in pairs):
        return pairs
    offsets = [forms.of(axis.operands[0]) - forms.of(axis.operands[1]) for axis in axes]
    variables = _variables_at_zero(offsets)
    return pairs if variables is None else [(variable, 0) for variable in variables]


def _reduction_nest(block: ir.OpView, step: list[tuple[ir.Value, Number]]) -> ir.OpView | None:
    """The outermost of the loops that start with this step, if they hold the block and no more."""
    pending, inner = dict(step), block
    while pending:
        loop = inner.parent.opview
        if not any(is_loop_of_kind(loop, kind) for kind in ("serial", "unrolled")):
            return None
        *statements, _ = body_of(loop).operations
        if not all(op == inner or is_computation(op) for op in statements):
            return None
        if (first := pending.pop(body_of(loop).arguments[0], None)) is None:
            if (values := constant_range(loop)) is None or length(values) != 1:
                return None
        elif not isinstance(first, int) or first != constant_integer(loop.operands[0]):
            return None
        inner = loop
    return None if inner == block else inner


def _inputs_within(init: ir.OpView, nest: ir.OpView) -> list[ir.OpView] | None:
    """What the nest computes for an init, in order. None if that changes from step to step."""
    found: dict[ir.Value, ir.OpView | None] = {}

    def maker(value: ir.Value) -> ir.OpView | None:
        is_result = isinstance(value, ir.OpResult) and len(value.owner.results) == 1
        can_copy = is_result and (is_computation(value.owner) or producer(value, "stir.axis"))
        return value.owner if can_copy else None

    def inputs(value: ir.Value) -> list[ir.Value]:
        op = maker(value)
        return [] if op is None else [v for v in op.operands if is_defined_in(v, nest)]

    used = [v for op in descendants(init) for v in op.operands if not is_defined_in(v, init)]
    for value in (*init.parent.operands, *used):
        if is_defined_in(value, nest):
            bottom_up(value, found, inputs, maker)
    ops = [op for op in found.values() if op is not None]
    return ops if len(ops) == len(found) else None


def _hoist(init: ir.OpView, nest: ir.OpView, inputs: list[ir.OpView]) -> None:
    """Make a block of its own of an init, just before the nest."""
    source, copies = init.parent.opview, dict[ir.Value, ir.Value]()

    def use_copies(op: ir.OpView) -> None:
        for position, operand in enumerate(op.operands):
            if operand in copies:
                op.operands[position] = copies[operand]

    with ir.InsertionPoint(nest):
        block = emit.op("stir.block", source.operands, (), attributes_of(source), regions=1)
    with ir.InsertionPoint(emit.new_block(block.regions[0])):
        end = emit.op("stir.end")
    in_block = {op for op in inputs if op.parent == source}
    for op in inputs:
        copy = op.clone(ip=ir.InsertionPoint(end if op in in_block else block))
        use_copies(copy)
        copies[op.result] = copy.result
    inline_body(body_of(init), end)
    for op in (block, *descendants(block)):
        use_copies(op)


def _branch(init: ir.OpView, step: list[tuple[ir.Value, Number]]) -> None:
    anchor = init
    if step:
        with ir.InsertionPoint(init.parent):
            tests = [emit.compare("eq", integer, first) for integer, first in step]
            is_first = all_of(tests)
        with ir.InsertionPoint(init):
            anchor = empty_branch(is_first)
    inline_body(body_of(init), anchor)


@register_pass("tirx-lower-inits", nestable=True)
def lower_inits(module: ir.OpView) -> None:
    """Make each `stir.init` a block before the loops of its reduction, or else a branch in them.

    It goes before them if they are the innermost loops and hold nothing else, so that an empty
    reduction gives its initial value. The branch tests that the variables of those loops are at
    their begins, or, where that is not the same, that the `reduce` axes are.
    """
    forms = Forms()
    for init in find(module, "stir.init"):
        block = init.parent.opview
        step = _first_step(block, forms)
        nest = _reduction_nest(block, step)
        with init.location:
            if nest is not None and (inputs := _inputs_within(init, nest)) is not None:
                _hoist(init, nest, inputs)
            else:
                _branch(init, step)
        init.erase()
