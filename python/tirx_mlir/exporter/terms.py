"""TVM expressions with their dtypes. These constructors fold nothing but integer casts."""

from collections.abc import Sequence
from dataclasses import dataclass

from tvm_tirx import ir as tvm
from tvm_tirx.ir import prim

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, HANDLE, INT32, INT64, UINT64, DType
from tirx_dialect.errors import CompileError, source_positions
from tirx_mlir.importer.expressions import ARITHMETIC
from tirx_mlir.importer.nodes import Node, kind

_NODES = {
    operation: node.removeprefix("prim.")
    for node, operation in ARITHMETIC.items()
    if node not in ("prim.And", "prim.Or")
}


@dataclass(frozen=True, eq=False)
class Term:
    node: Node
    dtype: DType
    known: float | None = None
    """The number in every lane, if the term is a constant."""


def no_counterpart(what: str) -> CompileError:
    return CompileError.here(f"{what} has no TIRx counterpart")


def source_location(location: ir.Location) -> Node:
    if not (positions := source_positions(location)):
        return tvm.UNKNOWN_LOC
    file, *numbers = positions[0].rsplit(":", 2)
    line, column = map(int, numbers)
    return tvm.SourceLoc(tvm.SourceName(file), line, column, line, column)


def here() -> Node:
    """The place of the op being written."""
    return source_location(ir.Location.current)


def dtype_for(type_: ir.Type, *, signed: bool = True) -> DType:
    dtype = DType.signed_for(type_)
    if dtype is None or (isinstance(type_, ir.VectorType) and type_.rank > 1):
        raise no_counterpart(f"the type {type_}")
    return with_sign(dtype, signed)


def with_sign(dtype: DType, signed: bool) -> DType:
    if not dtype.is_integer:
        return dtype
    return DType(f"{'' if signed else 'u'}int{dtype.bits}", dtype.lanes)


def tvm_type(dtype: DType | None) -> Node:
    if dtype is not None and dtype.is_handle:
        return tvm.PtrType(tvm.PrimType("void"))
    return tvm.PrimType("void" if dtype is None else str(dtype))


def variable(name: str, dtype: DType) -> Term:
    return Term(tvm.Var(name, tvm_type(dtype)), dtype)


def lane_count(lanes: int) -> Node:
    if isinstance(lanes, types.Scalable):
        return binary("mul", call("prim.vscale", INT32), constant(INT32, int(lanes))).node
    return constant(INT32, lanes).node


def broadcast(scalar: Term, lanes: int) -> Term:
    if lanes == 1:
        return scalar
    node = prim.Broadcast(scalar.node, lane_count(lanes))
    return Term(node, scalar.dtype.with_lanes(lanes), scalar.known)


def constant(dtype: DType, number: float) -> Term:
    """An integer wraps to its dtype."""
    scalar = dtype.with_lanes(1)
    if dtype.is_handle:
        return reinterpret(constant(UINT64, number), HANDLE)
    if dtype.is_float:
        node = tvm.FloatImm(tvm_type(scalar), float(number))
    else:
        least, greatest = (0, 1) if dtype.is_bool else dtype.limits
        number = (int(number) - least) % (greatest - least + 1) + least
        node = tvm.IntImm(tvm_type(scalar), number)
    return broadcast(Term(node, scalar, number), dtype.lanes)


def integer(number: int) -> Term:
    """A size or an index, as a script would write it."""
    least, greatest = INT32.limits
    return constant(INT32 if least <= number <= greatest else INT64, number)


def _beside(model: Term, other: Term | float) -> Term:
    return other if isinstance(other, Term) else constant(model.dtype, other)


def cast(term: Term, dtype: DType) -> Term:
    if term.dtype == dtype:
        return term
    if term.known is not None and not (term.dtype.is_float or dtype.is_float):
        return constant(dtype, term.known != 0 if dtype.is_bool else term.known)
    is_undone = kind(term.node) == "prim.Cast" and term.node.value.ty == tvm_type(dtype)
    if is_undone and dtype.is_integer and term.dtype.is_integer and dtype.bits <= term.dtype.bits:
        return Term(term.node.value, dtype)
    return Term(prim.Cast(tvm_type(dtype), term.node), dtype)


def reinterpret(term: Term, dtype: DType) -> Term:
    return term if term.dtype == dtype else call("tirx.reinterpret", dtype, term)


def binary(operation: str, left: Term, right: Term | float) -> Term:
    """An operation as `builder.expressions.binary` names it."""
    is_logical = left.dtype.is_bool and operation in ("and", "or")
    make = getattr(prim, operation.title() if is_logical else _NODES[operation])
    return Term(make(left.node, _beside(left, right).node), left.dtype)


def compare(relation: str, left: Term, right: Term | float) -> Term:
    node = getattr(prim, relation.upper())(left.node, _beside(left, right).node)
    return Term(node, BOOL.with_lanes(left.dtype.lanes))


def select(choice: Term, chosen: Term, otherwise: Term | float) -> Term:
    node = prim.Select(choice.node, chosen.node, _beside(chosen, otherwise).node)
    return Term(node, chosen.dtype)


def shuffle(parts: Sequence[Term], picks: Sequence[int]) -> Term:
    node = prim.Shuffle([part.node for part in parts], [integer(pick).node for pick in picks])
    return Term(node, parts[0].dtype.with_lanes(len(picks)))


def _argument(argument: Term | str | int | Node) -> Node:
    if isinstance(argument, str):
        return tvm.StringImm(argument)
    if isinstance(argument, int):
        return integer(argument).node
    return argument.node if isinstance(argument, Term) else argument


def call_node(callee: str | Node, type_: Node, *arguments: Term | str | int | Node) -> Node:
    return tvm.Call(callee, list(map(_argument, arguments)), loc=here(), ty=type_)


def call(callee: str | Node, dtype: DType, *arguments: Term | str | int | Node) -> Term:
    return Term(call_node(callee, tvm_type(dtype), *arguments), dtype)


def pointer_to(pointer: Term, element: DType | None = None) -> Term:
    """A pointer with the type that a callee or a variable wants. None stands for `void`."""
    wanted = tvm.PtrType(tvm_type(element))
    if kind(pointer.node.ty) == "ir.PtrType":
        if pointer.node.ty.element_type == wanted.element_type and element is not None:
            return pointer
        if pointer.node.ty == wanted:
            return pointer
    return Term(call_node("tirx.reinterpret", wanted, pointer), HANDLE)
