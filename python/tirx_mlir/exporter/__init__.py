"""Sending tirx IR back to TVM. The modules below this one import `tvm_tirx`."""

import importlib.util
import re
import sys
from typing import Any

from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_mlir.sources import private_copy


def to_tvm(module: object) -> Any:
    """A module of tirx IR, or anything else that `compile` takes, as a `tvm_tirx.IRModule`.

    Raises `CompileError` at an op that TIRx has no counterpart for.
    """
    if importlib.util.find_spec("tvm_tirx") is None:
        raise CompileError.at(None, "exporting to TVM needs apache-tvm-tirx installed")
    if "tvm" in sys.modules:
        raise CompileError.at(None, "exporting needs 'tvm_tirx', which cannot run beside 'tvm'")
    from tirx_mlir.exporter.program import export_program

    root = private_copy(module)
    with in_context():
        return export_program(root)


def to_tvm_script(module: object) -> str:
    """The exported module as a Python file, which binds it to `Module`."""
    # TVM prints the imports that its script needs as comments.
    return re.sub(r"(?m)^# (?=from |import )", "", to_tvm(module).script()) + "\n"


def to_tvm_json(module: object) -> str:
    """The exported module as TVM saves it, for `tvm_tirx.ir.load_json`."""
    program = to_tvm(module)
    from tvm_tirx.ir import save_json

    return str(save_json(program))
