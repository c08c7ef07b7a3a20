"""Running pipeline strings that mix our passes with upstream ones."""

import functools
import re
from collections.abc import Callable, Iterator

from tirx_dialect.bindings import PassManager, ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import mlir_errors_as_compile_errors
from tirx_lowering import pipelines as pipelines
from tirx_lowering.registry import REGISTERED, PipelineError

Step = Callable[[ir.OpView], None]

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


def _upstream_manager(element: str) -> PassManager:
    """A pass that is restricted to one kind of op is nested under it, as a flag of mlir-opt is."""
    manager = PassManager("builtin.module")
    try:
        manager.add(element)
    except ValueError as error:
        message = str(error).strip()
        if restricted := re.search(r"restricted to '(.+?)'.* run on 'builtin.module'", message):
            return _upstream_manager(f"{restricted[1]}({element})")
        if unknown := re.search(r"'(.*)' does not refer to a registered pass", message):
            message = (
                f"'{unknown[1]}' runs on the whole module, and cannot be nested"
                if unknown[1] in REGISTERED
                else f"no pass or pipeline is named '{unknown[1]}'"
            )
        raise PipelineError(message) from None
    return manager


def _upstream_step(element: str, verify_each: bool) -> Step:
    manager = _upstream_manager(element)
    manager.enable_verifier(verify_each)

    def run(module: ir.OpView) -> None:
        try:
            manager.run(module.operation)
        except ir.MLIRError as error:
            # A pass on an op interface says so only when it is scheduled, before it does anything.
            if "(" in element or "unable to schedule pass" not in str(error):
                raise
            _upstream_step(f"func.func({element})", verify_each)(module)

    return run


def _verify(module: ir.OpView) -> None:
    module.operation.verify()


def _steps(pipeline: str, verify_each: bool) -> Iterator[Step]:
    for element in filter(None, list(_split(pipeline))):
        parts = re.fullmatch(r"([\w-]+)\s*(?:\{(.*)\})?", element, re.DOTALL)
        if parts is None or (registered := REGISTERED.get(parts[1])) is None:
            yield _upstream_step(element, verify_each)
            continue
        options = dict(option.partition("=")[::2] for option in (parts[2] or "").split())
        keywords = registered.keywords(options)
        if registered.is_pipeline:
            yield from _steps(",".join(registered.function(**keywords)), verify_each)
        else:
            yield functools.partial(registered.function, **keywords)
            if verify_each:
                yield _verify


def parse_pipeline(pipeline: str, *, verify_each: bool = True) -> Step:
    """A function that runs a pipeline, in `mlir-opt`'s syntax, on a verified `builtin.module` op.

    Raises `PipelineError` for a mistake anywhere in the pipeline, before any of it has run.
    """
    with in_context():
        elements = list(_split(pipeline))
        anchored = re.fullmatch(r"builtin\.module\s*\((.*)\)", elements[0], re.DOTALL)
        inner = anchored[1] if anchored and len(elements) == 1 else pipeline
        steps = list(_steps(inner, verify_each))

    def run(module: ir.OpView) -> None:
        with in_context(), mlir_errors_as_compile_errors():
            for step in steps:
                step(module)

    return run


def run_pipeline(module: ir.OpView, pipeline: str, *, verify_each: bool = True) -> None:
    """Parse a pipeline and run it on a module, in place."""
    parse_pipeline(pipeline, verify_each=verify_each)(module)
