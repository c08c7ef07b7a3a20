"""MLIR's attributes as TVM's, and the names that locations give."""

from tvm_tirx.target import Target

from tirx_dialect.bindings import ir
from tirx_dialect.traversal import as_dict
from tirx_mlir.exporter.terms import no_counterpart
from tirx_mlir.importer.nodes import Node


def plain(attribute: ir.Attribute) -> Node:
    """An attribute as Python's numbers, strings, lists and dictionaries."""
    if isinstance(attribute, ir.DictAttr):
        return entries(as_dict(attribute))
    if isinstance(attribute, ir.ArrayAttr):
        return list(map(plain, attribute))
    if isinstance(attribute, ir.UnitAttr):
        return True
    if isinstance(attribute, ir.BoolAttr | ir.FloatAttr | ir.IntegerAttr | ir.StringAttr):
        return attribute.value
    raise no_counterpart(f"the attribute {attribute}")


def entries(attributes: dict[str, ir.Attribute]) -> dict[str, Node]:
    converted = {name: plain(held) for name, held in attributes.items()}
    if isinstance(converted.get("target"), dict):
        converted["target"] = Target(converted["target"])
    return converted


def given_name(value: ir.Value) -> str:
    """The name that a value's location gives it, if any."""
    return str(value.location.name_str) if isinstance(value.location, ir.NameLoc) else ""
