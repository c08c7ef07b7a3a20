"""The operators that only `apache-tvm` has."""

from tirx_dialect.dtype import INT32, INT64
from tirx_mlir.builder import calls
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.expressions import Expr, binary, cast, constant
from tirx_mlir.importer.nodes import Node
from tirx_mlir.importer.operators import operator, values
from tirx_mlir.importer.reader import Reader


@operator("tirx.type_annotation", stateless=True)
def _type_annotation(reader: Reader, call: Node) -> Expr:
    return constant(reader.dtype(call), 0)


@operator("tirx.tvm_access_ptr", stateless=True)
def _access_pointer(reader: Reader, call: Node) -> Expr:
    """The extent and the read-or-write mask that follow only serve TVM's own analyses."""
    size = constant(INT64, reader.dtype(call.args[0]).byte_size)
    data, offset = reader.value(call.args[1]), cast(reader.value(call.args[2]), INT64)
    return calls.offset_pointer(data, binary("mul", offset, size))


def _fixed_point_product(x: Expr, y: Expr, fraction: Expr, left: Expr, right: Expr) -> Expr:
    """`(x << left) * y`, less `fraction + right` low bits, with halves rounded up."""
    wide, one = INT64.with_lanes(x.dtype.lanes), constant(INT64.with_lanes(x.dtype.lanes), 1)
    x, y, fraction, left, right = (cast(part, wide) for part in (x, y, fraction, left, right))
    dropped = binary("add", fraction, right)
    half = binary("shift_left", one, binary("sub", dropped, one))
    product = binary("add", binary("mul", binary("shift_left", x, left), y), half)
    return cast(binary("shift_right", product, dropped), INT32.with_lanes(wide.lanes))


@operator("tirx.q_multiply_shift", stateless=True)
def _multiply_shift(reader: Reader, call: Node) -> Expr:
    x, y, fraction, shift = values(reader, call)
    zero = constant(shift.dtype, 0)
    left, right = binary("max", shift, zero), binary("max", binary("sub", zero, shift), zero)
    return _fixed_point_product(x, y, fraction, left, right)


@operator("tirx.q_multiply_shift_per_axis", stateless=True)
def _multiply_shift_per_axis(reader: Reader, call: Node) -> Expr:
    x, y, left, right, fraction, shifts_left, _ = values(reader, call)
    left = build.select(shifts_left, left, constant(left.dtype, 0))
    return _fixed_point_product(x, y, fraction, left, right)
