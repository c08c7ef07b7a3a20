"""Raising errors through TVM-FFI."""

from tirx_lowering.runtime import names
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import Operand, Word

FAILED = -1


def format_text(code: Code, pattern: Word | str, *values: Operand | str) -> Word:
    """Text from a printf pattern, for the caller to free. Null if there is no memory for it."""
    place = code.scratch(1)
    length = code.call("asprintf", place, pattern, *values, variadic_after=2).as_c_int()
    with code.if_(length < 0):
        place[0] = 0
    return place[0]


@routine(names.RAISE)
def raise_formatted(
    code: Code, kind: Word, pattern: Word, a: Word, b: Word, c: Word, d: Word
) -> int:
    message = format_text(code, pattern, a, b, c, d)
    with code.if_(message):
        code.call("TVMFFIErrorSetRaisedFromCStr", kind, message)
        code.call("free", message)
        code.return_(FAILED)
    code.call("TVMFFIErrorSetRaisedFromCStr", kind, pattern)
    return FAILED


def fail(code: Code, kind: str, pattern: str, *values: Operand) -> None:
    """Raise an error and return from the routine."""
    code.return_(code.call(raise_formatted, kind, pattern, *values, *[0] * (4 - len(values))))


def take_error(code: Code) -> Word:
    """The error that this thread has raised and no caller has collected, or null."""
    error = code.scratch(1)
    error[0] = 0
    code.call("TVMFFIErrorMoveFromRaised", error)
    return error[0]


def drop_error(code: Code) -> None:
    code.call("TVMFFIObjectDecRef", take_error(code))


def put_back_error(code: Code, error: Word) -> None:
    """Raise, in this thread, an error that `take_error` gave."""
    code.call("TVMFFIErrorSetRaised", error)
    code.call("TVMFFIObjectDecRef", error)


def type_name(code: Code, type_index: Word) -> Word:
    """The text of a TVM-FFI type's key, which follows the first word of its `TVMFFITypeInfo`."""
    return code.call("TVMFFIGetTypeInfo", type_index)[1]
