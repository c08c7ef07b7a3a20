"""Cutting each tensor of a block down to the box that one lifetime of it touches."""

from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.bindings import ir
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.stir import ROW_PADDING
from tirx_dialect.traversal import (
    ancestors,
    attributes_of,
    enclosing,
    find,
    name_of,
    scope_of,
    users,
)
from tirx_lowering.gpu.positions import scope_of_alloc
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace
from tirx_lowering.stir.editing import erase_unused
from tirx_lowering.stir.forms import Atom, Forms, build, leaves, loop_of, thread_tag
from tirx_lowering.stir.uses import Box, facts_at, interval_given

# By storage scope, the thread axes whose threads all see one copy. Any other scope is a thread's.
_SHARED_BY = {
    "global": ("blockIdx", "threadIdx", "vthread"),
    "shared": ("threadIdx", "vthread"),
    "shared.dyn": ("threadIdx", "vthread"),
    "warp": ("threadIdx.x",),
}
_MAX_EXTENT_FOR_DYNAMIC = 1 << 12
"""A looser bound than this says little about an axis whose size is only known at run time."""


class _Compactor:
    def __init__(self, alloc: ir.OpView, boxes: list[Box], forms: Forms) -> None:
        self._alloc, self._boxes, self._forms = alloc, boxes, forms
        self._around = set(ancestors(alloc))
        self._sharers = _sharers(alloc)
        tags = [tag for tag in map(thread_tag, self._around) if tag]
        self._is_in_kernel = not all(map(is_virtual_thread, tags))
        self._is_shared = any(tag.startswith(self._sharers) for tag in tags)
        self._facts = [facts_at(box.op, forms) for box in boxes]

    def _is_fixed(self, atom: Atom) -> bool:
        """Whether an atom has one value for as long as one copy of the tensor lives."""
        if atom.operands:
            return all(self._is_fixed(leaf) for form in atom.operands for leaf in leaves(form))
        if isinstance(atom.key, str):
            return self._is_in_kernel and not atom.key.startswith(self._sharers)
        if (holder := scope_of(atom.value)) not in self._around:
            return False
        if (loop := loop_of(atom.value)) is None:
            # Any other value may come from a load, and so differ among threads.
            return name_of(holder) == "func.func" or not self._is_shared
        if tag := thread_tag(loop):
            return not tag.startswith(self._sharers)
        begin = self._forms.of(loop.operands[0])
        return not self._is_shared or all(map(self._is_fixed, begin.terms))

    def _split(self, form: Affine) -> tuple[Affine, list[Affine]]:
        """The fixed terms of an index, with those of its loops' begins, and facts on such loops."""
        fixed, facts = Affine({}), []
        for atom, coefficient in form.terms.items():
            if self._is_fixed(atom):
                fixed += Affine({atom: coefficient})
            elif (bounds := self._forms.bounds(atom)) and bounds[0].terms:
                begin, end = bounds
                fixed += self._split(begin)[0] * coefficient
                facts += [Affine({atom: 1}) - begin, end - Affine({atom: 1}, 1)]
        return fixed, facts

    def _narrow(self, axis: int, size: int | None) -> int | None:
        """Shift the indices along an axis if that makes it shorter, and give its size."""
        indices = [box.begins[axis] for box in self._boxes if axis < len(box.begins)]
        if len(indices) < len(self._boxes) or any(types.lanes(i.type) > 1 for i in indices):
            return size
        forms = list(map(self._forms.of, indices))
        fixed, bounds = zip(*map(self._split, forms), strict=True)
        common = {
            atom
            for atom, coefficient in fixed[0].terms.items()
            if all(other.terms.get(atom) == coefficient for other in fixed)
        }
        rests = [
            form - Affine({atom: count for atom, count in own.terms.items() if atom in common})
            for form, own in zip(forms, fixed, strict=True)
        ]
        ends = []
        for box, rest, facts, more in zip(self._boxes, rests, self._facts, bounds, strict=True):
            low, high = interval_given(rest, facts + more)
            ends += [low, max(low, high) + box.reach(self._forms, axis)]
        first, extent = min(ends), max(ends) - min(ends) + 1
        if extent >= (_MAX_EXTENT_FOR_DYNAMIC if size is None else size):
            return size
        for box, rest in zip(self._boxes, rests, strict=True):
            with ir.InsertionPoint(box.op), box.op.location:
                box.op.operands[box.first_position + axis] = build(
                    rest - Affine({}, first), types.index()
                )
        return extent

    def narrowed_sizes(self) -> list[int | None]:
        sizes = types.geometry(self._alloc.result.type).sizes
        narrowed = [self._narrow(axis, size) for axis, size in enumerate(sizes)]
        is_scalar = len(self._boxes[0].begins) == len(sizes)
        if ROW_PADDING in self._alloc.attributes and is_scalar and (row := narrowed[-1]):
            factor, remainder = self._alloc.attributes[ROW_PADDING]
            narrowed[-1] = row + (remainder - row) % factor
        return narrowed


def _sharers(alloc: ir.OpView) -> tuple[str, ...]:
    return _SHARED_BY.get(scope_of_alloc(alloc), ())


def _outside_sharers(alloc: ir.OpView) -> ir.OpView:
    """Where one copy serves all the virtual threads, which would else get one each."""
    place = candidate = alloc
    for outer in ancestors(alloc) if "vthread" in _sharers(alloc) else ():
        if tag := thread_tag(outer):
            place, candidate = (place, outer) if is_virtual_thread(tag) else (candidate, candidate)
    return place


def _allocate(alloc: ir.OpView, sizes: Sequence[int | None]) -> None:
    old, supply = alloc.result.type, iter(list(alloc.operands))
    given = [next(supply) if size is None else None for size in types.geometry(old).sizes]
    dynamic = [value for value, size in zip(given, sizes, strict=True) if size is None]
    with ir.InsertionPoint(alloc if dynamic else _outside_sharers(alloc)), alloc.location:
        type_ = types.memref(old.element_type, sizes)
        labels = {**attributes_of(alloc), ROW_PADDING: None}
        replace(alloc, [emit.value("tirx.alloc", dynamic, type_, labels)])


@register_pass("tirx-compact-block-allocations", nestable=True, requires="tirx-lower-blocks")
def compact_block_allocations(module: ir.OpView) -> None:
    """Turn each `stir.alloc` into a `tirx.alloc` of only the box that one iteration touches.

    A `shared` tensor keeps what all the threads of a block touch. An axis keeps its size if that
    box has no constant extent. A tensor that is in no loop is left whole, as is one whose address
    is taken other than through a `stir.match`.
    """
    forms, old_indices = Forms(), []
    for alloc in find(module, "stir.alloc"):
        if not (found := users(alloc.result)):
            alloc.erase()
            continue
        sizes: Sequence[int | None] = types.geometry(alloc.result.type).sizes
        if enclosing(alloc, "tirx.for", "tirx.launch_thread") is not None:
            boxes = list(filter(None, map(Box.of, found)))
            if len(boxes) == len(found):
                sizes = _Compactor(alloc, boxes, forms).narrowed_sizes()
                old_indices += [index for box in boxes for index in box.begins]
        _allocate(alloc, sizes)
    # Only now, since the forms hold on to these values.
    erase_unused(old_indices)
