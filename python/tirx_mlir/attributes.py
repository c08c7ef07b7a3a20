"""Attributes as ordinary Python values."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.traversal import as_dict, attributes_of, name_of
from tirx_lowering.registry import suggestion
from tirx_mlir.importer.program import FLAGS

Entries = dict[str, ir.Attribute]

_TVM_ATTRIBUTES = "tirx.attrs"
_ON_THE_OP = ("global_symbol", *FLAGS)


def _to_python(held: ir.Attribute) -> Any:
    if isinstance(held, ir.StringAttr | ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr):
        return held.value
    if isinstance(held, ir.ArrayAttr):
        return tuple(map(_to_python, held))
    if isinstance(held, ir.DictAttr):
        return {name: _to_python(value) for name, value in as_dict(held).items()}
    return True if isinstance(held, ir.UnitAttr) else held


def _to_attribute(value: object) -> ir.Attribute:
    if isinstance(value, bool):
        return ir.BoolAttr.get(value)
    if isinstance(value, float):
        return ir.FloatAttr.get_f64(value)
    if isinstance(value, Mapping):
        return emit.attribute({name: _to_attribute(item) for name, item in value.items()})
    if isinstance(value, list | tuple):
        return emit.attribute(list(map(_to_attribute, value)))
    return emit.attribute(value)


class Attributes(MutableMapping[str, Any]):
    """A live view of attributes as strings, numbers, bools, tuples and further views."""

    def __init__(
        self, read: Callable[[], Entries], write: Callable[[Entries], None], owner: object = None
    ) -> None:
        self._read, self._write = read, write
        # A function's handle does not keep its module alive.
        self._owner = owner

    def __getitem__(self, name: str) -> Any:
        with in_context():
            if not isinstance(held := self._read()[name], ir.DictAttr):
                return _to_python(held)
        return Attributes(
            lambda: as_dict(self._read()[name]), lambda inner: self.__setitem__(name, inner)
        )

    def __setitem__(self, name: str, value: object) -> None:
        with in_context():
            self._write(self._read() | {name: _to_attribute(value)})

    def __delitem__(self, name: str) -> None:
        with in_context():
            entries = self._read()
            del entries[name]
            self._write(entries)

    def __iter__(self) -> Iterator[str]:
        with in_context():
            return iter(self._read())

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __repr__(self) -> str:
        return repr(dict(self))


def _set(op: ir.OpView, name: str, held: ir.Attribute | None) -> None:
    if held is not None:
        op.attributes[name] = held
    elif name in op.attributes:
        del op.attributes[name]


def op_attributes(op: ir.OpView) -> Attributes:
    """All the attributes of an op."""

    def write(entries: Entries) -> None:
        for name in {*op.attributes, *entries}:
            _set(op, name, entries.get(name))

    return Attributes(lambda: attributes_of(op), write)


def _write_function(function: ir.OpView, entries: Entries) -> None:
    symbol = entries.get("global_symbol")
    if symbol is not None and not (isinstance(symbol, ir.StringAttr) and symbol.value):
        raise ValueError(f"global_symbol must be a string that is not empty, not {symbol}")
    had_symbol = "global_symbol" in function.attributes
    if had_symbol != (symbol is not None) and not symbols.is_declaration(function):
        _set(function, "sym_visibility", emit.attribute("private") if had_symbol else None)
    _set(function, "global_symbol", symbol)
    for flag in FLAGS:
        is_set = flag in entries and _to_python(entries[flag])
        _set(function, flag, ir.UnitAttr.get() if is_set else None)
    others = {name: held for name, held in entries.items() if name not in _ON_THE_OP}
    _set(function, _TVM_ATTRIBUTES, emit.attribute(others) if others else None)


def function_attributes(source: ir.Module | ir.OpView, name: str = "main") -> Attributes:
    """What TVM calls the attrs of a function: of `source`, or of its function `name`.

    As in TVM, gaining a `global_symbol` makes a function an entry, and losing it makes it private.
    """
    function = source.operation.opview
    if name_of(function) != "func.func":
        table = symbols.function_table(function)
        if name not in table:
            raise ValueError(f"no function is named '{name}'{suggestion(name, table)}")
        function = table[name]

    def read() -> Entries:
        own = {key: held for key, held in attributes_of(function).items() if key in _ON_THE_OP}
        return own | as_dict(function.attributes.get(_TVM_ATTRIBUTES))

    return Attributes(read, lambda entries: _write_function(function, entries), owner=source)
