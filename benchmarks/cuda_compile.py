"""Time program-to-cubin beside TVM with nvcc. It needs nvcc on the PATH, and no GPU."""

import os
import statistics
import time

os.environ["TIRX_CACHE"] = "0"

import cuda_peer
import harness
import tirx_mlir


def compile_ours(program, options):
    """This also makes the host's object code, as `cuda_peer.build` does not until it is loaded."""
    return tirx_mlir.compile(program, f"cuda:{options.arch}").cubin


def seconds_for(compiler, path, options):
    """The first compilation in a process, and the best of those that follow."""
    program, times = harness.load_case(path).program, []
    for _ in range(1 + options.rounds):
        start = time.perf_counter()
        compiler(program, options)
        times.append(time.perf_counter() - start)
    return times[0], min(times[1:])


def main():
    parser = cuda_peer.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    columns = ("ms", "TVM", "speedup", "first in a process", "TVM", "speedup")
    harness.print_heading(f"From program to a cubin for {options.arch}", "kernel", *columns)
    speedups = []
    for path in cuda_peer.case_paths(options):
        ours, theirs = (
            harness.isolated(1, seconds_for, compiler, path, options)
            for compiler in (compile_ours, cuda_peer.compile_to_cubin)
        )
        pairs = [(ours[1], theirs[1]), (ours[0], theirs[0])]
        cells = [(f"{a * 1e3:.0f}", f"{b * 1e3:.0f}", f"{b / a:.1f}x") for a, b in pairs]
        harness.print_row(path.stem, *cells[0], *cells[1])
        speedups.append([b / a for a, b in pairs])
    for label, summary in {"geometric mean": statistics.geometric_mean, "worst": min}.items():
        warm, first = (f"**{summary(each):.1f}x**" for each in zip(*speedups, strict=True))
        harness.print_row(f"**{label}**", "", "", warm, "", "", first)


if __name__ == "__main__":
    main()
