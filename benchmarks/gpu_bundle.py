"""Build a bundle that checks each GPU case on a real GPU, and times it beside TVM's CUDA.

Building needs nvcc on the PATH and pip, and no GPU. To run it, unpack it on a Linux machine with a
driver for CUDA 13, PyTorch and numpy, and run `python gpu-bundle/run.py`.
"""

import argparse
import hashlib
import importlib.metadata
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import cuda_peer
import harness
import tirx_mlir

MAX_BYTES = 50_000_000
PYTHON_VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
PEER_LIBRARIES = ("libtvm_runtime.so", "libtvm_runtime_cuda.so")
CUDA_RUNTIME = ("nvidia-cuda-runtime", "nvidia/cu13/lib/libcudart.so.13")


def add_ours(path, folder, arch):
    folder.mkdir(parents=True)
    shutil.copy(path, folder / "case.py")
    tirx_mlir.compile(harness.load_case(path).program, f"cuda:{arch}").export(folder / "ours.so")


def add_tvm(path, folder, options):
    """TVM exports CUDA source and compiles it on loading. The runner answers with these cubins."""
    module = cuda_peer.build(harness.load_case(path).program, options)
    for kernels in module.imports:
        source = kernels.inspect_source()
        name = hashlib.sha256(source.encode()).hexdigest()
        (folder / f"{name}.cubin").write_bytes(cuda_peer.cubin(source, options))
    cuda_peer.export(module, folder / "tvm.so")


def add_runtimes(part):
    (part / "lib").mkdir()
    for name in PEER_LIBRARIES:
        shutil.copy(Path(harness.peer.__file__).with_name("lib") / name, part / "lib")
    distribution, file = CUDA_RUNTIME
    shutil.copy(importlib.metadata.distribution(distribution).locate_file(file), part / "lib")
    wanted = f"apache-tvm-ffi=={importlib.metadata.version('apache-tvm-ffi')}"
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", wanted]
    for version in PYTHON_VERSIONS:
        flags = ["--only-binary=:all:", f"--python-version={version}", f"--dest={part}/wheels"]
        subprocess.run([*download, *flags], check=True)


def add_part(bundle, options):
    """The cases of this environment's TVM, with its runtime. Each TVM needs its own TVM-FFI."""
    part, paths = bundle / harness.peer.__name__, cuda_peer.case_paths(options)
    for path in paths:
        add_ours(path, folder := part / "cases" / path.stem, options.arch)
        try:
            add_tvm(path, folder, options)
        except RuntimeError as error:
            print(f"{path.stem}: only ours, since TVM failed: {str(error).splitlines()[0]}")
    if paths:
        add_runtimes(part)


def main():
    parser = cuda_peer.parser(__doc__)
    parser.add_argument("-o", dest="output", type=Path, default=Path("build/gpu-bundle.tar.gz"))
    parser.add_argument("--also", metavar="PYTHON", help="add the cases of this Python's TVM")
    parser.add_argument("--into", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.into:
        return add_part(options.into, options)
    with tempfile.TemporaryDirectory() as temporary:
        add_part(bundle := Path(temporary, "gpu-bundle"), options)
        if options.also and options.cases == parser.get_default("cases"):
            flags = [f"--into={bundle}", f"--arch={options.arch}", f"--only={options.only}"]
            flags += ["--exact-math"] * options.exact_math
            subprocess.run([options.also, __file__, *flags], check=True)
        if not (paths := list(bundle.glob("*/cases/*"))):
            parser.error("no cases found")
        shutil.copy(harness.FOLDER / "gpu_bundle_run.py", bundle / "run.py")
        math = "exact" if options.exact_math else "its default, fast"
        (bundle / "title.txt").write_text(f"Built for {options.arch}; TVM with {math} math")
        options.output.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(options.output, "w:gz") as archive:
            archive.add(bundle, bundle.name)
    size = options.output.stat().st_size
    print(f"{options.output}: {len(paths)} cases, {size / 1e6:.1f} MB")
    sys.exit(size > MAX_BYTES and "the bundle is over 50 MB")


if __name__ == "__main__":
    main()
