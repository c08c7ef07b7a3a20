"""Replacing a load by the value that its element is known to hold."""

from tirx_dialect.analysis.accesses import AccessAnalysis, Touch
from tirx_dialect.analysis.memory import may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, body_of, find, name_of
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.optimiser.nests import Nests, is_cell
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_MAX_KNOWN = 32


def _survivors(known: list[Touch], stores: list[Touch]) -> list[Touch]:
    def may_meet(touch: Touch, store: Touch) -> bool:
        return may_alias(touch.root, store.root) and not touch.is_other_element(store)

    return [touch for touch in known if not any(may_meet(touch, store) for store in stores)]


def _find_repeats(
    accesses: AccessAnalysis, block: ir.Block, known: list[Touch], found: list[tuple[Touch, Touch]]
) -> None:
    """Pair each load with an earlier access, among `known` or in the block, of the same element."""
    for op in block.operations:
        if (name := name_of(op)) in ("tirx.load", "tirx.store"):
            touch = accesses.touch(op)
            if touch.writes:
                known = _survivors(known, [touch])
            elif earlier := next(filter(touch.is_same_element, known), None):
                found.append((touch, earlier))
                continue
            if not is_cell(touch.tensor):
                known = [*known[-_MAX_KNOWN:], touch]
        elif len(op.regions):
            for inner in (inner for region in op.regions for inner in region):
                _find_repeats(accesses, inner, known if name == "scf.if" else [], found)
            known = _survivors(
                known, [t for t in accesses.touches(op) if t.writes] if known else []
            )


@register_pass("tirx-forward-elements", opt_level=2, nestable=True)
def forward_elements(root: ir.OpView) -> None:
    """In a loop, replace a load by what an earlier load or store of its element gave.

    That access must be in the same iteration, and nothing between may store to the element.
    """
    nests, found = Nests(root), list[tuple[Touch, Touch]]()
    for loop in nests.loops:
        tensors = [op.operands[0] for op in find(loop, "tirx.load", "tirx.store")]
        if len(set(tensors)) < len(tensors) and not any(
            outer in nests for outer in ancestors(loop)
        ):
            _find_repeats(nests.accesses, body_of(loop), [], found)
    for load, earlier in found:
        replace(load.op, [earlier.op.operands[1] if earlier.writes else earlier.op.result])
    preserve(not found)
