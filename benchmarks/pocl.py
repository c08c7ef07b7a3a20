"""Time GPU kernels on the CPU beside PoCL. A speedup is PoCL's time over ours.

It needs PoCL 7 and pyopencl:

    micromamba create -p ~/pocl -c conda-forge "pocl-cpu>=7"
    pip install pyopencl
    OCL_ICD_VENDORS=~/pocl/etc/OpenCL/vendors python benchmarks/pocl.py --threads 1 2

A case in gpu_cases/ has its twin in opencl/, with the same algorithm and launch geometry. The twin
gets the case's integer constants as macros, and the case's `opencl_launches` gives each kernel's
name, grid, block and arguments. Warps are 32-wide sub-groups, and short loops are unrolled where
that helps PoCL. OpenCL cannot express `mma.sync`, so that case has no twin.

Both results are checked against numpy. Our time is a whole call from Python. PoCL's is only the
time inside its kernels, by its own profiling events, on buffers that share the arrays' memory.
It is the best over PoCL's two work-group methods and, on one thread, its two CPU drivers.
"""

import os
import statistics

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pyopencl as cl

import harness
from tirx_mlir.trial.timing import measure

CASES = harness.FOLDER / "gpu_cases"
TWINS = harness.FOLDER / "opencl"
WORK_GROUP_METHODS = ("loopvec", "cbs")


def pocl_platform():
    try:
        platforms = cl.get_platforms()
    except cl.LogicError:  # OpenCL's way to say that there are none.
        platforms = []
    for platform in platforms:
        if platform.name == "Portable Computing Language":
            return platform
    raise SystemExit("PoCL is not among the OpenCL platforms: see --help")


def pocl_version():
    return pocl_platform().version.split()[3]


class Twin:
    """A case's OpenCL kernels. A call binds them to its arguments, and `run` repeats that call."""

    def __init__(self, case, source, device):
        self.case = case
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(
            self.context, properties=cl.command_queue_properties.PROFILING_ENABLE
        )
        macros = "".join(
            f"#define {name} {value}\n"
            for name, value in vars(case).items()
            if name.isupper() and isinstance(value, int)
        )
        self.program = cl.Program(self.context, macros + source).build("-cl-std=CL3.0")
        self.buffers, self.launches, self.times = {}, [], []

    def __call__(self, *arguments):
        self.launches = []
        for name, grid, block, values in self.case.opencl_launches(*arguments):
            kernel = cl.Kernel(self.program, name)
            kernel.set_args(*map(self.shared, values))
            self.launches.append((kernel, np.multiply(grid, block).tolist(), block))
        self.run()

    def shared(self, value):
        """Nothing is ever copied back, so a right result also shows that PoCL worked in place."""
        if not isinstance(value, np.ndarray):
            return value
        buffer = cl.Buffer(self.context, cl.mem_flags.USE_HOST_PTR, hostbuf=value)
        return self.buffers.setdefault(id(value), buffer)

    def run(self):
        events = [cl.enqueue_nd_range_kernel(self.queue, *launch) for launch in self.launches]
        self.queue.finish()
        self.times.append(sum(event.profile.end - event.profile.start for event in events) / 1e9)


def time_pocl(path, seconds, threads, driver, method):
    os.environ |= {
        "POCL_DEVICES": driver,
        "POCL_WORK_GROUP_METHOD": method,
        "POCL_CPU_MAX_CU_COUNT": str(threads),
    }
    (device,) = pocl_platform().get_devices()
    if device.max_compute_units != threads:
        raise SystemExit(f"PoCL took {device.max_compute_units} threads, not {threads}")
    case = harness.load_case(path)
    twin = Twin(case, (TWINS / f"{path.stem}.cl").read_text(), device)
    harness.checked_arguments(case, twin)
    measure(twin.run, seconds)
    return min(twin.times)


def best_times(path, threads, options):
    """Ours and PoCL's, taking turns so that a busy moment does not fall on one of them alone."""
    drivers = ("pthread", "basic") if threads == 1 else ("pthread",)
    ours, theirs = [], []
    for _ in range(options.rounds):
        ours.append(harness.isolated(threads, harness.time_compiled, path, options.seconds))
        theirs += [
            harness.isolated(threads, time_pocl, path, options.seconds, threads, driver, method)
            for driver in drivers
            for method in WORK_GROUP_METHODS
        ]
    return min(ours), min(theirs)


def main():
    parser = harness.timing_parser(__doc__)
    options = parser.parse_args()
    paths = [CASES / f"{p.stem}.py" for p in sorted(TWINS.glob("*.cl")) if options.only in p.stem]
    if not paths:
        parser.error(f"no kernel's name contains {options.only!r}")
    # PoCL reads its settings once, so only the children may load it.
    rival = f"PoCL {harness.isolated(1, pocl_version)}"
    for threads in options.threads:
        title = f"GPU kernels on {threads} CPU thread{'s' * (threads > 1)}"
        harness.print_heading(title, "kernel", "tirx-mlir", rival, "speedup")
        speedups = []
        for path in paths:
            ours, theirs = best_times(path, threads, options)
            speedups.append(theirs / ours)
            harness.print_row(path.stem, *harness.compared(ours, theirs))
        mean = statistics.geometric_mean(speedups)
        harness.print_row("**geometric mean**", "", "", f"**{mean:.2f}x**")


if __name__ == "__main__":
    main()
