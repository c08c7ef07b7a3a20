"""An entry function's parameters and result as its callers see them."""

from dataclasses import dataclass

from tirx_dialect import symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import as_dict, attribute_value, body_of
from tirx_dialect.types import Geometry

MAX_RANK = 64
ON_DEVICE = "tirx.on_device"
"""On an entry function whose tensors are on a CUDA device, and on an allocation there."""


@dataclass(frozen=True)
class Parameter:
    position: int
    name: str
    dtype: DType
    geometry: Geometry | None = None
    """For a tensor. It counts whole elements, so the lanes of a vector dtype are no dimension."""
    shape_text: tuple[str, ...] = ()
    written: bool = False
    escapes: bool = False

    @property
    def may_be_written(self) -> bool:
        """Whether a read-only array must be refused. What a handle reaches is never followed."""
        return self.written or self.escapes or self.geometry is None

    @property
    def label(self) -> str:
        return f"argument #{self.position} ({self.name})"

    @property
    def type_text(self) -> str:
        if self.geometry is None:
            return str(self.dtype)
        return f"Tensor([{', '.join(self.shape_text)}], {self.dtype})"


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    noalias: bool
    on_device: bool = False

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{p.name}: {p.type_text}' for p in self.parameters)})"

    def complaint(self, parameter: Parameter, problem: str) -> str:
        """The text of every error about an argument."""
        return complaint(parameter.label, problem, str(self))

    @staticmethod
    def of(function: ir.OpView) -> "Signature":
        arguments = zip(
            body_of(function).arguments, symbols.argument_attributes(function), strict=True
        )
        parameters = tuple(_parameter(argument, attributes) for argument, attributes in arguments)
        name = attribute_value(function.attributes, "global_symbol", symbols.symbol_name(function))
        flags = (flag in function.attributes for flag in ("tirx.noalias", ON_DEVICE))
        return Signature(str(name), parameters, *flags)


def argument_name(position: int, attributes: dict[str, ir.Attribute]) -> str:
    return str(attribute_value(attributes, "tirx.name", f"arg{position}"))


def complaint(label: str, problem: str, signature: str) -> str:
    return f"{label} {problem}, when calling {signature}"


def dtype_of(
    type_: ir.Type, declared: ir.Attribute | None, location: ir.Location, in_memory: bool = False
) -> DType:
    """The dtype that a `tirx.dtype` attribute declares for a scalar type, or else its default."""
    try:
        dtype = DType.signed_for(type_) if declared is None else DType.parse(declared.value)
    except (ValueError, TypeError, AttributeError):
        raise CompileError.at(location, f"{declared} names no dtype") from None
    if dtype is None or isinstance(type_, ir.VectorType):
        raise CompileError.at(location, f"an entry function cannot take or return {type_}")
    held = dtype.stored.with_lanes(1) if in_memory else dtype
    if held.type != type_ and not (type_ == types.index() and held.type == types.integer(64)):
        raise CompileError.at(location, f"the dtype '{dtype}' is not held as {type_}")
    return dtype


def result_dtype(function: ir.OpView) -> DType:
    """The dtype of a function's first result."""
    type_ = function.attributes["function_type"].value.results[0]
    held = function.attributes.get("res_attrs")
    return dtype_of(type_, as_dict(held[0] if held else None).get("tirx.dtype"), function.location)


def _in_whole_elements(geometry: Geometry, lanes: int, location: ir.Location) -> Geometry:
    scaled = (*geometry.strides[:-1], geometry.offset)
    if (
        geometry.sizes[-1:] != (lanes,)
        or geometry.strides[-1] != 1
        or any(extent is not None and extent % lanes for extent in scaled)
    ):
        raise CompileError.at(location, f"the last dimension must hold the {lanes} lanes")
    *strides, offset = (None if extent is None else extent // lanes for extent in scaled)
    return Geometry(geometry.sizes[:-1], tuple(strides), offset, geometry.row_major)


def _parameter(argument: ir.BlockArgument, attributes: dict[str, ir.Attribute]) -> Parameter:
    position, type_, location = argument.arg_number, argument.type, argument.location
    name = argument_name(position, attributes)
    declared = attributes.get("tirx.dtype")
    if not types.is_strided(type_):
        return Parameter(position, name, dtype_of(type_, declared, location))
    if type_.rank > MAX_RANK:
        raise CompileError.at(location, f"a tensor argument has at most {MAX_RANK} dimensions")
    dtype = dtype_of(type_.element_type, declared, location, in_memory=True)
    geometry = types.geometry(type_)
    if dtype.lanes > 1:
        geometry = _in_whole_elements(geometry, dtype.lanes, location)
    shape_text = tuple("?" if size is None else str(size) for size in geometry.sizes)
    if isinstance(shown := attributes.get("tirx.shape"), ir.ArrayAttr):
        shape_text = tuple(str(getattr(size, "value", size)) for size in shown)
    written, escapes = "tirx.written" in attributes, "tirx.escapes" in attributes
    return Parameter(position, name, dtype, geometry, shape_text, written, escapes)
