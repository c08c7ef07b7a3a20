"""Running pipeline strings that mix our passes with upstream ones."""

import re
from collections.abc import Iterator

from tirx_dialect.bindings import PassManager, ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import mlir_errors_as_compile_errors
from tirx_lowering import pipelines as pipelines
from tirx_lowering.registry import REGISTERED, PipelineError

_CLOSERS = {"(": ")", "{": "}"}


def _split(pipeline: str) -> Iterator[str]:
    """The elements between the commas that no bracket or quote encloses."""
    awaited: list[str] = []
    start = 0
    for mark in re.finditer(r""""[^"]*"|'[^']*'|[(){},]""", pipeline):
        if mark[0] in _CLOSERS:
            awaited.append(_CLOSERS[mark[0]])
        elif mark[0] in _CLOSERS.values() and awaited[-1:] != [mark[0]]:
            raise PipelineError(f"unmatched '{mark[0]}' in the pipeline '{pipeline}'")
        elif mark[0] in _CLOSERS.values():
            awaited.pop()
        elif mark[0] == "," and not awaited:
            yield pipeline[start : mark.start()].strip()
            start = mark.end()
    if awaited:
        raise PipelineError(f"missing '{awaited[-1]}' in the pipeline '{pipeline}'")
    yield pipeline[start:].strip()


def _run_upstream(module: ir.OpView, element: str, verify_each: bool) -> None:
    manager = PassManager("builtin.module")
    manager.enable_verifier(verify_each)
    try:
        manager.add(element)
    except ValueError as error:
        raise PipelineError(str(error).strip()) from None
    manager.run(module.operation)


def _run(module: ir.OpView, pipeline: str, verify_each: bool) -> None:
    for element in filter(None, list(_split(pipeline))):
        parts = re.fullmatch(r"([\w-]+)\s*(?:\{(.*)\})?", element, re.DOTALL)
        if parts is None or (registered := REGISTERED.get(parts[1])) is None:
            _run_upstream(module, element, verify_each)
            continue
        options = dict(option.partition("=")[::2] for option in (parts[2] or "").split())
        keywords = registered.keywords(options)
        if registered.is_pipeline:
            _run(module, ",".join(registered.function(**keywords)), verify_each)
        else:
            registered.function(module, **keywords)
            if verify_each:
                module.operation.verify()


def run_pipeline(module: ir.OpView, pipeline: str, *, verify_each: bool = True) -> None:
    """Run a pipeline, in `mlir-opt`'s syntax, on a verified `builtin.module` op, in place."""
    anchored = re.fullmatch(r"\s*builtin\.module\s*\((.*)\)\s*", pipeline, re.DOTALL)
    with in_context(), mlir_errors_as_compile_errors():
        _run(module, anchored[1] if anchored else pipeline, verify_each)
