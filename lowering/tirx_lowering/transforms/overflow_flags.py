"""Keeping upstream's `canonicalize` from making a false promise.

It rewrites `(x + a) + b` as `x + (a + b)`, and likewise for `-` and `*`. It keeps `nsw` even when
`a + b` wraps, and the new sum may then overflow where the old ones did not.
"""

from tirx_dialect import emit
from tirx_dialect.analysis.ranges import RangeAnalysis, limits, promises_no_overflow
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find, name_of


def drop_flags_that_merging_would_break(root: ir.OpView) -> None:
    """Take `nsw` from each op at which the constants of a chain stop fitting their type."""
    ranges = RangeAnalysis()
    # For each result of a chain, a bound on the size of the constant that the chain merges into.
    sums: dict[ir.Value, int] = {}
    products: dict[ir.Value, int] = {}
    for op in filter(promises_no_overflow, find(root, "arith.addi", "arith.subi", "arith.muli")):
        for constant, other in (op.operands, list(op.operands)[::-1]):
            low, high = ranges.of(constant)
            if low != high:
                continue
            if name_of(op) == "arith.muli":
                merged, size = products, abs(low) * products.get(other, 1)
            else:
                merged, size = sums, abs(low) + sums.get(other, 0)
            if size <= limits(op.result)[1]:
                merged[op.result] = size
            else:
                op.attributes["overflowFlags"] = emit.fixed_attribute("#arith.overflow<none>")
            break
