"""The limits on a program's size, as `docs/limits.md` states them."""

import math
import re
from collections.abc import Iterator, Sequence

from tirx_dialect import symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import body_of, find, operations_below
from tirx_lowering.registry import register_pass

MAX_OPS = 1_000_000
MAX_NESTING = 1100
"""A little over the importer's limit, since it wraps a function's body in regions of its own."""
MAX_LOOP_NESTING = 100
MAX_BLOCKS = 10_000
MAX_PARAMETERS = 1024
MAX_VECTOR_ELEMENTS = 4096
MAX_INTEGER_BITS = 1024
MAX_GLOBAL_ELEMENTS = 1 << 26

_LOOPS = ("tirx.for", "tirx.while", "scf.for", "scf.while", "scf.parallel", "affine.for")
_MAY_BE_TOO_WIDE = re.compile(r"vector<(?:\d{4}|\d+x\d)|i\d{4}")


def _check_nesting(ops: Sequence[ir.OpView], limit: int, what: str) -> None:
    """`ops` has inner ones first."""
    counted, depths = set(ops), dict[ir.OpView, int]()
    for op in reversed(ops if len(ops) > limit else ()):
        outer = op.parent
        while outer is not None and outer.opview not in counted:
            outer = outer.parent
        depths[op] = 1 if outer is None else depths[outer.opview] + 1
        if depths[op] > limit:
            raise CompileError.at(op.location, f"{what} nest more than {limit} deep")


def _values_of(op: ir.OpView) -> Iterator[ir.Value]:
    yield from op.results
    yield from (value for region in op.regions for block in region for value in block.arguments)


def _check_width(value: ir.Value) -> None:
    held = value.type.element_type if isinstance(value.type, ir.MemRefType) else value.type
    if isinstance(held, ir.VectorType) and math.prod(held.shape) > MAX_VECTOR_ELEMENTS:
        problem = f"a vector has at most {MAX_VECTOR_ELEMENTS} elements, unlike {held}"
        raise CompileError.at(value.location, problem)
    if types.bit_width(scalar := types.element(held)) > MAX_INTEGER_BITS:
        problem = f"an integer has at most {MAX_INTEGER_BITS} bits, unlike {scalar}"
        raise CompileError.at(value.location, problem)


def _check_symbols(module: ir.OpView) -> None:
    for function in symbols.functions(module):
        if len(body_of(function).arguments) > MAX_PARAMETERS:
            problem = f"a function has at most {MAX_PARAMETERS} parameters"
            raise CompileError.at(function.location, problem)
        if len(function.regions[0].blocks) > MAX_BLOCKS:
            raise CompileError.at(function.location, f"a function has at most {MAX_BLOCKS} blocks")
    for held in find(module, "memref.global"):
        if math.prod(held.attributes["type"].value.shape) > MAX_GLOBAL_ELEMENTS:
            problem = f"a global has at most {MAX_GLOBAL_ELEMENTS} elements"
            raise CompileError.at(held.location, problem)


@register_pass("tirx-check-limits")
def check_limits(module: ir.OpView) -> None:
    """Refuse a program that is too long or too deep, or whose vectors or integers are too wide."""
    ops = operations_below(module)
    if len(ops) > MAX_OPS:
        problem = f"a program has at most {MAX_OPS} ops"
        raise CompileError.at(ops[MAX_OPS].location, problem)
    if len(ops) > MAX_NESTING:
        _check_nesting([op.opview for op in ops if len(op.regions)], MAX_NESTING, "regions")
    _check_nesting(find(module, *_LOOPS), MAX_LOOP_NESTING, "loops")
    _check_symbols(module)
    text = module.get_asm(assume_verified=True, use_local_scope=True, large_elements_limit=0)
    if _MAY_BE_TOO_WIDE.search(text):
        for value in (value for op in ops for value in _values_of(op)):
            _check_width(value)
