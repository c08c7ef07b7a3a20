"""Moving each tensor of a block into the narrowest scope that holds all its uses."""

from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.stir import REGION_USES, parts_of
from tirx_dialect.traversal import ancestors, body_of, find, name_of, users
from tirx_lowering.gpu.positions import scope_of_alloc
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.forms import Forms, leaves, loop_of, thread_tag
from tirx_lowering.stir.uses import Box, pinned_at, real_users, users_through_views

_SCOPES = ("tirx.for", "tirx.launch_thread", "stir.block")


def _path(op: ir.OpView, top: ir.OpView) -> list[ir.OpView]:
    """The ops from just inside `top` down to `op`."""
    path = [op]
    for outer in ancestors(op):
        if outer == top:
            break
        path.append(outer)
    return path[::-1]


class _Placer:
    def __init__(self, alloc: ir.OpView, forms: Forms) -> None:
        self._alloc, self._forms = alloc, forms
        self._is_global = scope_of_alloc(alloc) == "global"
        top = alloc.parent.opview
        self._paths = [_path(op, top) for op in users_through_views(alloc.result)]
        self._axes = {
            op: parts_of(op, "stir.axis")
            for op in {op for path in self._paths for op in path if name_of(op) == "stir.block"}
        }

    def place(self) -> None:
        common = []
        for ops in zip(*(path[:-1] for path in self._paths), strict=False):
            is_one_sided = name_of(ops[0]) == "scf.if" and not len(ops[0].regions[1].blocks)
            if len(set(ops)) > 1 or not (name_of(ops[0]) in _SCOPES or is_one_sided):
                break
            common.append(ops[0])
        if not common or any(map(_passes_memory_on, (path[-1] for path in self._paths))):
            return
        carrying = self._carrying_loops()
        depth, is_proved, is_in_kernel = 0, True, False
        for level, scope in enumerate(common):
            tag = thread_tag(scope)
            if scope in carrying or (tag and self._is_global):
                break
            if name_of(scope) == "tirx.for" and not tag:
                is_proved = is_proved and self._starts_afresh(scope, level)
            if tag and not is_in_kernel:
                # Memory of a thread or of a block of threads does not outlive their kernel.
                is_proved = is_in_kernel = True
            if is_proved and (tag or name_of(scope) == "tirx.for"):
                depth = level + 1
        if depth:
            self._move_into(common[depth - 1])

    def _move_into(self, scope: ir.OpView) -> None:
        self._alloc.move_before(body_of(scope).operations[0])
        for op in users(self._alloc.result):
            if name_of(op) in REGION_USES and scope not in ancestors(op):
                op.erase()

    def _carrying_loops(self) -> set[ir.OpView]:
        """The loops along which a block says that one step builds on another."""
        carrying = set()
        matches = [op for op in real_users(self._alloc.result) if name_of(op) == "stir.match"]
        reading = {
            op
            for match in filter(_is_read, matches)
            for op in (match, *users_through_views(match.result))
        }
        for *outer, user in self._paths:
            is_read = name_of(user) in LOADS or user in reading
            for axis in (axis for op in outer for axis in self._axes.get(op, ())):
                kind = axis.attributes["kind"].value
                if kind != "spatial" and not (kind == "reduce" and is_read):
                    variables = (leaf.value for leaf in leaves(self._forms.of(axis.result)))
                    carrying |= set(filter(None, map(loop_of, variables)))
        return carrying

    def _starts_afresh(self, loop: ir.OpView, level: int) -> bool:
        """Whether no iteration of a loop reads what an earlier one wrote."""
        values = constant_range(loop)
        if is_loop_of_kind(loop, "parallel") or (values is not None and length(values) < 2):
            return True
        is_in_blocks = all(any(map(self._axes.get, path[level:-1])) for path in self._paths)
        variable = body_of(loop).arguments[0]
        return is_in_blocks and not (self._is_set_once(variable) or self._reads_behind(variable))

    def _is_set_once(self, variable: ir.Value) -> bool:
        """Whether a store waits for one iteration of a loop, such as the first."""
        stores = (path[-1] for path in self._paths if name_of(path[-1]) in STORES)
        return any(variable in pinned_at(store, self._forms) for store in stores)

    def _reads_behind(self, variable: ir.Value) -> bool:
        """Whether a load plainly trails every store, though its block claims to be independent."""
        boxes = [Box.of(op) for op in real_users(self._alloc.result)]
        loads, stores = (
            [box for box in boxes if box and name_of(box.op) in names] for names in (LOADS, STORES)
        )

        def trails(load: Box, store: Box) -> bool:
            for indices in zip(load.begins, store.begins, strict=False):
                read, written = map(self._forms.of, indices)
                pace = sum(n for atom, n in written.terms.items() if atom.key == variable)
                if pace and not (gap := read - written).terms and gap.constant * pace < 0:
                    return True
            return False

        return bool(stores) and any(all(trails(a, b) for b in stores) for a in loads)


def _passes_memory_on(op: ir.OpView) -> bool:
    """Whether an op may hand a pointer to code that is not among the tensor's known users."""
    return name_of(op) in ("scf.yield", "tirx.yield", "arith.select", "llvm.ptrtoint") or (
        name_of(op) == "llvm.store" and is_memory(op.operands[0])
    )


def _is_read(match: ir.OpView) -> bool:
    """Whether a match is only read, by its accesses or else by what its block declares."""
    names = {name_of(op) for op in users_through_views(match.result)}
    if names <= {*LOADS, "memref.extract_strided_metadata"}:
        return True
    declared = {
        name_of(op)
        for op in (*users(match.operands[0]), *users(match.result))
        if name_of(op) in REGION_USES and op.parent.parent == match.parent
    }
    return declared == {"stir.reads"}


@register_pass("tirx-place-block-allocations", nestable=True)
def place_block_allocations(module: ir.OpView) -> None:
    """Move each `stir.alloc` into the innermost loop that holds all its uses and carries no value.

    A loop carries a value if it drives a `reduce` axis of a block that writes the tensor, or any
    other axis that is not `spatial`, or if a use is outside every block that has axes. So it does
    if a load trails the stores, or a store waits for one iteration. A `global`
    tensor stays outside kernels. Its mentions in the footprints of outer blocks are dropped.
    """
    forms = Forms()
    for alloc in find(module, "stir.alloc"):
        _Placer(alloc, forms).place()
