"""One core's arithmetic and memory limits, and how near large products come to them."""

import ctypes
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import harness
from tirx_lowering.codegen import targets
from tirx_mlir.trial.timing import measure

STEPS = 1_000_000
BLAS_SIDE = 1536
WORKING_SETS = {"512 KiB": 1 << 19, "8 MiB": 1 << 23, "256 MiB": 1 << 28}
PEAK, BLAS = "multiply-adds in registers", f"OpenBLAS, {BLAS_SIDE} x {BLAS_SIDE}"


class Probes:
    """peak.c, built by the C compiler so that the limits owe nothing to tirx-mlir."""

    def __init__(self, target_name, seconds):
        target = targets.resolve(target_name)
        self.seconds = seconds
        self.lanes = target.vector_bits // 32
        self.chains = target.vector_registers * 3 // 4
        cpu = target_name.partition(":")[2] or "native"
        command = [
            *shlex.split(os.environ.get("CC", "cc")),
            *("-O2", "-shared", "-fPIC", "-ffp-contract=fast"),
            f"-march={cpu}" if target.is_x86 else f"-mcpu={cpu}",
            *(f"-DVECTOR_BYTES={4 * self.lanes}", f"-DCHAINS={self.chains}"),
        ]
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "peak.so")
            subprocess.run([*command, harness.FOLDER / "peak.c", "-o", library], check=True)
            self.library = ctypes.CDLL(library)

    def _time(self, probe, values, count):
        arguments = ctypes.c_void_p(values.ctypes.data), ctypes.c_long(count)
        return measure(lambda: probe(*arguments), self.seconds).best

    def flop_rate(self):
        values = harness.aligned(np.full((self.chains + 2, self.lanes), 0.5, np.float32))
        taken = self._time(self.library.multiply_add, values, STEPS)
        return 2 * self.lanes * self.chains * STEPS / taken

    def byte_rates(self, size):
        """For reading `size` bytes, and for copying one half of them to the other."""
        values = harness.aligned(np.ones(size // 4, np.float32))
        source, copy = np.split(values, 2)
        read = self._time(self.library.read_all, values, values.size // self.lanes)
        return size / read, size / measure(lambda: np.copyto(copy, source), self.seconds).best


def _time_blas(seconds):
    a, b, c = np.random.default_rng(0).standard_normal((3, BLAS_SIDE, BLAS_SIDE), np.float32)
    return measure(lambda: np.matmul(a, b, out=c), seconds).best


def report(options):
    probes = Probes(options.target, options.rounds * options.seconds)
    harness.print_heading("One core's bandwidth, GB/s", "working set", "read", "copy")
    for label, size in WORKING_SETS.items():
        harness.print_row(label, *(f"{rate / 1e9:.1f}" for rate in probes.byte_rates(size)))

    blas = harness.best_of(options.rounds, 1, _time_blas, options.seconds)
    rates = {PEAK: probes.flop_rate(), BLAS: 2 * BLAS_SIDE**3 / blas}
    for path in harness.case_paths("large", options.only):
        job = harness.time_compiled, path, options.seconds, options.target
        rates[path.stem] = harness.load_case(path).FLOPS / harness.best_of(options.rounds, 1, *job)
    title = "Large float32 products on 1 thread"
    harness.print_heading(title, "kernel", "GFLOP/s", "of OpenBLAS", "of the peak")
    for label, rate in rates.items():
        shares = (f"{rate / rates[reference]:.0%}" for reference in (BLAS, PEAK))
        harness.print_row(label, f"{rate / 1e9:.0f}", *shares)
    if options.plots:
        import plots

        plots.draw_rates(rates, (PEAK, BLAS), options.plots / "peak.svg")
