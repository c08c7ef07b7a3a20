"""Configuration for lit: `lit test` runs every .mlir and .test file as a shell test.

`--param filecheck=PROGRAM` checks with another FileCheck, such as LLVM's.
`--param output=FOLDER` puts the tests' files there.
"""

import importlib.metadata
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import lit.formats

config, lit_config = globals()["config"], globals()["lit_config"]
tests = Path(__file__).resolve().parent

config.name = "tirx-mlir"
# lit's own shell, which has `not`, `env`, `diff` and `rm` built in and fails a broken pipe.
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python", "stored", "support"]
config.test_source_root = str(tests)
config.test_exec_root = lit_config.params.get("output", str(tests.parent / "build" / "lit"))

config.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
config.environment["PYTHONUTF8"] = "1"
config.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
config.substitutions += [
    (r"\bFileCheck\b", shlex.quote(lit_config.params.get("filecheck", "filecheck"))),
    ("%python", shlex.quote(sys.executable)),
]

if shutil.which("mlir-opt-22") and shutil.which("mlir-runner-22"):
    config.available_features.add("stock-mlir")
    config.substitutions += [("%mlir-opt", "mlir-opt-22"), ("%mlir-runner", "mlir-runner-22")]

if list(importlib.metadata.distributions(name="nvidia-cuda-nvcc")):
    config.available_features.add("cuda-extra")
