"""Taking 64-bit index arithmetic to 32 bits where that is proved to change nothing."""

from tirx_dialect.analysis.ranges import contains
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import INT32
from tirx_dialect.traversal import find, name_of
from tirx_lowering.prepare.index_rewriting import (
    IndexRewriter,
    counted_regions,
    index_uses,
    integer_operands,
    is_signed_comparison,
    width_of,
)
from tirx_lowering.registry import register_pass

# The least int32 is left out, since its remainder by -1 traps.
_SHORT = (1 - (1 << 31), (1 << 31) - 1)


class _Narrower(IndexRewriter):
    def fits(self, *values: ir.Value) -> bool:
        return all(contains(_SHORT, self.ranges.of(value)) for value in values)

    def rebuilds(self, op: ir.OpView) -> bool:
        if name_of(op) != "arith.trunci" and width_of(op.result) != 64:
            return False
        return self.fits(op.result, *integer_operands(op))

    def is_exact(self, op: ir.OpView) -> bool:
        return True

    def counts_in_32_bits(self, region: ir.OpView) -> bool:
        if not self.fits(*region.operands):
            return False
        if name_of(region) != "tirx.for":
            return self.ranges.of(region.operands[0])[0] >= 0
        past_last = self.ranges.of_counter(region)[1] + self.ranges.of(region.operands[2])[1]
        return past_last <= _SHORT[1]


@register_pass("tirx-narrow-indices", opt_level=1, nestable=True)
def narrow_indices(module: ir.OpView) -> None:
    """Compute 64-bit indices, loop variables and comparisons in 32 bits where ranges prove it safe.

    The ranges come from constants, loop bounds, launch extents and the widths of narrower integers.
    """
    narrower = _Narrower(INT32)
    for region in counted_regions(module):
        if width_of(region.operands[0]) == 64 and narrower.counts_in_32_bits(region):
            narrower.rewrite_region(region)
    for op, position in index_uses(module):
        if width_of(op.operands[position]) == 64 and narrower.fits(op.operands[position]):
            narrower.rewrite_operands(op, [position])
    for op in find(module, "arith.cmpi"):
        is_wide = width_of(op.operands[0]) == 64 and is_signed_comparison(op)
        if is_wide and narrower.fits(*op.operands):
            narrower.rewrite_operands(op)
    narrower.erase_superseded()
