"""Check each case of this bundle on the GPU, and time it beside TVM's CUDA for the same kernel.

It needs a driver for CUDA 13, PyTorch and numpy. A speedup is TVM's time over ours. The exit status
is 1 if one of our results is wrong, and does not depend on the times.
"""

import argparse
import ctypes
import hashlib
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import time
import traceback
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np

BUNDLE = Path(__file__).resolve().parent
CALLS, ROUNDS, PATIENCE_SECONDS = 50, 20, 300
PEER_LIBRARIES = ("libcudart.so.13", "libtvm_runtime.so", "libtvm_runtime_cuda.so")


class Gpu:
    """All that the runner asks of PyTorch."""

    def __init__(self):
        import torch

        self._torch, self._cuda = torch, torch.cuda
        self.name = torch.cuda.get_device_name()

    def upload(self, array):
        raw = self._torch.from_numpy(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        return raw.cuda().view(getattr(self._torch, array.dtype.name)).reshape(array.shape)

    def download(self, tensor, dtype):
        raw = tensor.reshape(-1).view(self._torch.uint8).cpu().numpy()
        return raw.view(dtype).reshape(tuple(tensor.shape))

    def wait(self):
        self._cuda.synchronize()

    def on_other_stream(self, action):
        self.wait()
        with self._cuda.stream(self._cuda.Stream()):
            action()
        self.wait()

    def capture(self, action):
        """A function that replays what `action` launches. A launch on any other stream is lost."""
        graph = self._cuda.CUDAGraph()
        with self._cuda.graph(graph):
            action()
        return graph.replay

    def seconds(self, action):
        start, end = (self._cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        action()
        end.record()
        self.wait()
        return start.elapsed_time(end) / 1e3


def load_case(path):
    """The case's numpy half. Its program is compiled already, so a mock stands in for TVM."""
    imported = re.findall(r"^\s*(?:from|import) (tvm(?:_tirx)?\b[\w.]*)", path.read_text(), re.M)
    names = {name.rsplit(".", up)[0] for name in imported for up in range(name.count(".") + 1)}
    spec = importlib.util.spec_from_file_location("case", path)
    case = importlib.util.module_from_spec(spec)
    real = {name: sys.modules.get(name) for name in names}
    sys.modules.update({name: mock.MagicMock() for name in names})
    try:
        spec.loader.exec_module(case)
    finally:
        for name, module in real.items():
            sys.modules.pop(name) if module is None else sys.modules.update({name: module})
    return case


def compare(actual, reference, tolerance, what):
    if tolerance:
        actual, reference = actual.astype(np.float64), reference.astype(np.float64)
        finite = np.isfinite(reference)
        error = np.linalg.norm(actual[finite] - reference[finite])
        if not error <= tolerance * np.linalg.norm(reference[finite]):
            raise AssertionError(f"{what}: off by {error:.3g} in the 2-norm")
        actual, reference = actual[~finite], reference[~finite]
    np.testing.assert_array_equal(actual, reference, what)


def check(gpu, case, function):
    """Call directly, on another stream and through a graph. Gives arguments to time it with."""
    arguments = case.arguments(np.random.default_rng(0))
    references = {at: np.array(value) for at, value in case.expected(*arguments).items()}
    ways = {
        "called": lambda call: call(),
        "on a stream": gpu.on_other_stream,
        "in a graph": lambda call: gpu.capture(call)(),
    }
    for way, run in ways.items():
        passed = [gpu.upload(a) if isinstance(a, np.ndarray) else a for a in arguments]
        run(lambda: function(*passed))
        gpu.wait()
        for at, reference in references.items():
            actual = gpu.download(passed[at], arguments[at].dtype)
            compare(actual, reference, getattr(case, "TOLERANCE", 0), f"argument {at}, {way}")
    return passed


def time_calls(gpu, checked):
    """For each function, seconds for a call in a graph and from Python. They take turns."""

    def repeated(function, arguments):
        return lambda: [function(*arguments) for _ in range(CALLS)]

    eager = [repeated(*each) for each in checked]
    graphs, rounds = [gpu.capture(calls) for calls in eager], []
    for _ in range(ROUNDS):
        rounds.append([])
        for graph, calls in zip(graphs, eager, strict=True):
            replayed, start = gpu.seconds(graph), time.perf_counter()
            calls()
            gpu.wait()
            rounds[-1].append([replayed, time.perf_counter() - start])
    return (np.min(rounds, axis=0) / CALLS).tolist()


def load_tvm(folder):
    import tvm_ffi

    for name in PEER_LIBRARIES:
        ctypes.CDLL(str(folder.parents[1] / "lib" / name), ctypes.RTLD_GLOBAL)

    def prebuilt(source, *configuration):
        """Of the two TVMs, the one that passes a configuration wants the format back."""
        name = hashlib.sha256(str(source).encode()).hexdigest()
        cubin = bytearray((folder / f"{name}.cubin").read_bytes())
        return [cubin, "cubin"] if configuration else cubin

    tvm_ffi.register_global_func("tvm_callback_cuda_compile", prebuilt, override=True)
    return tvm_ffi.load_module(str(folder / "tvm.so"))


def run_case(gpu, folder, report):
    """Report each fact as soon as it is known, since what follows may end the process."""
    import tvm_ffi

    case, ours = load_case(folder / "case.py"), tvm_ffi.load_module(str(folder / "ours.so"))
    checked = [(ours["main"], check(gpu, case, ours["main"]))]
    report(gpu=gpu.name, ours="right")
    try:
        theirs = load_tvm(folder)
        checked.append((theirs["main"], check(gpu, case, theirs["main"])))
        report(tvm="right")
    except Exception:
        traceback.print_exc()
    report(seconds=time_calls(gpu, checked))


def unpack_tvm_ffi(part):
    """TVM's runtime needs the release that it was built with, whichever is installed."""
    tag = f"cp3{sys.version_info.minor}"
    if (path := next((part / "wheels").glob(f"*-{tag}-*.whl"), None)) is None:
        sys.exit("the bundle has no wheel of apache-tvm-ffi for this version of Python")
    if not (part / "site" / tag).exists():
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(part / "site" / tag)
    sys.path.insert(0, str(part / "site" / tag))
    # For an older PyTorch it would otherwise try to compile an add-on.
    os.environ.setdefault("TVM_FFI_DISABLE_TORCH_C_DLPACK", "1")


def facts_of(name):
    """A case has its own process, because a fault in a kernel ruins the CUDA context."""
    command, facts = [sys.executable, sys.argv[0], "--case", name], {}
    try:
        printed = subprocess.run(command, stdout=subprocess.PIPE, timeout=PATIENCE_SECONDS).stdout
    except subprocess.TimeoutExpired as hung:
        printed = hung.stdout or b""
    for line in printed.decode(errors="replace").splitlines():
        facts |= json.loads(line.removeprefix("fact ")) if line.startswith("fact ") else {}
    return facts


def print_table(results):
    print(f"\n{(BUNDLE / 'title.txt').read_text()}.")
    print(f"Run on {next((f['gpu'] for f in results.values() if 'gpu' in f), 'nothing')}.\n")
    print(
        "| kernel | ours | TVM | us in a graph | TVM | speedup | us from Python | TVM | speedup |"
    )
    print("| --- | --- | --- |" + " ---: |" * 6)
    speedups = []
    for name, facts in results.items():
        cells = [name, facts.get("ours", "FAILED"), facts.get("tvm", "no result")]
        if len(seconds := facts.get("seconds", [])) == 2:
            speedups.append([theirs / ours for ours, theirs in zip(*seconds, strict=True)])
            for ours, theirs in zip(*seconds, strict=True):
                cells += [f"{ours * 1e6:.2f}", f"{theirs * 1e6:.2f}", f"{theirs / ours:.2f}x"]
        elif seconds:
            cells += [cell for ours in seconds[0] for cell in (f"{ours * 1e6:.2f}", "", "")]
        print(f"| {' | '.join(cells)} |")
    for label, summary in {"geometric mean": statistics.geometric_mean, "worst": min}.items():
        if speedups:
            graph, python = (summary(each) for each in zip(*speedups, strict=True))
            print(f"| **{label}** | | | | | **{graph:.2f}x** | | | **{python:.2f}x** |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", help="run this one in this process, and print raw facts")
    options = parser.parse_args()
    folders = {path.name: path for path in sorted(BUNDLE.glob("*/cases/*"))}
    if options.case:
        unpack_tvm_ffi((folder := folders[options.case]).parents[1])
        run_case(Gpu(), folder, lambda **facts: print("fact", json.dumps(facts), flush=True))
        return
    import torch

    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA GPU")
    results = {name: facts_of(name) for name in folders}
    print_table(results)
    sys.exit(any("ours" not in facts for facts in results.values()))


if __name__ == "__main__":
    main()
