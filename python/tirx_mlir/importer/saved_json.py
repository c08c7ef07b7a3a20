"""Reading the JSON that TVM's `save_json` writes, with no TVM installed."""

import json
from typing import Any

from tirx_mlir.importer.nodes import Node, made

_INLINE_INTEGERS = frozenset(
    (
        *("start_line", "start_column", "end_line", "end_column", "data_alignment", "index"),
        *("line", "column", "offset_factor", "iter_type"),
        *("per_element", "swizzle_len", "atom_len", "inner_mask", "outer_mask"),
    )
)
_INLINE_FIELDS = (("ir.For", "kind"), ("tirx.For", "kind"), ("ir.FloatImm", "value"))
_NAMED_NODES = ("ir.Op", "ir.SourceName")


class MalformedGraphError(ValueError):
    """JSON that is not a graph saved by TVM."""


def _is_reference(type_key: str, field: str, held: object) -> bool:
    """A field that holds a plain number has it in place. Any other has the index of a node."""
    # The attribute structs of device operators mix the two, and the importer reads none of them.
    # Those of tile operations, under `tirx.tensor`, hold no plain number.
    is_device = type_key.startswith("tirx.") and not type_key.startswith("tirx.tensor.")
    is_struct = is_device and type_key.endswith(("Attr", "Attrs"))
    is_inline = field in _INLINE_INTEGERS or (type_key, field) in _INLINE_FIELDS
    return type(held) is int and not is_inline and not is_struct


def _decode(type_key: str, data: Any, earlier: dict[int, Node]) -> Node:
    if type_key in ("ffi.Array", "ffi.List"):
        return [earlier[index] for index in data]
    if type_key in ("ffi.Map", "ffi.Dict"):
        return {
            earlier[key]: earlier[held] for key, held in zip(data[::2], data[1::2], strict=True)
        }
    if type_key == "ffi.BigInt":
        return int(data)
    if type_key in _NAMED_NODES:
        data = {"name": str(data)}
    if not isinstance(data, dict):
        return data
    node = made(type_key)
    for field, held in data.items():
        name = "dict" if field == "__dict__" else field
        node.__dict__[name] = earlier[held] if _is_reference(type_key, field, held) else held
    return node


def read_graph(text: str | bytes) -> Node:
    """The root node of a saved graph, with the same fields as the live one."""
    try:
        graph = json.loads(text)
        nodes: dict[int, Node] = {}
        for index, saved in enumerate(graph["nodes"]):
            nodes[index] = _decode(saved["type"], saved.get("data"), nodes)
        return nodes[graph["root_index"]]
    except json.JSONDecodeError:
        raise
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise MalformedGraphError(repr(error)) from None
