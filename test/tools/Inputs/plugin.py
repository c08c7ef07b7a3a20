"""Passes that the tests of the tools load."""

import os
import signal

from tirx_dialect.traversal import find
from tirx_mlir import CompileError, passes


@passes.register_pass("test-label", nestable=True)
def label(root, *, text="none", times=1):
    """Put a label on the op that the pass runs on."""
    passes.op_attributes(root)["test.label"] = text * times


@passes.register_pass("test-complain", nestable=True)
def complain(root):
    """Warn about each addition, and remark on each return."""
    for op in find(root, "arith.addi"):
        passes.emit_warning(op.location, "an addition")
    for op in find(root, "func.return"):
        passes.emit_remark(op.location, "a return")


@passes.register_pass("test-fail", nestable=True)
def fail(root, *, by="error"):
    """Fail with an error, an exception or a signal."""
    if by == "signal":
        os.kill(os.getpid(), signal.SIGKILL)
    raise CompileError.at(root.location, "refused") if by == "error" else KeyError("a bug")
