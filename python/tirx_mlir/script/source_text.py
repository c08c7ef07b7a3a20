"""Finding the `def` of a decorated function in its source."""

import __future__

import ast
import functools
import linecache
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType

from tirx_mlir.script.nodes import Span, error, with_callers

LAZY_ANNOTATIONS = __future__.annotations.compiler_flag


@dataclass(frozen=True, eq=False)
class Definition:
    file: str
    node: ast.FunctionDef

    def span(self, node: ast.stmt | ast.expr | ast.arg) -> Span:
        return Span(self.file, node.lineno, node.end_lineno, node.col_offset, node.end_col_offset)

    @functools.cached_property
    def names(self) -> frozenset[str]:
        """Every name that the function reads or writes."""
        return frozenset(each.id for each in ast.walk(self.node) if isinstance(each, ast.Name))


@functools.lru_cache(maxsize=16)
def _definitions(file: str, text: str) -> dict[tuple[str, int], Definition]:
    """Each `def` by its name and first line, which is that of its first decorator."""
    found, pending = {}, list[ast.AST](ast.parse(text, file).body)
    while pending:
        node = pending.pop()
        pending += [each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.expr)]
        if isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found[node.name, first] = Definition(file, node)
    return found


def remember(text: str) -> str:
    """A file name under which Python's tools find a text that is in no file."""
    file = f"<source {zlib.crc32(text.encode(errors='replace')):08x}>"
    lines = text.replace("\r\n", "\n").removeprefix("\ufeff").split("\n")
    linecache.cache[file] = len(text), None, [f"{line}\n" for line in lines], file
    return file


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _compiles_to(text: str, code: CodeType) -> bool:
    """Also without its last statement, which a notebook's `%%time` runs apart to show its value."""
    flags = code.co_flags & LAZY_ANNOTATIONS
    try:
        body = ast.parse(text).body
        modules = (ast.Module(statements, []) for statements in (body, body[:-1]))
        return any(
            code in _with_inner(compile(module, "", "exec", flags, dont_inherit=True))
            for module in modules
        )
    except (SyntaxError, ValueError):
        return False


def _executed_text(name: str, frame: FrameType) -> str | None:
    """Python drops the text of `exec` and `-c`, but its callers nearly always still hold it."""
    held: list[object] = list(sys.orig_argv)
    for caller in with_callers(frame):
        held += [*caller.f_locals.values(), *caller.f_globals.values(), *caller.f_code.co_consts]
    texts = {text for text in held if type(text) is str and f"def {name}" in text}
    return next((text for text in texts if _compiles_to(text, frame.f_code)), None)


def definition_of(function: FunctionType, frame: FrameType) -> Definition:
    """`frame` is the one that is running the `def`."""
    if not isinstance(function, FunctionType):
        raise error(f"expected a Python function, got {function!r}")
    code = function.__code__
    file, key = code.co_filename, (code.co_name, code.co_firstlineno)
    # Not `inspect.findsource`, which first looks through every module of the process.
    linecache.checkcache(file)
    lines = linecache.getlines(file, function.__globals__)
    if (found := _definitions(file, "".join(lines)).get(key)) is not None:
        return found
    if (text := _executed_text(code.co_name, frame)) is not None:
        file = remember(text)
        found = _definitions(file, "".join(linecache.getlines(file))).get(key)
    if found is None:
        raise error(
            f"the source of '{code.co_name}' cannot be found; define it with `def` in a file or a "
            "notebook, or give its text to tirx_mlir.script.from_source"
        )
    return found
