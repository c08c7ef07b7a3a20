"""S-TIR's blocks."""

from collections.abc import Sequence

from tirx_dialect import emit
from tirx_dialect.dtype import INT64
from tirx_dialect.errors import CompileError
from tirx_dialect.stir import AXIS_KINDS
from tirx_lowering.addressing import Placement
from tirx_mlir.builder import blocks as build
from tirx_mlir.builder.expressions import Expr, binary, cast, constant
from tirx_mlir.importer.nodes import Node, constant_of, dtype_of, kind
from tirx_mlir.importer.reader import Reader, handles
from tirx_mlir.importer.tensor_types import TensorType


def _range(reader: Reader, node: Node) -> build.Range:
    return reader.value(node.min), reader.value(node.extent)


def _axis(reader: Reader, declared: Node, bound: Node) -> build.Axis:
    variable = declared.var
    return build.Axis(
        AXIS_KINDS[int(declared.iter_type)],
        cast(reader.value(bound), reader.dtype(variable)),
        _range(reader, declared.dom),
        str(variable.name),
    )


def _bind_unknowns(reader: Reader, extents: Sequence[Node], actual: Sequence[Expr]) -> None:
    """Each extent that is a variable with no value yet takes the actual one."""
    for extent, value in zip(extents, actual, strict=False):
        while kind(extent) == "prim.Cast":
            extent = extent.value
        if kind(extent) == "ir.Var" and not reader.variables.is_bound(extent):
            reader.bind(extent, cast(value, reader.dtype(extent)))


def _match(reader: Reader, variable: Node, region: Node) -> None:
    declared, name = variable.ty, str(variable.name)
    source = reader.tensor(region.source)
    if dtype_of(declared.dtype) != source.dtype:
        raise CompileError.here(f"'{name}' must have the dtype that it matches, {source.dtype}")
    ranges = [_range(reader, part) for part in region.region]
    shape, strides = list(declared.shape), list(declared.strides)
    known_strides = list(map(constant_of, strides)) or [None] * len(shape)
    known_offset = constant_of(declared.elem_offset)
    tensor = build.match(
        source, ranges, list(map(constant_of, shape)), known_strides, known_offset, name
    )
    _bind_unknowns(reader, shape[::-1], [extent for _, extent in reversed(ranges)])
    placement, lanes = Placement.of(tensor.value), source.dtype.trailing_extent
    scalars = [placement.offset, *placement.strides[: len(strides)]]
    actual = [Expr(emit.to_word(number), INT64) for number in scalars]
    if lanes > 1:
        actual = [binary("div", number, constant(INT64, lanes)) for number in actual]
    _bind_unknowns(reader, [declared.elem_offset, *strides], actual)
    reader.bind(variable, tensor)


def _footprint(reader: Reader, block: Node) -> None:
    uses = [("reads", r) for r in block.reads] + [("writes", r) for r in block.writes]
    if uses:
        with build.footprint(), reader.scope():
            for verb, region in uses:
                ranges = [_range(reader, part) for part in region.region]
                build.declare_use(verb, reader.tensor(region.source), ranges)


@handles("s_tir.SBlockRealize")
def _block(reader: Reader, node: Node) -> None:
    block, declared = node.block, list(node.block.iter_vars)
    if len(declared) != len(node.iter_values):
        raise CompileError.here("a block needs one value for each of its iteration variables")
    axes = [_axis(reader, *pair) for pair in zip(declared, node.iter_values, strict=True)]
    predicate = None if constant_of(node.predicate) else reader.value(node.predicate)
    described = str(block.name_hint), axes, predicate, reader.annotations(block)
    with build.block(*described) as variables, reader.region():
        reader.forget_values()
        for axis, variable in zip(declared, variables, strict=True):
            reader.bind(axis.var, variable)
        for tensor in node.allocated:
            with reader.located(tensor):
                spec = TensorType.of(tensor.ty).evaluated(reader)
                reader.bind(tensor, build.allocate(spec, str(tensor.name)))
        for matched in block.match_buffers:
            with reader.located(matched.buffer):
                _match(reader, matched.buffer, matched.source)
        _footprint(reader, block)
        if node.init is not None:
            with build.init():
                reader.block(node.init)
        reader.statement(node.body)
