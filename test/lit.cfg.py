"""Configuration for lit: `lit test` runs every .mlir and .test file as a shell test."""

import os
import shlex
import sys
import sysconfig
from pathlib import Path

import lit.formats

config = globals()["config"]
tests = Path(__file__).resolve().parent

config.name = "tirx-mlir"
# lit's own shell, which has `not`, `env`, `diff` and `rm` built in and fails a broken pipe.
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python", "support"]
config.test_source_root = str(tests)
config.test_exec_root = str(tests.parent / "build" / "lit")

config.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
config.environment["PYTHONUTF8"] = "1"
config.substitutions += [
    (r"\bFileCheck\b", "filecheck"),
    ("%python", shlex.quote(sys.executable)),
]
