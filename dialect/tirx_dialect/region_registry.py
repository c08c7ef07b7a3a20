"""The registry of region ops: ops with one body, whose parameters a hook decides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.tirx import InvalidOpError, check_types
from tirx_dialect.traversal import attributes_of, body_of, name_of, terminator


@dataclass(eq=False)
class BodyParameter:
    """A parameter of a region's body. `value` is its block argument, once the region is built."""

    type: ir.Type
    name: str = ""
    value: ir.Value | None = None


Hook = Callable[[Sequence[ir.Value], Mapping[str, ir.Attribute]], Sequence[BodyParameter]]
"""Gives new body parameters for these operands and attributes, or raises `InvalidOpError`."""

_hooks: dict[str, Hook] = {}


def register_region_op(name: str, hook: Hook) -> None:
    if name in _hooks:
        raise ValueError(f"the region op '{name}' is already registered")
    _hooks[name] = hook


def is_region_op(name: str) -> bool:
    return name in _hooks


def _check_fresh(parameters: Sequence[BodyParameter], origin: str) -> None:
    if not isinstance(parameters, Sequence) or not all(
        isinstance(p, BodyParameter) and isinstance(p.type, ir.Type) for p in parameters
    ):
        raise InvalidOpError(f"expects {origin} to be typed body parameters")
    if len(set(parameters)) != len(parameters):
        raise InvalidOpError(f"expects {origin} to be distinct")
    if any(parameter.value is not None for parameter in parameters):
        raise InvalidOpError(f"expects {origin} to be fresh, but one belongs to another region")


def _ask_hook(
    name: str, operands: Sequence[ir.Value], attributes: Mapping[str, ir.Attribute]
) -> Sequence[BodyParameter]:
    if name not in _hooks:
        raise InvalidOpError("is not a registered region op")
    parameters = _hooks[name](operands, attributes)
    _check_fresh(parameters, "the results of its hook")
    return parameters


def build_region(
    name: str,
    operands: Sequence[ir.Value] = (),
    attributes: emit.Attributes | None = None,
    body_parameters: Sequence[BodyParameter] | None = None,
    result_types: Sequence[ir.Type] = (),
) -> tuple[ir.OpView, Sequence[BodyParameter]]:
    """A new region op and its body parameters: the very objects given, or else the hook's.

    The body is empty. The caller fills it and ends it with a `tirx.yield` of the op's results.
    """
    converted = emit.attribute_dict(attributes or {})
    try:
        parameters = _ask_hook(name, operands, converted)
        if body_parameters is not None:
            _check_fresh(body_parameters, "explicit parameters")
            given = [parameter.type for parameter in body_parameters]
            check_types("body parameters", given, [parameter.type for parameter in parameters])
            parameters = body_parameters
    except InvalidOpError as problem:
        raise CompileError.here(f"'{name}' op {problem}") from None
    op = emit.op(name, operands, result_types, converted, regions=1)
    here = ir.Location.current
    locations = [ir.Location.name(p.name, here) if p.name else here for p in parameters]
    block = ir.Block.create_at_start(op.regions[0], [p.type for p in parameters], locations)
    for parameter, argument in zip(parameters, block.arguments, strict=True):
        parameter.value = argument
    return op, parameters


def check_yield(block: ir.Block, expected: Sequence[ir.Type]) -> None:
    if len(block.operations) == 0 or name_of(terminator(block)) != "tirx.yield":
        raise InvalidOpError("expects each region to end with 'tirx.yield'")
    check_types("yielded values", [value.type for value in terminator(block).operands], expected)


def check_region(op: ir.OpView) -> None:
    """The verifier of every region op: its body agrees with its hook and yields its results."""
    try:
        attributes = attributes_of(op)
    except RuntimeError:
        raise InvalidOpError("expects the names of its attributes to be UTF-8") from None
    expected = _ask_hook(name_of(op), list(op.operands), attributes)
    body = body_of(op)
    check_types("body parameters", body.arguments.types, [p.type for p in expected])
    check_yield(body, op.results.types)
