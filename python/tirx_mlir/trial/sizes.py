"""The shapes of arguments, from the extents that a signature shows, such as `n + 1`."""

import ast
import operator
import re
from collections.abc import Mapping, Sequence

from tirx_lowering.signature import Parameter, Signature

_LARGEST_DEFAULT = 256
_DEFAULT_ELEMENTS_LOG2 = 20
_SYMBOL = re.compile(r"[^\W\d]\w*")
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


def symbols_of(signature: Signature) -> list[str]:
    extents = (extent for parameter in signature.parameters for extent in parameter.shape_text)
    return list(dict.fromkeys(name for extent in extents for name in _SYMBOL.findall(extent)))


def _fold(node: ast.expr) -> int:
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return int(_OPERATORS[type(node.op)](_fold(node.left), _fold(node.right)))
    return int(ast.literal_eval(node))


def _evaluate(extent: str, known: Mapping[str, int]) -> int:
    try:
        return _fold(ast.parse(_SYMBOL.sub(lambda m: f"({known[m[0]]})", extent), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        raise ValueError(
            f"cannot work out the extent '{extent}'; give the tensor's shape"
        ) from None


class Sizes:
    """The values of a signature's shape symbols: given, implied by given shapes, or a default."""

    def __init__(
        self, signature: Signature, given: Mapping[str, int], shapes: Mapping[int, Sequence[int]]
    ) -> None:
        self.known = dict(given)
        equations = [
            pair
            for position, shape in shapes.items()
            for pair in zip(signature.parameters[position].shape_text, shape, strict=False)
        ]
        while any(self._solve(*equation) for equation in equations):
            pass
        self.defaulted = [name for name in symbols_of(signature) if name not in self.known]
        open_axes = (sum(not e.isdecimal() for e in p.shape_text) for p in signature.parameters)
        rank = max([1, *open_axes])
        self._default = min(_LARGEST_DEFAULT, 1 << _DEFAULT_ELEMENTS_LOG2 // rank)
        self.known |= dict.fromkeys(self.defaulted, self._default)

    def _solve(self, extent: str, size: int) -> bool:
        """Learn an extent's one unknown, taking it to be linear. The call checks the answer."""
        unknown = set(_SYMBOL.findall(extent)) - set(self.known)
        if len(unknown) != 1 or re.search(r"[/%?]", extent):
            return False
        name = unknown.pop()
        at_zero, at_one = (_evaluate(extent, self.known | {name: value}) for value in (0, 1))
        if at_zero != at_one:
            self.known[name] = (size - at_zero) // (at_one - at_zero)
        return at_zero != at_one

    def shape_of(self, parameter: Parameter) -> tuple[int, ...]:
        shape = tuple(
            self._default if extent == "?" else _evaluate(extent, self.known)
            for extent in parameter.shape_text
        )
        if any(size < 0 for size in shape):
            raise ValueError(f"these sizes give {parameter.label} the shape {list(shape)}")
        return shape
