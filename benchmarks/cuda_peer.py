"""TVM's way from a program to CUDA machine code, with nvcc, for the CUDA benchmarks."""

import argparse
from pathlib import Path

import tvm_tirx
from tvm_tirx.backend.cuda.compiler import compile_source

import harness


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cases", type=Path, default=harness.FOLDER / "gpu_cases")
    parser.add_argument("--only", default="", help="the cases whose names hold this text")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument(
        "--exact-math", action="store_true", help="drop TVM's default of --use_fast_math"
    )
    return parser


def case_paths(options):
    return sorted(path for path in options.cases.glob("*.py") if options.only in path.stem)


def build(program, options):
    """TVM's host module. Its one import holds the kernels as CUDA source."""
    target = tvm_tirx.target.Target({"kind": "cuda", "arch": options.arch})
    return tvm_tirx.tirx.compile(program, target).mod


def cubin(source, options):
    """With TVM's own flags. NVRTC, its default compiler, takes as long as nvcc."""
    config = {"compiler": "nvcc", "arch": options.arch, "target_format": "cubin"}
    if options.exact_math:
        config["nvcc"] = []
    return compile_source(source, {"cuda": config}).binary


def compile_to_cubin(program, options):
    return cubin(build(program, options).imports[0].inspect_source(), options)


def export(module, path):
    tvm_tirx.codegen.executable.Executable(module).export_library(str(path))
