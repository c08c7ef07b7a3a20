"""Time `compile` with and without a cache hit, beside TVM's compiler. Each gives a callable."""

import os
import statistics
import tempfile
import time

import harness


def _best_milliseconds(compiler, program, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        compiler(program)["main"]
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def _measure(path):
    program = harness.load_case(path).program
    os.environ["TIRX_CACHE"] = "0"
    miss, theirs = (_best_milliseconds(compiler, program, 3) for compiler in harness.COMPILERS)
    os.environ["TIRX_CACHE"] = "1"
    return miss, _best_milliseconds(harness.compile_ours, program, 20), theirs


def main():
    harness.print_heading("Compile time, ms", "Case", "No cache", "Hit", "TVM", "TVM / hit")
    ratios = []
    with tempfile.TemporaryDirectory() as os.environ["TIRX_CACHE_DIR"]:
        for kind in ("plain", "tuned"):
            for path in sorted((harness.FOLDER / kind).glob("*.py")):
                times = _, hit, theirs = harness.isolated(1, _measure, path)
                ratios.append(theirs / hit)
                harness.print_row(path.stem, *(f"{t:.1f}" for t in times), f"{ratios[-1]:.0f}x")
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean {mean:.0f}x, worst {min(ratios):.0f}x")


if __name__ == "__main__":
    main()
