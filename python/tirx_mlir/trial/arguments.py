"""A call's arguments, from words such as `a.npy`, `eps=1e-5`, `n=512` and `B=64x32`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tirx_lowering.signature import Parameter, Signature
from tirx_mlir.trial import arrays
from tirx_mlir.trial.sizes import Sizes, symbols_of

_RANDOM_INTEGER_BOUND = 8


@dataclass
class Arguments:
    values: list[Any]
    is_random: bool
    sizes: dict[str, int]


def _assign(signature: Signature, words: Sequence[str]) -> tuple[dict[int, str], dict[str, str]]:
    """The text for each parameter, by position, and for each shape symbol that is no parameter."""
    positions = {parameter.name: parameter.position for parameter in reversed(signature.parameters)}
    named: dict[str, str] = {}
    unnamed = []
    for word in words:
        name, equals, text = word.partition("=")
        if equals and name in named:
            raise ValueError(f"'{name}' is given twice")
        if equals and (name in positions or name in symbols_of(signature)):
            named[name] = text
        elif equals and name.isidentifier():
            raise ValueError(f"no parameter or size is named '{name}' in {signature}")
        else:
            unnamed.append(word)
    texts = {positions[name]: named.pop(name) for name in list(named) if name in positions}
    free = [position for position in range(len(signature.parameters)) if position not in texts]
    if len(unnamed) > len(free):
        raise ValueError(f"too many arguments for {signature}")
    return texts | dict(zip(free, unnamed, strict=False)), named


def _scalar(parameter: Parameter, text: str, signature: Signature) -> bool | int | float | None:
    dtype = parameter.dtype
    try:
        if dtype.is_bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        if dtype.is_handle:
            return {"null": None}[text]
        return float(text) if dtype.is_float else int(text)
    except (KeyError, ValueError):
        raise ValueError(signature.complaint(parameter, f"must be {dtype}, not '{text}'")) from None


def _size(name: str, text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"the size '{name}' must be a whole number, not '{text}'")
    return int(text)


def make_arguments(signature: Signature, words: Sequence[str], seed: int = 0) -> Arguments:
    """Without any file, whatever is not given is made up. With one, only outputs may be missing."""
    texts, symbol_texts = _assign(signature, words)
    symbols = {name: _size(name, text) for name, text in symbol_texts.items()}
    given: dict[int, Any] = {}
    shapes: dict[int, tuple[int, ...]] = {}
    for position, text in texts.items():
        parameter = signature.parameters[position]
        if parameter.geometry is None:
            given[position] = _scalar(parameter, text, signature)
            if parameter.dtype.is_integer:
                symbols[parameter.name] = given[position]
        elif re.fullmatch(r"\d+(x\d+)*", text):
            shapes[position] = tuple(map(int, text.split("x")))
        else:
            given[position] = arrays.laid_out(arrays.load(text, parameter), parameter)
            shapes[position] = given[position].shape
    is_random = not any(isinstance(value, np.ndarray) for value in given.values())
    sizes = Sizes(signature, symbols, shapes)
    if sizes.defaulted and not is_random:
        name = sizes.defaulted[0]
        raise ValueError(f"no argument tells the size '{name}' of {signature}; give {name}=NUMBER")
    for parameter in signature.parameters:
        if parameter.geometry is not None and parameter.position not in shapes:
            if "?" in parameter.shape_text and not is_random:
                problem = f"needs a file, or a shape such as {parameter.name}=4x8"
                raise ValueError(signature.complaint(parameter, problem))
            shapes[parameter.position] = sizes.shape_of(parameter)
    generator = np.random.default_rng(seed)
    bound = min([_RANDOM_INTEGER_BOUND, *(size for shape in shapes.values() for size in shape)])

    def made_up(parameter: Parameter) -> Any:
        if parameter.geometry is None and parameter.name in sizes.known:
            return sizes.known[parameter.name]
        if not (is_random or parameter.written or parameter.escapes):
            raise ValueError(signature.complaint(parameter, "is missing"))
        if parameter.geometry is None:
            return _scalar(parameter, "null" if parameter.dtype.is_handle else "1", signature)
        shape = shapes[parameter.position]
        if is_random:
            return arrays.laid_out(arrays.random(parameter, shape, generator, bound), parameter)
        return arrays.laid_out(np.zeros(shape, arrays.numpy_dtype(parameter)), parameter)

    values = [
        given[p.position] if p.position in given else made_up(p) for p in signature.parameters
    ]
    return Arguments(values, is_random, {name: sizes.known[name] for name in symbols_of(signature)})


def outputs(signature: Signature, values: Sequence[Any]) -> dict[str, arrays.Array]:
    """The tensors that a call may write, by distinct names that are safe as file names."""
    found: dict[str, arrays.Array] = {}
    for parameter in signature.parameters:
        if parameter.written or parameter.escapes:
            name = re.sub(r"\W", "_", parameter.name)
            while not name or name.casefold() in map(str.casefold, found):
                name += f"_{parameter.position}"
            found[name] = values[parameter.position]
    return found
