"""Where a block's tensor is used, and which box of it each use touches."""

from dataclasses import dataclass

from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.analysis.ranges import Interval
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.stir import REGION_USES, box_of
from tirx_dialect.traversal import name_of, users
from tirx_lowering.conditions import comparisons_at
from tirx_lowering.stir.forms import Forms, interval_of, leaves

_EQUAL, _LESS, _AT_MOST, _GREATER, _AT_LEAST = 0, 2, 3, 4, 5


def real_users(tensor: ir.Value) -> list[ir.OpView]:
    """The users of a tensor, but for those that only describe a block."""
    return [op for op in users(tensor) if name_of(op) not in REGION_USES]


def users_through_views(tensor: ir.Value) -> list[ir.OpView]:
    found, pending = [], [tensor]
    while pending:
        for op in real_users(pending.pop()):
            found.append(op)
            if name_of(op) in VIEWS:
                pending.append(op.results[0])
    return found


@dataclass
class Box:
    """What a load, a store or a match touches."""

    op: ir.OpView
    first_position: int
    """That of its first index among the op's operands."""
    begins: list[ir.Value]
    extents: list[ir.Value] | None = None

    @staticmethod
    def of(op: ir.OpView) -> "Box | None":
        if name_of(op) == "stir.match":
            return Box(op, 1, *box_of(op))
        if name_of(op) not in (*LOADS, *STORES):
            return None
        indices = Access.of(op).indices
        return Box(op, len(op.operands) - len(indices), indices)

    def reach(self, forms: Forms, axis: int) -> int:
        """How far past its begin the box may go along an axis."""
        return 0 if self.extents is None else interval_of(forms.of(self.extents[axis]))[1] - 1


def pinned_at(op: ir.OpView, forms: Forms) -> set[ir.Value]:
    """The values that go into an equality which must hold for an op to run."""
    sides = (
        side for relation, c in comparisons_at(op) if relation == _EQUAL for side in c.operands
    )
    return {leaf.value for side in sides for leaf in leaves(forms.of(side))}


def facts_at(op: ir.OpView, forms: Forms) -> list[Affine]:
    """Forms that are never negative when an op runs."""
    facts = []
    for relation, comparison in comparisons_at(op):
        if relation in (_LESS, _AT_MOST, _GREATER, _AT_LEAST):
            left, right = map(forms.of, comparison.operands)
            gap = right - left if relation in (_LESS, _AT_MOST) else left - right
            facts.append(gap - Affine({}, int(relation in (_LESS, _GREATER))))
    return facts


def interval_given(form: Affine, facts: list[Affine]) -> Interval:
    low, high = interval_of(form)
    for fact in facts:
        shared = next((atom for atom in fact.terms if atom in form.terms), None)
        if shared is not None and form.terms[shared] % fact.terms[shared] == 0:
            multiple = form.terms[shared] // fact.terms[shared]
            least, greatest = interval_of(form - fact * multiple)
            low, high = (max(low, least), high) if multiple > 0 else (low, min(high, greatest))
    return low, high
