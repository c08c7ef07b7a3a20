"""Time tirx-mlir, and print the tables of docs/performance.md. A speedup is their time over ours.

kernels   run and compile time beside TVM, from Python and from an exported library
rivals    the plain kernels beside Numba and numpy
peak      the machine's limits, and large products beside OpenBLAS
scaling   compute-bound kernels on two threads and on one
calls     the cost of a call
startup   the cost of a new process

With apache-tvm installed in place of apache-tvm-tirx, there is only `kernels`.
"""

import os
import sys
from pathlib import Path

os.environ |= {"TIRX_CACHE": "0", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np

import harness
import kernel_times
import overheads
import peak
import rivals
from tirx_lowering.codegen import targets

SECTIONS = {"kernels": kernel_times.report_kernels}
if not harness.IS_STIR:
    SECTIONS |= {
        "rivals": rivals.report,
        "peak": peak.report,
        "scaling": kernel_times.report_scaling,
        "calls": overheads.report_calls,
        "startup": overheads.report_startup,
    }


def parse_options():
    parser = harness.timing_parser(__doc__)
    parser.add_argument("sections", nargs="*", help="default: all")
    parser.add_argument(
        "--folders", nargs="+", choices=harness.KINDS, default=harness.KINDS, help="for `kernels`"
    )
    parser.add_argument("--target", default="cpu", help="for both compilers, as in cpu:haswell")
    parser.add_argument("--plots", type=Path, help="a folder for the plots of `rivals` and `peak`")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"the sections here are {', '.join(SECTIONS)}, not {', '.join(unknown)}")
    try:
        target = targets.resolve(options.target)
        target.check_runs_here()
    except (targets.TargetError, RuntimeError) as error:
        parser.error(str(error))
    if target.gpu:
        parser.error("--target must be a CPU")
    options.target = target.name
    if options.plots and not options.plots.is_dir():
        parser.error(f"{options.plots} is not a folder")
    if options.plots and not harness.is_installed("matplotlib", "plots"):
        options.plots = None
    return options


def main():
    options = parse_options()
    print(
        f"CPU {targets.host().machine.cpu}, {os.cpu_count()} cores, target `{options.target}`; "
        f"Python {sys.version.split()[0]}, numpy {np.__version__}, TVM {harness.peer.__version__}."
    )
    for name in options.sections or SECTIONS:
        SECTIONS[name](options)


if __name__ == "__main__":
    main()
