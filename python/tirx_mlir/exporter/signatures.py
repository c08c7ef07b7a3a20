"""A function's parameters, with their shapes written again in terms of the shape symbols."""

from dataclasses import dataclass, field

from tvm_tirx import ir as tvm

from tirx_dialect import symbols
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import INT32, INT64, DType
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import (
    as_dict,
    attribute_value,
    body_of,
    constant_integer,
    find,
    name_of,
    users,
)
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.integers import OPERATIONS
from tirx_mlir.exporter.tensors import Tensor, element_dtype, placement_of, size_along, tensor_type
from tirx_mlir.exporter.terms import Term, dtype_for, no_counterpart
from tirx_mlir.exporter.writer import Writer, exports
from tirx_mlir.importer.nodes import Node

_CASTS = ("arith.extsi", "arith.extui", "arith.index_cast", "arith.index_castui")


@exports("tirx.symbol", "tirx.expect")
def _in_signature(_writer: Writer, _op: ir.OpView) -> None:
    """TVM's entry binds and checks what the parameters' types say."""


def scalar_dtype(type_: ir.Type, attributes: dict[str, ir.Attribute]) -> DType:
    held, declared = dtype_for(type_), attribute_value(attributes, "tirx.dtype")
    dtype = held if declared is None else DType.parse(declared)
    if terms.with_sign(dtype, True) != held:
        raise CompileError.here(f"the dtype '{dtype}' is not held as {type_}")
    return dtype


def result_dtype(function: ir.OpView) -> DType | None:
    """The dtype of a function's first result."""
    results, labels = (
        function.attributes["function_type"].value.results,
        function.attributes.get("res_attrs"),
    )
    return scalar_dtype(results[0], as_dict(labels[0] if labels else None)) if results else None


@dataclass
class Parameters:
    variables: list[Node] = field(default_factory=list)
    scalars: dict[ir.Value, Term] = field(default_factory=dict)
    """The scalar parameters and the shape symbols."""
    tensors: dict[ir.Value, Tensor] = field(default_factory=dict)

    @staticmethod
    def of(function: ir.OpView) -> "Parameters":
        found = Parameters()
        for symbol in find(function, "tirx.symbol"):
            dtype = dtype_for(symbol.result.type, signed="unsigned" not in symbol.attributes)
            found.scalars[symbol.result] = terms.variable(symbol.attributes["label"].value, dtype)
        labelled = list(
            zip(body_of(function).arguments, symbols.argument_attributes(function), strict=True)
        )
        # Scalars come first, since a shape may name one.
        for argument, labels in sorted(
            labelled, key=lambda pair: isinstance(pair[0].type, ir.MemRefType)
        ):
            with argument.location:
                found._add(argument, labels)
        found.variables = [
            found.scalars[argument].node
            if argument in found.scalars
            else found.tensors[argument].variable
            for argument, _ in labelled
        ]
        return found

    def _add(self, argument: ir.BlockArgument, labels: dict[str, ir.Attribute]) -> None:
        name = attribute_value(labels, "tirx.name") or f"arg{argument.arg_number}"
        location = terms.source_location(argument.location)
        if not isinstance(argument.type, ir.MemRefType):
            dtype = scalar_dtype(argument.type, labels)
            self.scalars[argument] = Term(tvm.Var(name, terms.tvm_type(dtype), location), dtype)
            return
        dtype = element_dtype(argument, attribute_value(labels, "tirx.dtype"))
        expectations = [op for op in users(argument) if name_of(op) == "tirx.expect"]
        expected = iter(expectations[0].operands[1:]) if expectations else None

        def unknown(role: str) -> Term:
            if expected is None:
                return terms.variable(f"{name}_{role}", INT64)
            return self._extent(next(expected))

        placement = placement_of(argument.type, dtype, unknown)
        scope, align = (
            attribute_value(labels, "tirx.scope", "global"),
            attribute_value(labels, "tirx.align", 0),
        )
        type_ = tensor_type(dtype, placement.sizes, scope, align, placement.layout())
        self.tensors[argument] = Tensor(tvm.Var(name, type_, location), dtype, placement)

    def _extent(self, value: ir.Value) -> Term:
        """An extent, without the casts that make the importer's arithmetic 64 bits wide."""
        if value in self.scalars:
            return self.scalars[value]
        if (known := constant_integer(value)) is not None:
            return terms.integer(known)
        name = name_of(value.owner) if isinstance(value, ir.OpResult) else ""
        if name in _CASTS:
            return self._extent(value.owner.operands[0])
        if name == "arith.trunci":
            return terms.cast(self._extent(value.owner.operands[0]), dtype_for(value.type))
        if name == "memref.dim" and value.owner.operands[0] in self.tensors:
            return size_along(self.tensors[value.owner.operands[0]], value.owner.operands[1])
        if name not in OPERATIONS:
            raise no_counterpart(f"a parameter's extent that is computed by '{name}'")
        left, right = map(self._extent, value.owner.operands)
        dtypes = {side.dtype for side in (left, right) if side.known is None or side.dtype != INT32}
        dtype = dtypes.pop() if len(dtypes) == 1 and min(d.bits for d in dtypes) >= 32 else INT64
        return terms.binary(OPERATIONS[name][0], terms.cast(left, dtype), terms.cast(right, dtype))
