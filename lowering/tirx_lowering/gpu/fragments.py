"""What a kernel's wmma tensors hold, as both lowerings of the fragment ops need to know."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tirx_dialect import emit
from tirx_dialect.analysis.memory import root_of
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import FRAGMENT_OPS, FRAGMENT_SCOPES, WARP_SIZE
from tirx_dialect.traversal import attribute_value, find, name_of, producer, users
from tirx_lowering.addressing import Number, Placement, add
from tirx_lowering.gpu.memory import erase_unused_views
from tirx_lowering.gpu.positions import block_shape_of, scope_of_alloc
from tirx_lowering.rewriting import apply_rules

Shape = tuple[int, ...]

_SHAPES = ((16, 16, 16), (32, 8, 16), (8, 32, 16))
# For each dtype of the factors, the shapes that it has and the dtypes that it is summed in.
_PRODUCTS: dict[str, tuple[Sequence[Shape], Sequence[str]]] = {
    "float16": (_SHAPES, ("float16", "float32")),
    "bfloat16": (_SHAPES, ("float32",)),
    "int8": (_SHAPES, ("int32",)),
    "uint8": (_SHAPES, ("int32",)),
    "float64": (((8, 8, 4),), ("float64",)),
}


@dataclass
class Fragments:
    """A tensor of a wmma scope. `role` is `a`, `b`, or `c` for an accumulator."""

    alloc: ir.OpView
    role: str
    dtype: DType
    shape: Shape
    layout: str = ""
    """How a factor is loaded. A GPU holds it differently in each case."""
    storage: ir.Value | None = None

    @property
    def sizes(self) -> tuple[int, int]:
        """The rows and the columns of one fragment."""
        m, n, k = self.shape
        return {"a": (m, k), "b": (k, n), "c": (m, n)}[self.role]

    @property
    def count(self) -> int:
        return int(math.prod(self.alloc.result.type.shape) // math.prod(self.sizes))


@dataclass
class Fragment:
    of: Fragments
    number: ir.Value


def _allocation(pointer: ir.Value) -> ir.OpView:
    alloc = producer(root_of(pointer), "tirx.alloc")
    if alloc is None or scope_of_alloc(alloc) not in FRAGMENT_SCOPES:
        raise CompileError.here("a fragment must be in a tensor of a wmma scope")
    return alloc


def _describe(alloc: ir.OpView, shape: Shape) -> Fragments:
    role = "abc"[FRAGMENT_SCOPES.index(scope_of_alloc(alloc))]
    dtype = attribute_value(alloc.attributes, "dtype")
    dtype = dtype or str(DType.signed_for(alloc.result.type.element_type))
    if not any(
        shape in shapes and dtype in (sums if role == "c" else [factor])
        for factor, (shapes, sums) in _PRODUCTS.items()
    ):
        kind, spelled = "accumulator" if role == "c" else "factor", "x".join(map(str, shape))
        raise CompileError.here(f"tensor cores have no {dtype} {kind} for the shape {spelled}")
    described = Fragments(alloc, role, DType.parse(dtype), shape)
    if not alloc.result.type.has_static_shape or described.count == 0:
        raise CompileError.here("a wmma tensor needs a constant size, of one fragment or more")
    return described


def _note_use(op: ir.OpView, tensors: dict[ir.Value, Fragments]) -> None:
    alloc, shape = _allocation(op.operands[0]), tuple(n.value for n in op.attributes["shape"])
    held = tensors.setdefault(alloc.result, _describe(alloc, shape))
    if held.shape != shape:
        raise CompileError.here("all the fragments of a tensor must have one shape")
    if name_of(op) == "tirx.fragment_fill":
        if op.operands[2].type != held.dtype.type:
            raise CompileError.here(f"a fragment of {held.dtype} is filled with that dtype")
    elif held.role != "c":
        if name_of(op) == "tirx.fragment_store":
            raise CompileError.here("only an accumulator's fragment can be stored")
        if held.layout not in ("", layout := op.attributes["layout"].value):
            raise CompileError.here("all the factors in a tensor must be loaded in one layout")
        held.layout = layout


def _check_product(op: ir.OpView, tensors: dict[ir.Value, Fragments]) -> None:
    allocs = [_allocation(pointer) for pointer in list(op.operands)[::2]]
    if any(alloc.result not in tensors for alloc in allocs[1:]):
        raise CompileError.here("a product's operands must be loaded or filled somewhere")
    d = tensors.setdefault(allocs[0].result, _describe(allocs[0], tensors[allocs[1].result].shape))
    a, b, c = (tensors[alloc.result] for alloc in allocs[1:])
    if "".join(each.role for each in (d, a, b, c)) != "cabc":
        raise CompileError.here("a product takes an accumulator, matrix_a, matrix_b, accumulator")
    if not d.shape == a.shape == b.shape == c.shape:
        raise CompileError.here("a product's fragments must have one shape")
    if a.dtype != b.dtype or not {c.dtype.scalar, d.dtype.scalar} <= set(
        _PRODUCTS[a.dtype.scalar][1]
    ):
        problem = f"{a.dtype} times {b.dtype} plus {c.dtype} to give {d.dtype}"
        raise CompileError.here(f"tensor cores cannot compute {problem}")


def _elements_before(pointer: ir.Value) -> Number:
    """How far a pointer is into its allocation."""
    offset: Number = 0
    while not producer(pointer, "tirx.alloc"):
        if element := producer(pointer, "tirx.address_of"):
            tensor, *indices = element.operands
            offset = add(offset, Placement.of(tensor).flatten(indices))
        elif not producer(pointer, "tirx.data_pointer", "tirx.view"):
            raise CompileError.here("a fragment is chosen by its number, not by a byte offset")
        pointer = pointer.owner.operands[0]
    return offset


def _check_whole_warps(launch: ir.OpView) -> None:
    shape = block_shape_of(launch)
    count = math.prod(extent or WARP_SIZE for extent in shape)
    if count % WARP_SIZE:
        raise CompileError.here(f"fragments need whole warps, but the block has {count} threads")


Rule = Callable[[ir.OpView, Sequence[Fragment]], None]
"""Builds what a fragment op does, given the fragments that it names."""


def lower_fragments(
    launch: ir.OpView, allocate: Callable[[Fragments], ir.Value], rules: Sequence[Rule]
) -> None:
    """Give each wmma tensor new storage, and apply the rules, in the order of `FRAGMENT_OPS`."""
    ops, tensors = find(launch, *FRAGMENT_OPS), dict[ir.Value, Fragments]()
    for op in sorted(ops, key=lambda op: "shape" not in op.attributes):
        with op.location:
            _check_whole_warps(launch)
            (_note_use if "shape" in op.attributes else _check_product)(op, tensors)
    for held in tensors.values():
        with ir.InsertionPoint(held.alloc), held.alloc.location:
            held.storage = allocate(held)

    def fragment(pointer: ir.Value, number: ir.Value) -> Fragment:
        held, before = tensors[root_of(pointer)], _elements_before(pointer)
        if not isinstance(before, int) or before:
            skipped = emit.arith("divui", emit.to_index(before), math.prod(held.sizes))
            number = emit.arith("addi", number, skipped)
        return Fragment(held, number)

    def lower(op: ir.OpView) -> list[ir.Value]:
        operands = list(op.operands)[: 2 if "shape" in op.attributes else None]
        named = list(map(fragment, operands[::2], operands[1::2]))
        rules[FRAGMENT_OPS.index(name_of(op))](op, named)
        return []

    apply_rules(launch, dict.fromkeys(FRAGMENT_OPS, lower))
    for tensor in list(tensors):
        erase_unused_views(tensor)
        for user in users(tensor):
            problem = "only fragment ops can use this tensor, whose layout is the hardware's"
            raise CompileError.at(user.location, problem)
        tensors.pop(tensor).alloc.erase()


def launches_with_fragments(module: ir.OpView) -> list[ir.OpView]:
    return [launch for launch in find(module, "gpu.launch") if find(launch, *FRAGMENT_OPS)]
