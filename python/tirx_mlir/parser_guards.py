"""Refusing the text and bytecode on which MLIR's readers would crash or never finish."""

import itertools
import re
from collections.abc import Callable

from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError

MAX_BRACKET_DEPTH = 4000
MAX_ALIAS_LENGTH = 1 << 28
"""In characters, with the aliases that it uses written out."""
MAX_AFFINE_LENGTH = 20_000

_NOT_CODE = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"|//.*|->|[<>]=')
_BRACKET = re.compile(r"[][(){}<>]")
_ALIAS = re.compile(r"^[ \t]*([#!][\w.$-]+)\s*=(.*)", re.MULTILINE)
_ALIAS_USE = re.compile(r"[#!][\w.$-]+")
_LONG_AFFINE = re.compile(rf"affine_(?:map|set)\s*<[^>]{{{MAX_AFFINE_LENGTH}}}")


def _refusal(code: str, position: int, name: str, problem: str) -> CompileError:
    line, column = code.count("\n", 0, position) + 1, position - code.rfind("\n", 0, position)
    return CompileError(f"{name}:{line}:{column}: error: {problem}")


def _depths(code: str) -> list[int]:
    """The depth after each bracket."""
    return list(itertools.accumulate(1 if b in "([{<" else -1 for b in _BRACKET.findall(code)))


def _check_aliases(code: str, name: str) -> None:
    depths, lengths = dict[str, int](), dict[str, int]()
    for alias in _ALIAS.finditer(code):
        used = _ALIAS_USE.findall(alias[2])
        depths[alias[1]] = 1 + max((depths.get(each, 0) for each in used), default=0)
        lengths[alias[1]] = len(alias[2]) + sum(lengths.get(each, 0) for each in used)
        if depths[alias[1]] > MAX_BRACKET_DEPTH:
            problem = f"aliases nest more than {MAX_BRACKET_DEPTH} deep"
            raise _refusal(code, alias.start(1), name, problem)
        if lengths[alias[1]] > MAX_ALIAS_LENGTH:
            problem = f"this alias stands for more than {MAX_ALIAS_LENGTH} characters"
            raise _refusal(code, alias.start(1), name, problem)


def check_text_limits(text: str, name: str) -> None:
    code = _NOT_CODE.sub(lambda skipped: " " * len(skipped[0]), text)
    if max(depths := _depths(code), default=0) > MAX_BRACKET_DEPTH:
        brackets = itertools.islice(
            _BRACKET.finditer(code), depths.index(MAX_BRACKET_DEPTH + 1), None
        )
        problem = f"brackets nest more than {MAX_BRACKET_DEPTH} deep"
        raise _refusal(code, next(brackets).start(), name, problem)
    if affine := _LONG_AFFINE.search(code):
        problem = f"an affine map or set has at most {MAX_AFFINE_LENGTH} characters"
        raise _refusal(code, affine.start(), name, problem)
    _check_aliases(code, name)


def check_bytecode(size: int, read: Callable[[], object], name: str) -> None:
    """The reader trusts its input, so a copy of the process tries it first."""
    from tirx_lowering.codegen.isolation import survives  # Slow to import, so only when asked.

    with in_context():
        if not survives(read, CompileError, seconds=3 + size / 50_000):
            raise CompileError(f"{name}: error: the bytecode is damaged, or nests too deeply")
