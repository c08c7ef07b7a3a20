"""What the script hands to the importer's handlers, and where in the user's source it came from.

The handlers read objects by TVM's kinds and field names. The script makes such an object for each
statement as it runs, has it emitted, and drops it.
"""

import contextlib
import contextvars
import functools
import itertools
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FrameType, SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError, quote_lines_of
from tirx_lowering.reporting import emit_warning
from tirx_mlir.importer.nodes import location_of

_OURS = ("tirx_mlir", "tirx_lowering", "tirx_dialect", "contextlib", "functools")
_subclasses: dict[tuple[type, str], type] = {}
_serials = itertools.count(1)


class Node:
    __tvm_ffi_type_info__: ClassVar[object] = None

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.__tvm_ffi_type_info__ = SimpleNamespace(type_key=kind)

    def __init__(self, **fields: object) -> None:
        # Not `id`, which a later node would reuse while the importer still remembers this one.
        self.serial = next(_serials)
        vars(self).update(fields)

    def __chandle__(self) -> int:
        return self.serial

    @classmethod
    def of(cls, kind: str, /, **fields: object) -> Self:
        """A node of this class with any kind."""
        if (cls, kind) not in _subclasses:
            _subclasses[cls, kind] = type(kind.partition(".")[2], (cls,), {}, kind=kind)
        made: Self = _subclasses[cls, kind](**fields)
        return made

    if TYPE_CHECKING:

        def __getattr__(self, field: str) -> Any: ...


def statement(kind: str, /, **fields: object) -> Node:
    return Node.of(kind, loc=here(), **fields)


class Span(Node, kind="ir.SourceLoc"):
    def __init__(self, file: str, *ends: int | None) -> None:
        """`ends` are Python's: the first and last line, then two columns that count from 0."""
        super().__init__(source_name=SimpleNamespace(name=file))
        self.start_line, self.end_line, start, end = (number or 0 for number in ends)
        self.start_column, self.end_column = start + 1, end + 1
        quote_lines_of(file)


def called_from(callee: Node, caller: Node | None) -> Node:
    return callee if caller is None else Node.of("ir.CallSiteLoc", callee=callee, caller=caller)


@functools.lru_cache(maxsize=256)
def _positions(code: CodeType) -> list[tuple[int | None, ...]]:
    return list(code.co_positions())


def _span_of(code: CodeType, offset: int) -> Span:
    return Span(code.co_filename, *_positions(code)[offset // 2])


def _is_users(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] not in _OURS


@dataclass(frozen=True)
class _Running:
    frame: FrameType
    statement: Node
    call_site: Node | None


_running: contextvars.ContextVar[_Running | None] = contextvars.ContextVar("running", default=None)


def _within(running: _Running, calls: list[tuple[CodeType, int]]) -> Node:
    """The place of the innermost of the user's calls that a statement makes."""
    if not calls:
        return running.statement
    place = called_from(_span_of(*calls[0]), running.call_site)
    if calls[0][0].co_name.startswith("<") or len(calls) == 1:
        return place
    return called_from(_span_of(*calls[0]), called_from(_span_of(*calls[-1]), running.call_site))


def with_callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def here() -> Node | None:
    """The place in the user's source that is being run."""
    running, calls = _running.get(), []
    for frame in with_callers(sys._getframe(1)):
        if running is not None and frame is running.frame:
            break
        if _is_users(frame):
            if running is None:
                return _span_of(frame.f_code, frame.f_lasti)
            calls.append((frame.f_code, frame.f_lasti))
    return None if running is None else _within(running, calls)


def error_at(place: Node | None, message: str) -> CompileError:
    with in_context():
        return CompileError.at(location_of(place), message)


def error(message: str) -> CompileError:
    return error_at(here(), message)


def warn(place: Node | None, message: str) -> None:
    with in_context():
        emit_warning(location_of(place), message)


@contextlib.contextmanager
def running(span: Node, call_site: Node | None) -> Iterator[None]:
    """Run one statement of a script, and report any exception at its place there."""
    frame = sys._getframe(2)  # Past contextlib's.
    current = _Running(frame, called_from(span, call_site), call_site)
    token = _running.set(current)
    try:
        yield
    except CompileError:
        raise
    except Exception as problem:
        raised = reversed(list(traceback.walk_tb(problem.__traceback__)))
        calls = [(each.f_code, each.f_lasti) for each, _ in raised if _is_users(each)]
        message = f"{type(problem).__name__}: {problem}"
        raise error_at(_within(current, calls), message) from problem
    finally:
        _running.reset(token)
