"""What the importer needs of a TVM node, whether it is live or was read from JSON."""

import functools
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from tirx_dialect.bindings import ir
from tirx_dialect.dtype import HANDLE, DType
from tirx_dialect.errors import UnsupportedError, printable

Node = Any

MEMORY_AXIS = "m"
"""The axis of a layout that is memory. The others are of threads."""

_SPAN_FIELDS = {
    "ir.SourceLoc": ("start_line", "start_column", "end_line", "end_column"),
    "ir.Span": ("line", "column", "end_line", "end_column"),
}


@functools.cache
def _kind_of_class(cls: type) -> str:
    info = getattr(cls, "__tvm_ffi_type_info__", None)
    return "" if info is None else str(info.type_key)


def kind(node: Node) -> str:
    """A node's type key, such as `prim.Add`. Empty for anything that is not a node."""
    return _kind_of_class(node.__class__)


def identity(node: Node) -> int:
    """TVM makes a new Python object at each read of a field, and its `==` builds a comparison."""
    return int(node.__chandle__())


class _MadeNode:
    loc: Node = None
    original: Node = None

    def __chandle__(self) -> int:
        return id(self) if self.original is None else identity(self.original)


@functools.lru_cache(maxsize=1024)
def _made_class(type_key: str) -> type:
    info = SimpleNamespace(type_key=type_key)
    return type("MadeNode", (_MadeNode,), {"__tvm_ffi_type_info__": info})


def made(type_key: str, /, **fields: object) -> Node:
    """A node that is no object of TVM's."""
    node = _made_class(type_key)()
    vars(node).update(fields)
    return node


def restated(original: Node, type_key: str, /, **fields: object) -> Node:
    """A node that stands for another, with its identity and its place in the source."""
    return made(type_key, original=original, loc=source_of(original), **fields)


def source_of(node: Node) -> Node:
    """A node's place in the source, if it has one. The two TVMs name the field differently."""
    return getattr(node, "span", None) or getattr(node, "loc", None)


def constant_of(node: Node) -> int | None:
    """The value of an integer or bool literal."""
    return int(node.value) if kind(node) == "ir.IntImm" else None


def operator_of(node: Node) -> str:
    """The name of the operator that a node calls. Empty if it is no such call."""
    return str(node.op.name) if kind(node) == "ir.Call" and kind(node.op) == "ir.Op" else ""


def functions_of(module: Node) -> dict[str, Node]:
    """The functions of an `IRModule`, in the order of their names."""
    return dict(sorted((str(name.name_hint), node) for name, node in module.functions.items()))


def fields_of(node: Node) -> dict[str, Node]:
    """The fields of an operator's attribute struct, which may be absent."""
    if node is None:
        return {}
    declared = getattr(node.__tvm_ffi_type_info__, "fields", None)
    names = vars(node) if declared is None else [field.name for field in declared]
    return {name: getattr(node, name) for name in names}


def enum_name(node: Node) -> str:
    if isinstance(node, str):
        return str(node)
    return str(node._str_index if hasattr(node, "_str_index") else node.name)


def dtype_of(type_: Node) -> DType | None:
    """The dtype of a primitive or pointer type. None for void, and for every other type."""
    if kind(type_) in ("ir.PtrType", "ir.PointerType"):
        return HANDLE
    if kind(type_) != "ir.PrimType" or not (name := str(type_.dtype)) or name == "void":
        return None
    try:
        return DType.parse(name)
    except ValueError as refusal:
        raise UnsupportedError.here(str(refusal)) from None


def location_of(source: Node) -> ir.Location | None:
    """A TVM location as an MLIR one. None if it is unknown."""
    described = kind(source)
    if described == "ir.SequentialSpan":
        return next(filter(None, map(location_of, source.spans)), None)
    if described in _SPAN_FIELDS:
        span = [getattr(source, field) for field in _SPAN_FIELDS[described]]
        name = printable(str(source.source_name.name))
        return ir.Location.file(name, *(max(0, number) for number in span))
    if described == "ir.CallSiteLoc":
        callee, caller = location_of(source.callee), location_of(source.caller)
        if callee is None or caller is None:
            return caller if callee is None else callee
        return ir.Location.callsite(callee, [caller])
    return None


def attribute_of(held: Node) -> object:
    """An annotation as something that `emit.attribute` takes. None for what has no such form."""
    described = kind(held)
    if described in ("ir.IntImm", "ir.FloatImm", "ir.StringImm"):
        is_bool = described == "ir.IntImm" and str(held.ty.dtype) == "bool"
        return attribute_of(bool(held.value) if is_bool else held.value)
    if described == "target.Target":
        name = held.kind if isinstance(held.kind, str) else held.kind.name
        return attribute_of({"kind": name, "keys": held.keys, **dict(held.attrs.items())})
    if isinstance(held, bool):
        return ir.BoolAttr.get(held)
    if isinstance(held, float):
        return ir.FloatAttr.get_f64(held)
    if isinstance(held, int):
        return held if -(1 << 63) <= held < 1 << 63 else str(held)
    if isinstance(held, str):
        return str(held)
    if isinstance(held, Mapping):
        return {str(key): attribute_of(value) for key, value in held.items() if key}
    if isinstance(held, Sequence):
        return [item for item in map(attribute_of, held) if item is not None]
    return None


def attributes_of(attrs: Node) -> dict[str, object]:
    """The entries of a map or of a `DictAttrs`."""
    if kind(attrs) == "ir.DictAttrs":
        # apache-tvm names the field `__dict__`.
        attrs = attrs.dict if hasattr(attrs, "dict") else attrs.__dict__
    held = attribute_of(attrs)
    return held if isinstance(held, dict) else {}
