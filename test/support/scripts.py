"""Programs whose TVM script a test writes as text, and the core IR of a program."""

import importlib.util
import pathlib
import sys
import tempfile

import tirx_mlir
from tirx_lowering.pass_manager import run_pipeline

_IMPORTS = "from tvm_tirx.script import ir as I, tirx as T\n"


def define(source, name="main"):
    """What TVM-script source binds to `name`. TVM's parser reads its text from a file."""
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "written.py")
        path.write_text(_IMPORTS + source)
        spec = importlib.util.spec_from_file_location("written", path)
        module = sys.modules["written"] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        finally:
            del sys.modules["written"]
    return getattr(module, name)


def core_text(program):
    module = tirx_mlir.from_tvm(program)
    run_pipeline(module.operation.opview, "tirx-to-core")
    return str(module)
