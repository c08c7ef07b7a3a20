"""Reductions whose steps are spread over the threads of a block."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import LOADS, Access
from tirx_dialect.stir import parts_of
from tirx_dialect.traversal import (
    ancestors,
    attributes_of,
    body_of,
    bottom_up,
    find,
    is_defined_in,
    name_of,
    producer,
    users,
)
from tirx_lowering.conditions import all_of
from tirx_lowering.gpu.collectives import all_reduce
from tirx_lowering.gpu.positions import SHARED_SCOPES
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace
from tirx_lowering.stir.editing import is_computation
from tirx_lowering.stir.forms import Forms, leaves, loop_of, thread_tag
from tirx_lowering.stir.reducers import Accumulator, Reducer
from tirx_lowering.stir.thread_nests import (
    THREAD_TAGS,
    block_shape,
    extent_of,
    is_first_thread,
    is_real_thread,
    kernel_around,
    scope_of_tensor,
)

_LOOPS = ("tirx.for", "tirx.launch_thread")


def _loops_behind(block: ir.OpView, forms: Forms, *, reducing: bool) -> set[ir.OpView]:
    """The loops that move a block's `reduce` axes, or its others."""
    axes = parts_of(block, "stir.axis")
    chosen = (op for op in axes if (op.attributes["kind"].value == "reduce") == reducing)
    atoms = (atom for axis in chosen for atom in leaves(forms.of(axis.result)))
    return {loop for atom in atoms if (loop := loop_of(atom.value)) is not None}


def _keeps_shares(block: ir.OpView) -> bool:
    """Whether each thread only adds to tensors of its own, which some other block has started."""
    scopes = {scope_of_tensor(op.operands[0]) for op in find(block, "tirx.store")}
    return not parts_of(block, "stir.init") and scopes.isdisjoint(("global", *SHARED_SCOPES))


def _variable(loop: ir.OpView) -> ir.Value:
    return body_of(loop).arguments[0]


class _Copier:
    """Computes values of a nest again outside it, from new values for its variables."""

    def __init__(self, nest: ir.OpView, given: dict[ir.Value, ir.Value]) -> None:
        self._nest, self.copies = nest, dict(given)

    def of(self, value: ir.Value) -> ir.Value:
        return bottom_up(value, self.copies, self._inputs, self._copy)

    def _inputs(self, value: ir.Value) -> list[ir.Value]:
        if not is_defined_in(value, self._nest):
            return []
        if axis := producer(value, "stir.axis"):
            return [axis.operands[0]]
        if isinstance(value, ir.BlockArgument) or not is_computation(value.owner):
            raise CompileError.here(
                "a reduction across threads must write to a tensor, and at indices, "
                "that are known outside its loops"
            )
        return list(value.owner.operands)

    def _copy(self, value: ir.Value) -> ir.Value:
        if not is_defined_in(value, self._nest):
            return value
        inputs = [self.copies[each] for each in self._inputs(value)]
        if name_of(op := value.owner) == "stir.axis":
            return inputs[0]
        return emit.value(name_of(op), inputs, value.type, attributes_of(op))

    @contextlib.contextmanager
    def inside_copies(self, loops: Sequence[ir.OpView]) -> Iterator[None]:
        """Build in empty copies of some loops, nested in this order."""
        with contextlib.ExitStack() as nest:
            for loop in loops:
                attributes = attributes_of(loop)
                if name_of(loop) == "tirx.for" and not is_real_thread(loop):
                    attributes.pop("annotations", None)
                    attributes["kind"] = emit.attribute("serial")
                copy = emit.op(name_of(loop), list(map(self.of, loop.operands)), (), attributes, 1)
                body = emit.new_block(copy.regions[0], [_variable(loop).type])
                with ir.InsertionPoint(body):
                    end = emit.op("tirx.yield")
                nest.enter_context(ir.InsertionPoint(end))
                self.copies[_variable(loop)] = body.arguments[0]
            yield


class _Reduction:
    def __init__(self, block: ir.OpView, reducing: set[ir.OpView], forms: Forms) -> None:
        self._block, self._reducing = block, reducing
        around = list(ancestors(block))
        self._path = around[: max(map(around.index, reducing)) + 1][::-1]
        self._nest = self._path[0]
        loops = [op for op in self._path if name_of(op) in _LOOPS]
        self._threads = list(filter(is_real_thread, loops))
        self._serial = [op for op in loops if op not in self._threads]
        # Each round of these has results of its own.
        self._spatial = [op for op in self._serial if op not in reducing and extent_of(op) != 1]
        self._tags = [thread_tag(op) for op in self._threads if op in reducing]
        self._check(_loops_behind(block, forms, reducing=False))
        self._reducer = Reducer(block, forms)
        self._kernel = kernel_around(block)

    def _check(self, spatial: set[ir.OpView]) -> None:
        if not set(self._tags).issubset(THREAD_TAGS):
            problem = "can be spread only over threadIdx, since blocks cannot wait for each other"
        elif not self._reducing.isdisjoint(spatial):
            problem = "cannot share a loop with a spatial axis"
        elif any(
            name_of(op) not in _LOOPS and (name_of(op) != "stir.block" or len(op.operands))
            for op in self._path
        ):
            problem = "cannot have a condition among its loops; give it to the block as a predicate"
        elif any(extent_of(loop) is None or loop not in spatial for loop in self._spatial):
            problem = "can hold only loops of constant extent that move its spatial axes"
        else:
            return
        raise CompileError.here(f"a reduction across threads {problem}")

    def _slot(self, variables: Sequence[ir.Value], copier: _Copier) -> list[ir.Value]:
        """The indices of one round of the spatial loops in a thread's partial results."""
        slot = []
        for loop, variable in zip(self._spatial, variables, strict=True):
            if name_of(loop) == "tirx.for":
                begin, _, step = map(copier.of, loop.operands)
                variable = emit.arith("divsi", emit.arith("subi", variable, begin), step)
            slot.append(emit.to_index(variable))
        return slot or [emit.index(0)]

    @contextlib.contextmanager
    def _each_result(self, outer: _Copier) -> Iterator[tuple[_Copier, list[ir.Value]]]:
        """Build for each round of the spatial loops, with all other loops at their first."""
        copier = _Copier(self._nest, outer.copies)
        with copier.inside_copies(self._spatial):
            for loop in (*self._serial, *self._reducing):
                if loop not in self._spatial:
                    copier.copies[_variable(loop)] = (
                        copier.of(loop.operands[0])
                        if name_of(loop) == "tirx.for"
                        else emit.constant(_variable(loop).type, 0)
                    )
            variables = [copier.of(_variable(loop)) for loop in self._spatial]
            yield copier, self._slot(variables, copier)

    def _allocate(self, accumulator: Accumulator) -> Access:
        held, sizes = accumulator.store.operands[1].type, map(extent_of, self._spatial)
        lanes = [types.lanes(held)] * isinstance(held, ir.VectorType)
        type_ = types.memref(types.element(held), [*(list(sizes) or [1]), *lanes])
        tensor = emit.value("tirx.alloc", (), type_, {"name": "own", "scope": "local"})
        return Access(tensor, [], vector_element=bool(lanes))

    def lower(self) -> None:
        accumulators, shape = self._reducer.accumulators, block_shape(self._kernel)
        self._reducer.allow_any_order()
        copier = _Copier(self._nest, {})
        with ir.InsertionPoint(self._nest), copier.inside_copies(self._threads):
            partials = list(map(self._allocate, accumulators))
            with self._each_result(copier) as (_, slot):
                for partial, accumulator in zip(partials, accumulators, strict=True):
                    dataclasses.replace(partial, indices=slot, stored=accumulator.neutral()).emit()
            self._nest.move_before(ir.InsertionPoint.current.ref_operation)
            with self._each_result(copier) as (inner, slot):
                own = [dataclasses.replace(each, indices=slot).emit()[0] for each in partials]
                axes = list(map(THREAD_TAGS.index, self._tags))
                self._write_back(all_reduce(own, self._reducer.combine, shape, axes), inner)
        self._accumulate_in(partials)

    def _can_all_write(self, accumulator: Accumulator) -> bool:
        """Whether each thread stores the result, so as to read it later without a barrier."""
        tensor = accumulator.store.operands[0]
        if (scope := scope_of_tensor(tensor)) != "global":
            return scope not in SHARED_SCOPES
        readers = (op for op in users(tensor) if name_of(op) in LOADS and op.parent != self._block)
        return accumulator.init is not None and any(self._kernel in ancestors(op) for op in readers)

    def _write_back(self, totals: list[ir.Value], copier: _Copier) -> None:
        accumulators = self._reducer.accumulators
        conditions = list(map(copier.of, self._block.operands))
        if not any(map(self._can_all_write, accumulators)):
            conditions += map(is_first_thread, self._tags)
        predicate = [all_of(conditions)] if conditions else []
        axes = [
            (axis, list(map(copier.of, axis.operands)))
            for axis in parts_of(self._block, "stir.axis")
        ]
        block = emit.op("stir.block", predicate, (), {"name": "write back"}, regions=1)
        with ir.InsertionPoint(emit.new_block(block.regions[0])):
            for axis, operands in axes:
                attributes = {**attributes_of(axis), "kind": "spatial"}
                copier.copies[axis.result] = emit.value(
                    "stir.axis", operands, axis.result.type, attributes
                )
            places = [Access.of(each.store) for each in accumulators]
            for place in places:
                place.tensor, place.stored = copier.of(place.tensor), None
                place.indices = list(map(copier.of, place.indices))
            if any(each.init is None for each in accumulators):
                merged = self._reducer.combine([place.emit()[0] for place in places], totals)
                triples = zip(accumulators, merged, totals, strict=True)
                totals = [new if each.init is None else total for each, new, total in triples]
            for place, total in zip(places, totals, strict=True):
                dataclasses.replace(place, stored=total).emit()
            emit.op("stir.end")

    def _accumulate_in(self, partials: Sequence[Access]) -> None:
        accumulators = self._reducer.accumulators
        is_started = all(each.constant_start is not None for each in accumulators)
        with ir.InsertionPoint(self._block):
            slot = self._slot(list(map(_variable, self._spatial)), _Copier(self._nest, {}))
        for partial, each in zip(partials, accumulators, strict=True):
            for op in filter(None, (*each.loads, each.store, each.init)):
                with ir.InsertionPoint(op), op.location:
                    stored = Access.of(op).stored
                    replace(op, dataclasses.replace(partial, indices=slot, stored=stored).emit())
        for init in parts_of(self._block, "stir.init") if is_started else ():
            init.erase()


@register_pass("tirx-lower-thread-reductions", nestable=True)
def lower_thread_reductions(module: ir.OpView) -> None:
    """Split each block with a `reduce` axis that moves with `threadIdx` into three steps.

    Each thread reduces its own share; the threads combine those by shuffles and shared memory; and
    the result is written, by the first thread, or by every one if the tensor is local. The block
    may keep several values, each a sum, a product, a minimum, a maximum or a selection.
    One with no init that writes only local tensors is left, since it is such a first step.
    """
    axes = (op for op in find(module, "stir.axis") if op.attributes["kind"].value == "reduce")
    for block in list(dict.fromkeys(axis.parent.opview for axis in axes)):
        if kernel_around(block) is not None and not _keeps_shares(block):
            reducing = _loops_behind(block, forms := Forms(), reducing=True)
            if any(map(is_real_thread, reducing)):
                with block.location:
                    _Reduction(block, reducing, forms).lower()
