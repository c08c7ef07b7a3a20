"""tirx-opt: run passes and pipelines on MLIR text."""

import sys

import tirx_mlir
from tirx_lowering.pass_manager import run_pipeline


def main() -> None:
    module = tirx_mlir.load(sys.argv[1])
    run_pipeline(module.operation.opview, ",".join(flag.lstrip("-") for flag in sys.argv[2:]))
    print(module)
