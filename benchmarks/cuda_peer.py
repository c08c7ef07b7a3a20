"""TVM's way from a program to CUDA machine code, with nvcc, for the CUDA benchmarks."""

import argparse
import importlib
import os
from pathlib import Path

import harness
from harness import IS_STIR, peer


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    cases = harness.FOLDER / ("stir_gpu" if IS_STIR else "gpu_cases")
    parser.add_argument("--cases", type=Path, default=cases)
    parser.add_argument("--only", default="", help="the cases whose names hold this text")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument(
        "--exact-math", action="store_true", help="drop TVM's default of --use_fast_math"
    )
    return parser


def case_paths(options):
    return sorted(path for path in options.cases.glob("*.py") if options.only in path.stem)


def target_of(options):
    return peer.target.Target({"kind": "cuda", "arch": options.arch})


def build(program, options):
    """TVM's host module. Its one import holds the kernels as CUDA source."""
    target = target_of(options)
    return peer.tirx.build(program, target) if IS_STIR else peer.tirx.compile(program, target).mod


def cubin(source, options):
    """With TVM's own flags. NVRTC, its default compiler, takes as long as nvcc."""
    if IS_STIR:
        os.environ["TVM_CUDA_NVCC_NO_FAST_MATH"] = "1" * options.exact_math
        nvcc = importlib.import_module("tvm.support.nvcc")
        with target_of(options):
            return bytes(nvcc.compile_cuda(source, "cubin", compiler="nvcc"))
    config = {"compiler": "nvcc", "arch": options.arch, "target_format": "cubin"}
    if options.exact_math:
        config["nvcc"] = []
    compiler = importlib.import_module("tvm_tirx.backend.cuda.compiler")
    return compiler.compile_source(source, {"cuda": config}).binary


def compile_to_cubin(program, options):
    return cubin(build(program, options).imports[0].inspect_source(), options)


def export(module, path):
    exportable = module if IS_STIR else peer.codegen.executable.Executable(module)
    exportable.export_library(str(path))
