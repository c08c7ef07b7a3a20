"""Mutable scalars, which TIRx writes as local tensors of one element."""

from tvm_tirx import ir as tvm
from tvm_tirx import tirx

from tirx_dialect.dtype import UINT64, DType
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.terms import Term
from tirx_mlir.exporter.writer import Writer
from tirx_mlir.importer.nodes import Node


def declare(writer: Writer, name: str, type_: Node, pointer: Term | None = None) -> Node:
    """The variable of a new tensor: allocated, or else over the memory at a pointer."""
    if pointer is None:
        made = tvm.Call("tirx.alloc_tensor", [], {}, [type_], ty=type_)
    else:
        made = tvm.Call("tirx.decl_tensor", [pointer.node], None, [type_], ty=type_)
    variable = tvm.Var(name, type_)
    writer.emit(tvm.Bind, variable, made)
    return variable


class Cell:
    def __init__(self, writer: Writer, dtype: DType, stem: str) -> None:
        self._writer, self.dtype = writer, dtype
        self._held = UINT64 if dtype.is_handle else dtype
        type_ = tirx.TensorType([1], str(self._held), "local")
        self._tensor = declare(writer, writer.fresh_name(stem), type_)

    def get(self) -> Term:
        element = Term(tvm.TensorLoad(self._tensor, [terms.integer(0).node]), self._held)
        return terms.reinterpret(element, self.dtype)

    def set(self, term: Term) -> None:
        stored = terms.reinterpret(terms.cast(term, self.dtype), self._held)
        self._writer.emit(tvm.TensorStore, self._tensor, [terms.integer(0).node], stored.node)


def opaque(writer: Writer, term: Term, stem: str) -> Term:
    """The same value, through a cell that TVM's simplifier cannot see into."""
    effects, cell = writer.effects, Cell(writer, term.dtype, stem)
    cell.set(term)
    # No other load can tell that the cell was written.
    writer.effects = effects
    return cell.get()
