"""`--verify-roundtrip` fails on a module that does not read back as it was."""

import pytest

import tirx_mlir
from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_mlir.transforming import verify_roundtrip


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (b"fastmath<nothing>", "failed to parse textual content back"),
        (b"fastmath<ninf,nnan>", "textual roundTrip testing roundtripped module differs"),
    ],
)
def test_a_module_that_reads_back_otherwise_is_refused(text, problem):
    module = tirx_mlir.parse("\nmodule {}", "in.mlir")
    verify_roundtrip(module)
    with in_context():
        # An opaque attribute prints its text as it is, which the dialect then parses.
        module.operation.attributes["my.flag"] = ir.OpaqueAttr.get("arith", text, ir.NoneType.get())
    with pytest.raises(tirx_mlir.CompileError, match=f"in.mlir:2:1: error: {problem}"):
        verify_roundtrip(module)
