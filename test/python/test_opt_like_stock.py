"""`tirx-opt` prints what stock `mlir-opt` prints, and exits as it does."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

STOCK = shutil.which("mlir-opt-22")
OURS = Path(sysconfig.get_path("scripts"), "tirx-opt")

SOURCE = """\
func.func @fine(%x: i32) -> i32 {
  %first = arith.addi %x, %x : i32
  %second = arith.addi %x, %x : i32
  return %second : i32
}
// -----
func.func @invalid() -> i32 {
  // expected-error @below {{has 0 operands}}
  return
}
// -----
// expected-remark {{never comes}}
func.func @unparsable() {
\t%x = arith.constant 0 : i32
\t%x = arith.constant 1 : i32
}
// -----
func.func @wrong_severity() -> i32 {
  return // expected-warning {{has 0 operands}}
}
"""


@pytest.mark.skipif(STOCK is None, reason="needs mlir-22-tools")
@pytest.mark.parametrize(
    "flags",
    [
        "-split-input-file -cse",
        "--split-input-file --verify-diagnostics --pass-pipeline=builtin.module(func.func(cse))",
        "--split-input-file --verify-diagnostics=only-expected --output-split-marker=//next",
        "--split-input-file --mlir-print-debuginfo --mlir-print-local-scope",
    ],
)
def test_output_diagnostics_and_status_agree(flags):
    # Stock 22 complains of unmet expectations even when it is not asked to check them.
    source = SOURCE if "verify" in flags else SOURCE.replace("expected-", "")

    def outcome(*command):
        done = subprocess.run(
            [*command, *flags.split()], input=source, capture_output=True, text=True
        )
        return done.stdout, done.stderr, done.returncode

    assert outcome(OURS) == outcome(STOCK, "--mlir-print-op-on-diagnostic=false")
