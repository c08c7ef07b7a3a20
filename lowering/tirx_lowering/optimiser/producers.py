"""Computing a cheap temporary where it is read, so that it need not exist."""

from dataclasses import dataclass

from tirx_dialect import emit, traversal
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.memory import may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import (
    ancestors,
    count_ops,
    descendants,
    find,
    follows,
    name_of,
    users,
)
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.optimiser.contractions import tiled_loops
from tirx_lowering.optimiser.nests import (
    Nests,
    holder_in,
    is_only_indexed,
    is_value,
    statements,
    variable_of,
)
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_MAX_READS = 9
_MAX_OPS_BETWEEN = 64
_MAX_FLOAT_OPS, _MAX_LOADS, _MAX_OPS = 2, 2, 48
_MAX_ROUNDS = 4
_MOVES = ("arith.constant", "arith.select", "scf.if", "tirx.load")
_LIGHT = ("arith.addf", "arith.extf", "arith.mulf", "arith.sitofp", "arith.subf", "arith.uitofp")


@dataclass
class _Producer:
    """A nest that fills a tensor, index by index, with little work."""

    alloc: ir.OpView
    chain: list[ir.OpView]
    axes: dict[ir.Value, int]
    """The dimension that each loop's variable indexes."""
    store: ir.OpView
    loads: list[ir.OpView]

    def feeds(self, other: "_Producer") -> bool:
        return any(load in self.loads for load in find(other.chain[0], "tirx.load"))


def _float_ops(nest: ir.OpView) -> list[str]:
    """The names of the ops that compute floats, and do not only pass one on."""
    ops = (
        op for op in descendants(nest) if any(isinstance(t, ir.FloatType) for t in op.results.types)
    )
    return [name for name in map(name_of, ops) if name not in _MOVES]


def _is_cheap(nest: ir.OpView) -> bool:
    names = _float_ops(nest)
    is_light = len(names) <= _MAX_FLOAT_OPS and set(names) <= set(_LIGHT)
    return (
        is_light and 0 < len(find(nest, "tirx.load")) <= _MAX_LOADS and count_ops(nest) <= _MAX_OPS
    )


def _as_producer(nests: Nests, alloc: ir.OpView) -> _Producer | None:
    ops, block = users(alloc.result), alloc.operation.block
    stores = [op for op in ops if name_of(op) == "tirx.store"]
    loads = [op for op in ops if name_of(op) == "tirx.load"]
    if (
        not stores
        or not 0 < len(loads) <= _MAX_READS
        or (nest := holder_in(stores[0], block)) not in nests
    ):
        return None
    chain = nests.chain(nest)
    if len(stores) != 1 or statements(chain[-1]) != stores or not _is_cheap(nest):
        return None
    first = nests.accesses.touch(stores[0])
    own = [Affine({variable_of(loop): 1}) for loop in chain]
    if not all(form in first.forms for form in own):
        return None
    if any(form.terms and form not in own for form in first.forms) or not all(
        follows(op, nest) for op in loads
    ):
        return None
    axes = {
        variable_of(loop): first.forms.index(form) for loop, form in zip(chain, own, strict=True)
    }
    return _Producer(alloc, chain, axes, stores[0], loads)


def _stays_the_same(nests: Nests, producer: _Producer) -> bool:
    """Whether what the producer reads is unchanged up to the end of its last reader."""
    nest, block = producer.chain[0], producer.alloc.operation.block
    sources = [touch.root for touch in nests.of(nest).touches if not touch.writes]
    readers, ops = {holder_in(load, block) for load in producer.loads}, list(block.operations)
    for op in ops[ops.index(nest) :][:_MAX_OPS_BETWEEN]:
        if op not in nests and not is_value(op) and name_of(op) != "tirx.alloc":
            return False
        written = (touch.root for touch in nests.accesses.touches(op) if touch.writes)
        if any(may_alias(root, source) for root in written for source in sources):
            return False
        if not (readers := readers - {op}):
            return True
    return False


def _steps_alike(nests: Nests, producer: _Producer, source: Touch, variable: ir.Value) -> bool:
    """Whether a source lies no worse than the tensor itself, along one of the producer's loops."""
    stride = nests.accesses.stride(source, variable)
    is_last = producer.axes[variable] == max(producer.axes.values())
    return stride in (0, 1) or not is_last


def _is_worth_it(nests: Nests, producer: _Producer) -> bool:
    """Fusion does better for arithmetic that one nest of the same shape reads."""
    names, block = _float_ops(producer.chain[0]), producer.alloc.operation.block
    readers = {holder_in(load, block) for load in producer.loads}
    is_reduced = any(not nests.is_independent(next(ancestors(load))) for load in producer.loads)
    return set(names) <= {"arith.extf"} or len(readers) > 1 or is_reduced


def _is_cheap_for(nests: Nests, producer: _Producer, load: Touch) -> bool:
    """Whether a reader's vectors would meet no guard and stay contiguous."""
    around = [op for op in ancestors(load.op) if op in nests]
    lanes = next((loop for loop in around if nests.is_independent(loop)), None)
    if lanes is None or tiled_loops(nests, around[around.index(lanes) :][::-1]):
        return False
    moving = [
        v
        for v, axis in producer.axes.items()
        if any(
            variable_of(lanes) in nests.accesses.sources(term) for term in load.forms[axis].terms
        )
    ]
    sources = [touch for touch in nests.of(producer.chain[0]).touches if not touch.writes]
    choices = [op.operands[0] for op in find(producer.chain[0], "scf.if", "arith.select")]
    return all(
        all(_steps_alike(nests, producer, source, variable) for source in sources)
        and not any(variable in nests.accesses.sources(c) for c in choices)
        for variable in moving
    )


def _inline(producer: _Producer) -> None:
    remark(producer.alloc, "is computed where it is read")
    original = Copier.of(producer.chain[0])
    for load in producer.loads:
        with ir.InsertionPoint(load), load.location:
            copier, indices = original.fork(), Access.of(load).indices
            for variable, axis in producer.axes.items():
                copier.values[variable] = _as_variable(indices[axis], variable.type)
            replace(load, [copier.value(producer.store.operands[1])])
    producer.chain[0].erase()
    producer.alloc.erase()


def _as_variable(index: ir.Value, type_: ir.Type) -> ir.Value:
    """An index at a variable's type, if it can be without a cast that analyses would stop at."""
    while index.type != type_ and (
        cast := traversal.producer(index, "arith.index_cast", "arith.extsi")
    ):
        index = cast.operands[0]
    return emit.resize(index, type_)


def _choose(nests: Nests, root: ir.OpView) -> tuple[list[_Producer], bool]:
    """The producers to inline, none of which reads another, and whether any had to wait."""
    chosen, has_waiting = list[_Producer](), False
    for alloc in find(root, "tirx.alloc"):
        if alloc.result.type.shape == [1] or not is_only_indexed(alloc.result):
            continue
        producer = _as_producer(nests, alloc)
        if len(chosen) >= _MAX_OPS_BETWEEN:
            break
        if (
            producer is None
            or not _is_worth_it(nests, producer)
            or not _stays_the_same(nests, producer)
        ):
            continue
        if all(_is_cheap_for(nests, producer, nests.accesses.touch(op)) for op in producer.loads):
            waits = any(producer.feeds(other) or other.feeds(producer) for other in chosen)
            has_waiting |= waits
            chosen += [producer] * (not waits)
    return chosen, has_waiting


@register_pass("tirx-inline-producers", opt_level=2, nestable=True)
def inline_producers(root: ir.OpView) -> None:
    """Replace the loads of a padded copy, a cast or another cheap temporary by what fills it.

    Its sources must not change meanwhile. A contraction keeps its tensor, since it reads each
    element many times, and so does a reader whose vectors would meet the padding's guard.
    """
    preserve()
    for done in range(_MAX_ROUNDS):
        chosen, has_waiting = _choose(Nests(root, is_edited=done > 0), root)
        for producer in chosen:
            preserve(False)
            _inline(producer)
        if not has_waiting:
            return
