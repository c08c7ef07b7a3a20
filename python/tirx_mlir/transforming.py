"""Turning an input file into output part by part, as `mlir-opt` and `mlir-translate` do."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_lowering.reporting import listening
from tirx_mlir.diagnostics import Diagnostic, read_diagnostics
from tirx_mlir.expectations import mismatches
from tirx_mlir.parsing import parse

SPLIT_MARKER = "// -----"


@dataclass(frozen=True)
class Format:
    """How a module is written out."""

    locations: bool = False
    generic: bool = False
    bytecode: bool = False
    further: Mapping[str, object] = field(default_factory=dict)
    """Other keywords of the bindings' `Operation.print`."""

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
                **self.further,
            )
        return stream.getvalue().rstrip(b"\n") + b"\n"


def verify_roundtrip(module: ir.Module) -> None:
    """Raise unless the module reads back the same from its text and from its bytecode."""
    exact = Format(locations=True, generic=True)

    def content(of: ir.Module) -> bytes:
        # A resource that is read into the same context again gets a number after its name.
        return re.sub(
            rb'(dense_resource<\S+?|\n +\S+?(?=\S*: "0x))(_\d+)+\b', rb"\1", exact.write(of)
        )

    for kind, form in (("textual", exact), ("bytecode", Format(bytecode=True))):
        try:
            is_same = content(parse(form.write(module))) == content(module)
        except CompileError as error:
            problem = f"failed to parse {kind} content back, cannot verify round-trip:\n{error}"
            raise CompileError.at(module.operation.location, problem) from None
        if not is_same:
            problem = f"{kind} roundTrip testing roundtripped module differs from reference"
            raise CompileError.at(module.operation.location, problem)


def _chunks(source: bytes, marker: str | None) -> Iterator[bytes]:
    """The parts between the markers, each padded so that it keeps its line numbers."""
    if marker is None:
        yield source
        return
    lines_before = 0
    for chunk in re.split(rb"(?m)^[ \t]*" + re.escape(marker.encode()) + rb"[ \t\r]*$", source):
        yield b"\n" * lines_before + chunk
        lines_before += chunk.count(b"\n")


def _attempt(
    action: Callable[[bytes], bytes], chunk: bytes, name: str, report: Callable[[Diagnostic], None]
) -> bytes | None:
    def hear(text: str) -> None:
        # The bindings call the text that they are parsing `-`.
        for diagnostic in read_diagnostics(re.sub("^-(?=:)", lambda _: name, text)):
            report(diagnostic)

    try:
        with listening(hear):
            return action(chunk)
    except CompileError as error:
        hear(str(error))
        return None


def transform(
    source: bytes,
    name: str,
    action: Callable[[bytes], bytes],
    report: Callable[[Diagnostic], None],
    *,
    marker: str | None = None,
    verify_diagnostics: str | None = None,
) -> tuple[list[bytes], bool]:
    """What `action` makes of each part, and whether all went well. An error stops only its part.

    `verify_diagnostics` is `all` or `only-expected`; then only mismatches are reported, or fail.
    """
    written, succeeded = [], True
    missing: list[Diagnostic] = []
    for chunk in _chunks(source, marker):
        heard: list[Diagnostic] = []
        result = _attempt(action, chunk, name, heard.append if verify_diagnostics else report)
        written.append(result or b"")
        if not verify_diagnostics:
            succeeded &= result is not None
            continue
        text, lenient = chunk.decode(errors="replace"), verify_diagnostics == "only-expected"
        unexpected, unmet = mismatches(text, name, heard, only_expected=lenient)
        succeeded &= not (unexpected or unmet)
        missing += unmet
        for problem in unexpected:
            report(problem)
    for problem in missing:
        report(problem)
    return written, succeeded
