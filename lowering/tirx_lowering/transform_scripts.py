"""Letting `transform.apply_registered_pass` name our passes.

MLIR's pass registry is closed to Python. So while the interpreter runs, each such op is replaced by
a stand-in that is defined here.
"""

import contextlib
import functools
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tirx_dialect import emit
from tirx_dialect.bindings import ext, ir, transform
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import ancestors, as_dict, attributes_of, find
from tirx_lowering.pipeline_text import Element
from tirx_lowering.registry import REGISTERED, PipelineError
from tirx_lowering.rewriting import replace

Apply = Callable[[ir.OpView, str], None]
"""Runs a pipeline string on an op."""

_UPSTREAM_OP, _STAND_IN = "transform.apply_registered_pass", "tirx_transform.apply_pass"
_interpreters: list[tuple[Apply, list[Exception]]] = []
"""For each running interpreter, how it runs passes and what those have raised."""


def _option_text(value: ir.Attribute, parameters: Sequence[Sequence[ir.Attribute]]) -> str:
    if operand := re.fullmatch(r"#transform\.param_operand<index *= *(\d+).*>", str(value)):
        return ",".join(_option_text(item, ()) for item in parameters[int(operand[1])])
    if isinstance(value, ir.ArrayAttr):
        return ",".join(_option_text(item, parameters) for item in value)
    return str(getattr(value, "value", value))


def _apply_to(target: ir.OpView, op: ir.OpView, state: Any) -> None:
    if target in ancestors(op):
        raise CompileError.at(
            op.location, "cannot apply transform to itself (or one of its ancestors)"
        )
    parameters = [state.get_params(operand) for operand in op.operands[1:]]
    given = as_dict(op.attributes.get("options")).items()
    options = " ".join(f"{name}={{{_option_text(value, parameters)}}}" for name, value in given)
    try:
        _interpreters[-1][0](target, f"{op.attributes['pass_name'].value}{{{options}}}")
    except PipelineError as error:
        raise CompileError.at(op.location, str(error)) from None


class _AppliesPass(transform.TransformOpInterface):  # type: ignore[misc]
    @staticmethod
    def apply(op: ir.OpView, _rewriter: object, results: Any, state: Any) -> object:
        targets = state.get_payload_ops(op.operands[0])
        results.set_ops(op.results[0], targets)
        try:
            for target in targets:
                _apply_to(target.operation.opview, op, state)
        except Exception as error:
            # An exception must not unwind through the interpreter.
            _interpreters[-1][1].append(error)
            return transform.DiagnosedSilenceableFailure.DefiniteFailure
        return transform.DiagnosedSilenceableFailure.Success

    @staticmethod
    def allow_repeated_handle_operands(_op: ir.OpView) -> bool:
        return False


class _ConsumesTarget(ir.MemoryEffectsOpInterface):  # type: ignore[misc]
    @staticmethod
    def get_effects(op: ir.OpView, effects: ir.MemoryEffectInstancesList) -> None:
        target, *parameters = op.op_operands
        transform.consumes_handle([target], effects)
        # The bindings crash on an empty list.
        for parameter in parameters:
            transform.only_reads_handle([parameter], effects)
        transform.produces_handle(op.results, effects)
        transform.modifies_payload(effects)


@functools.cache
def _load_stand_in() -> None:
    class StandIns(ext.Dialect, name="tirx_transform"):  # type: ignore[call-arg, misc]
        pass

    traits = [_AppliesPass, _ConsumesTarget]

    class ApplyPassOp(ext.Operation, dialect=StandIns, name="apply_pass", traits=traits):  # type: ignore[call-arg, misc]
        target: ext.Operand[Any]
        parameters: Sequence[ext.Operand[Any]]
        transformed: ext.Result[Any]

    StandIns.load()


def _rename(op: ir.OpView, name: str) -> None:
    with ir.InsertionPoint(op), op.location:
        replace(op, emit.op(name, list(op.operands), op.results.types, attributes_of(op)).results)


def _place_stand_ins(script: ir.OpView) -> bool:
    ours = [
        op for op in find(script, _UPSTREAM_OP) if op.attributes["pass_name"].value in REGISTERED
    ]
    for op in ours:
        _load_stand_in()
        _rename(op, _STAND_IN)
    return bool(ours)


@contextlib.contextmanager
def _interpreting(script: ir.OpView, apply: Apply) -> Iterator[None]:
    has_stand_ins = _place_stand_ins(script)
    raised: list[Exception] = []
    _interpreters.append((apply, raised))
    try:
        yield
    except ir.MLIRError:
        if not raised:
            raise
        raise raised[0] from None
    finally:
        _interpreters.pop()
        for op in find(script, _STAND_IN) if has_stand_ins else ():
            _rename(op, _UPSTREAM_OP)


def _library_with_stand_ins(path: Path, copy: Path) -> Path:
    if not path.is_file():
        return path
    library = ir.Module.parseFile(str(path))
    if not _place_stand_ins(library.operation.opview):
        return path
    copy.write_bytes(library.operation.get_asm(binary=True, enable_debug_info=True))
    return copy


@contextlib.contextmanager
def with_our_passes(element: Element, op: ir.OpView, apply: Apply) -> Iterator[str]:
    """Surrounds the run of an upstream pass on `op`, and gives the text to run it by."""
    if element.name == "transform-interpreter":
        with _interpreting(op, apply):
            yield element.text
    elif element.name == "transform-preload-library" and element.options:
        given = map(Path, element.option_values()["transform-library-paths"].split(","))
        paths = [file for p in given for file in (sorted(p.glob("*.mlir")) if p.is_dir() else [p])]
        with tempfile.TemporaryDirectory() as folder:
            used = [
                _library_with_stand_ins(p, Path(folder, f"{n}.mlir")) for n, p in enumerate(paths)
            ]
            listed = ",".join(f'"{path}"' for path in used)
            yield f"{element.name}{{transform-library-paths={listed}}}"
    else:
        yield element.text
