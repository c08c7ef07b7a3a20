"""A kernel's loads and stores, as wide as their addresses allow and with 32-bit offsets."""

import functools
from collections.abc import Sequence

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.memory import root_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import (
    attribute_value,
    body_of,
    constant_integer,
    find,
    producer,
    users,
)
from tirx_lowering.addressing import Number, add, element_bytes, multiply
from tirx_lowering.core.accesses import as_ramp, load_at, store_at
from tirx_lowering.nvvm.addresses import Addresses
from tirx_lowering.nvvm.alignment import LowZeros, placement_of, zeros_of
from tirx_lowering.nvvm.placement import space_of
from tirx_lowering.prepare.argument_checks import refuse_unless
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules
from tirx_lowering.signature import Signature

WIDEST_ACCESS = 16
_FRAGMENT_ALIGNMENT = 32


def _first_of_consecutive(access: Access) -> list[Number] | None:
    """The indices of an access's first lane, if the other lanes follow it in memory."""
    *leading, last = access.indices
    if types.lanes(last.type) == 1:
        return [*access.indices]
    if (ramp := as_ramp(last)) is None:
        return None
    stride = multiply(ramp[1], placement_of(access.tensor).strides[len(leading)])
    return [*leading, ramp[0]] if stride == access.element_lanes else None


def _is_private(tensor: ir.Value) -> bool:
    return producer(root_of(tensor), "tirx.alloc") is not None and space_of(tensor) is None


def _alignment_for_assembly(op: ir.OpView) -> int:
    """What an instruction will do with an address is unknown, so allow for the widest."""
    readers = [op, *(user for result in op.results for user in users(result))]
    texts = (attribute_value(reader.attributes, "asm_string", "") for reader in readers)
    return _FRAGMENT_ALIGNMENT if any(text.startswith("wmma.") for text in texts) else WIDEST_ACCESS


def _test_lane_by_lane(op: ir.OpView) -> list[ir.Value] | None:
    """Whether any or all lanes of a mask are set. LLVM would first pack them into an integer."""
    joins = {"#vector.kind<and>": "andi", "#vector.kind<or>": "ori"}
    mask, join = op.operands[0], joins.get(str(op.attributes["kind"]))
    if join is None or len(op.operands) > 1 or op.result.type != types.integer(1):
        return None
    lanes = [emit.extract(mask, lane) for lane in range(types.lanes(mask.type))]
    return [functools.reduce(functools.partial(emit.arith, join), lanes)]


class _FunctionAccesses:
    def __init__(self, function: ir.OpView) -> None:
        self._function = function
        self._relied_on: dict[ir.Value, int] = {}
        self._zeros = LowZeros(function)

    def lower(self) -> None:
        for launch in find(self._function, "gpu.launch"):
            for op in find(launch, "llvm.inline_asm", "llvm.ptrtoint", "llvm.addrspacecast"):
                for operand in op.operands:
                    if operand.type == types.pointer():
                        self._rely_on(root_of(operand), _alignment_for_assembly(op))
            rule = functools.partial(self._lower_access, Addresses(launch))
            apply_rules(launch, dict.fromkeys(LOADS + STORES, rule))
            apply_rules(launch, {"vector.reduction": _test_lane_by_lane})
        self._check_arguments()

    def _rely_on(self, root: ir.Value, wanted: int) -> int:
        """How much of a wanted alignment the start of some memory can be made to have."""
        if producer(root, "tirx.alloc") is not None:
            return wanted
        if not isinstance(root, ir.BlockArgument) or root.owner != body_of(self._function):
            return 1
        attributes = symbols.argument_attributes(self._function)[root.arg_number]
        granted = min(wanted, int(attribute_value(attributes, "tirx.align", wanted)))
        self._relied_on[root] = max(granted, self._relied_on.get(root, 1))
        return granted

    def _alignment(self, access: Access, indices: Sequence[Number]) -> int:
        least, lanes = element_bytes(access.tensor.type), types.lanes(access.value_type)
        if lanes == 1:
            self._rely_on(root_of(access.tensor), least)
            return least
        root, zeros = self._zeros.of_element(access.tensor, indices)
        wanted = min(WIDEST_ACCESS, 1 << min(zeros, zeros_of(least * lanes)))
        return max(least, self._rely_on(root, max(least, wanted)))

    def _lower_access(self, addresses: Addresses, op: ir.OpView) -> list[ir.Value] | None:
        access = Access.of(op)
        if (indices := _first_of_consecutive(access)) is None:
            return self._lane_by_lane(addresses, access)
        alignment = self._alignment(access, indices)

        def whole() -> list[ir.Value]:
            address = addresses.of(access.tensor, indices)
            if access.stored is None:
                return [load_at(address, access.value_type, alignment)]
            store_at(address, access.stored, alignment)
            return []

        if access.mask is None or constant_integer(access.mask):
            return whole()

        def separately() -> list[ir.Value]:
            lowered = self._lane_by_lane(addresses, access)
            return access.emit() if lowered is None else lowered

        if alignment == element_bytes(access.tensor.type) or _is_private(access.tensor):
            return separately()
        kind = {"kind": emit.fixed_attribute("#vector.kind<and>")}
        is_whole = emit.value("vector.reduction", [access.mask], types.integer(1), kind)
        return emit.if_else(is_whole, whole, separately, results=op.results.types)

    def _lane_by_lane(self, addresses: Addresses, access: Access) -> list[ir.Value] | None:
        """A GPU has no gather, and LLVM would expand one too late to keep a tensor in registers."""
        *leading, last = access.indices
        if access.vector_element or types.lanes(last.type) == 1 or not (ramp := as_ramp(last)):
            return None
        scalar, size = access.tensor.type.element_type, element_bytes(access.tensor.type)
        self._rely_on(root_of(access.tensor), size)

        def one(lane: int) -> list[ir.Value]:
            address = addresses.of(access.tensor, [*leading, add(ramp[0], multiply(ramp[1], lane))])
            if access.stored is None:
                return [load_at(address, scalar, size)]
            store_at(address, emit.extract(access.stored, lane), size)
            return []

        def if_active(lane: int) -> list[ir.Value]:
            if access.mask is None:
                return one(lane)
            results = [scalar] * (access.stored is None)
            sides = functools.partial(one, lane), lambda: list(map(emit.zero, results))
            return emit.if_else(emit.extract(access.mask, lane), *sides, results=results)

        loaded = [value for lane in range(types.lanes(last.type)) for value in if_active(lane)]
        return [emit.from_lanes(loaded)] if loaded else []

    def _check_arguments(self) -> None:
        body = body_of(self._function)
        with ir.InsertionPoint.at_block_begin(body):
            for argument in body.arguments:
                is_tensor = isinstance(argument.type, ir.MemRefType)
                checked_already = element_bytes(argument.type) if is_tensor else 1
                if (alignment := self._relied_on.get(argument, 1)) <= checked_already:
                    continue
                start = argument
                if is_tensor:
                    start = emit.value("tirx.data_pointer", [argument], types.pointer())
                excess = emit.arith("andi", emit.pointer_to_word(start), alignment - 1)
                problem = f"must be aligned to {alignment} bytes for its kernel, but is off by "
                aligned = emit.compare("eq", excess, 0)
                refuse_unless(
                    aligned, Signature.of(self._function), argument, [problem, ""], excess
                )


@register_pass("tirx-lower-device-accesses")
def lower_device_accesses(module: ir.OpView) -> None:
    """Lower the scalar and consecutive accesses of each `gpu.launch` to llvm loads and stores.

    A vector gets the alignment, up to 16 bytes, that its indices prove. The function then checks
    that alignment on the arguments that it rests on, and raises ValueError. Offsets are 32-bit in
    a tensor whose constant shape has under 2^31 elements. A masked access is done whole when all
    its lanes are active, and else lane by lane, as one with a stride is.
    """
    for function in symbols.functions(module):
        with function.location:
            _FunctionAccesses(function).lower()
