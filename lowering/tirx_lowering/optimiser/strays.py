"""Leaving alone the nests whose indices run on into a neighbouring row."""

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import Touch, is_counter
from tirx_dialect.analysis.loops import constant_range
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, name_of
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.optimiser.nests import AS_WRITTEN, DIVERGENT, Nests, is_exited
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass


def _strays(nests: Nests, touch: Touch) -> bool:
    """Whether one index of several is sure to leave its extent."""
    sizes = types.geometry(touch.tensor.type).sizes
    for form, size in zip(touch.forms, sizes, strict=False) if len(sizes) > 1 else ():
        low, high = nests.accesses.span(form)
        if size is not None and (low < 0 or high >= size):
            loops = (term.owner.owner if is_counter(term) else None for term in form.terms)
            if all(loop is not None and constant_range(loop) for loop in loops):
                around = list(ancestors(touch.op))
                is_guarded = any(name_of(op) in ("scf.if", "tirx.while") for op in around)
                return not is_guarded and not any(is_exited(op) for op in around if op in nests)
    return False


@register_pass("tirx-spare-strays", opt_level=2, nestable=True)
def spare_strays(root: ir.OpView) -> None:
    """Close to the optimiser each nest in which an unguarded index is sure to leave its extent.

    That is undefined, but some of TOPI's operators do it, and count on reading the next row.
    """
    nests = Nests(root, DIVERGENT)
    outermost = [loop for loop in nests.loops if loop.parent.opview not in nests]
    spared = [op for op in outermost if any(_strays(nests, t) for t in nests.of(op).touches)]
    for loop in spared:
        remark(loop, "is left as written, because an index leaves its extent")
        loop.attributes[AS_WRITTEN] = emit.attribute(True)
    preserve(not spared)
