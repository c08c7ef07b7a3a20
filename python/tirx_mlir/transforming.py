"""Running a pipeline on MLIR text, as `tirx-opt` does."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_lowering.pass_manager import Step
from tirx_mlir.expectations import mismatches
from tirx_mlir.sources import parse

SPLIT_MARKER = b"// -----"


@dataclass(frozen=True)
class Format:
    """How a module is written out."""

    locations: bool = False
    generic: bool = False
    bytecode: bool = False

    def write(self, module: ir.Module) -> bytes:
        stream = io.BytesIO()
        with in_context():
            if self.bytecode:
                module.operation.write_bytecode(stream)
                return stream.getvalue()
            module.operation.print(
                file=stream,
                binary=True,
                enable_debug_info=self.locations,
                print_generic_op_form=self.generic,
            )
        return stream.getvalue().rstrip(b"\n") + b"\n"


def _chunks(source: bytes) -> Iterator[bytes]:
    """The parts between the markers, each padded so that it keeps its line numbers."""
    lines_before = 0
    for chunk in re.split(rb"(?m)^[ \t]*" + SPLIT_MARKER + rb"[ \t\r]*$", source):
        yield b"\n" * lines_before + chunk
        lines_before += chunk.count(b"\n")


def transform(
    source: bytes,
    name: str,
    pipeline: Step,
    output: Format,
    *,
    split: bool = False,
    verify_diagnostics: bool = False,
) -> tuple[bytes, list[str]]:
    """The transformed module, and the errors. With `split`, a part's error stops only that part."""
    written, errors = [], []
    for chunk in _chunks(source) if split else [source]:
        try:
            module = parse(chunk, name)
            pipeline(module.operation.opview)
            result, diagnostics = output.write(module), ""
        except CompileError as error:
            result, diagnostics = b"", str(error)
        written.append(result)
        if verify_diagnostics:
            errors += mismatches(chunk.decode(errors="replace"), name, diagnostics)
        elif diagnostics:
            errors.append(diagnostics)
    return (SPLIT_MARKER + b"\n").join(written), errors
