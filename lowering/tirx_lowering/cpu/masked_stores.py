"""Keeping masked accesses away from faults in LLVM 22."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find, name_of, users
from tirx_lowering.registry import register_pass

_FAKE_USE = "llvm.fake.use"


def has_second_uses(function: ir.OpView) -> bool:
    """Whether a function must not be inlined, since LLVM's inliner drops those uses."""
    calls = find(function, "llvm.call_intrinsic")
    return any(call.attributes["intrin"].value == _FAKE_USE for call in calls)


def _use_again(value: ir.Value, after: ir.OpView) -> None:
    attributes = {
        "intrin": _FAKE_USE,
        "op_bundle_sizes": ir.DenseI32ArrayAttr.get([]),
        **emit.segments(1, 0),
    }
    with ir.InsertionPoint.after(after), after.location:
        emit.op("llvm.call_intrinsic", [value], (), attributes)


@register_pass("tirx-protect-masked-stores", nestable=True)
def protect_masked_stores(module: ir.OpView) -> None:
    """Give a second use, which emits no code, to what masked loads give and narrow stores take.

    LLVM merges a truncation that has one use into the store. If the mask then turns out to have one
    lane set, it writes that lane at the width before truncation, over the next elements. It also
    merges a load that has one use into an op under the same mask, and may later take it out again
    without the mask, or move it past a store.
    """
    for store in find(module, "vector.maskedstore"):
        stored = store.operands[-1]
        if types.is_integer(scalar := stored.type.element_type) and types.bit_width(scalar) < 64:
            _use_again(stored, store)
    for load in find(module, "vector.maskedload"):
        # The parts that a shuffle drops must stay dead, or LLVM loads them with no mask at all.
        if all(name_of(user) == "vector.shuffle" for user in users(load.result)):
            continue
        loaded, scalar = load.result, load.result.type.element_type
        if isinstance(scalar, ir.FloatType) and scalar.width == 8:
            with ir.InsertionPoint.after(load), load.location:
                loaded = emit.convert("bitcast", loaded, types.integer(8))
        _use_again(loaded, loaded.owner)
