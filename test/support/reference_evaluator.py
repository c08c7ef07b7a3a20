"""Runs the Python twin of a random program, with TIRx's arithmetic."""

import numpy as np

FAILED = "an assert failed"


class UndefinedError(Exception):
    """The program did something whose result TIRx leaves open."""


def _cast(dtype, number):
    if "float" in dtype:
        return float(np.dtype(dtype).type(number))
    size = 1 << int(dtype.partition("int")[2])
    lowest = 0 if dtype.startswith("u") else -size // 2
    return (number - lowest) % size + lowest


def _fit(dtype, exact):
    result = _cast(dtype, exact)
    if dtype in ("int32", "int64") and result != exact:
        raise UndefinedError
    return result


def _larger(a, b):
    assert a != 7 or b != 7
    return max(a, b)


class _Tensor:
    """An array that gives Python numbers, and checks each index."""

    def __init__(self, array):
        self._array = array

    def _checked(self, at):
        indices = at if isinstance(at, tuple) else (at,)
        if not all(0 <= i < size for i, size in zip(indices, self._array.shape, strict=True)):
            raise UndefinedError
        return at

    def __getitem__(self, at):
        return self._array[self._checked(at)].item()

    def __setitem__(self, at, number):
        self._array[self._checked(at)] = number

    def view(self, offset):
        return _Tensor(self._array[offset:])


def evaluate(source, arguments):
    """What `main` returns, or `FAILED`. The arrays among the arguments are changed in place."""
    names = {"cast": _cast, "fit": _fit, "larger": _larger}
    exec(source, names)
    try:
        return names["main"](*(_Tensor(a) if isinstance(a, np.ndarray) else a for a in arguments))
    except AssertionError:
        return FAILED
    except IndexError as error:
        raise UndefinedError from error
