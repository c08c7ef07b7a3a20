"""Running passes, and adding passes, patterns and ops of one's own."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from tirx_dialect.bindings import ext, ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import mlir_errors_as_compile_errors
from tirx_dialect.ops.regions import Attributes, Operands
from tirx_dialect.region_registry import (
    BodyParameter,
    build_region,
    check_region,
    register_region_op,
)
from tirx_dialect.tirx import InvalidOpError, report_invalid
from tirx_lowering.instruments import PrintIR, Timing
from tirx_lowering.pass_context import Instrument, PassContext
from tirx_lowering.pass_manager import run_pipeline
from tirx_lowering.registry import (
    ON_REQUEST,
    PipelineError,
    as_names,
    register_pass,
    register_pipeline,
)
from tirx_lowering.reporting import emit_remark, emit_warning
from tirx_lowering.transforms.patterns import operation_of, register_pattern, rewrite_ops
from tirx_mlir.attributes import function_attributes, op_attributes
from tirx_mlir.sources import run_python

__all__ = [
    "ON_REQUEST",
    "BodyParameter",
    "Dialect",
    "Instrument",
    "InvalidOpError",
    "PassContext",
    "PipelineError",
    "PrintIR",
    "RegionOp",
    "Timing",
    "build_region",
    "emit_remark",
    "emit_warning",
    "ext",
    "function_attributes",
    "ir",
    "load_dialect",
    "load_plugin",
    "op_attributes",
    "register_pass",
    "register_pattern",
    "register_pipeline",
    "rewrite_ops",
    "run_passes",
]

Dialect = ext.Dialect
Root = TypeVar("Root")


def run_passes(root: Root, passes: str | Sequence[str]) -> Root:
    """Run a pipeline string, or a list of passes, on a module or a function in place; return it."""
    op = operation_of(root)
    with in_context(), mlir_errors_as_compile_errors():
        op.operation.verify()
    run_pipeline(op, ",".join(as_names(passes)))
    return root


class RegionOp(ext.Operation):  # type: ignore[misc]
    """The base of a region op of another dialect: `class X(RegionOp, dialect=D, name="x")`.

    Its one region ends with a `tirx.yield` of its results.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "name" in keywords:
            register_region_op(cls.OPERATION_NAME, cls.body_parameters)

    @staticmethod
    def body_parameters(operands: Operands, attributes: Attributes) -> list[BodyParameter]:
        """The hook: new parameters for the body. It raises `InvalidOpError` to refuse the op."""
        return []

    def verify_region_invariants(self) -> bool:
        return report_invalid(self, lambda: check_region(self))


@functools.cache
def load_dialect(dialect: Any) -> None:
    """Make a `Dialect` known to the parser and the compiler. Call it after defining its ops."""
    with in_context():
        dialect.load()


_loaded_plugins: set[Path] = set()


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file for what it registers, unless this function already has."""
    if (resolved := Path(path).resolve(strict=True)) not in _loaded_plugins:
        run_python(Path(path))
        _loaded_plugins.add(resolved)
