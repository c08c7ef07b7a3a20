"""Time sanitized builds beside plain ones and, if Numba is installed, its CUDA simulator."""

import importlib.util
import os
import statistics
import time

import numpy as np

import harness
import tirx_mlir

CASES = harness.FOLDER / "gpu_cases"
SECONDS = 0.3


def _best_milliseconds(function, arguments, rounds):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return 1e3 * min(times)


def _plain_and_sanitized(path):
    case = harness.load_case(path)
    builds = [tirx_mlir.compile(case.program, sanitize=wanted)["main"] for wanted in (False, True)]
    return [1e3 * harness.time_checked(case, build, SECONDS) for build in builds]


def _beside_numba():
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    import numba_cuda_kernels

    harness.print_heading("Beside Numba's simulator, ms", "Case", "Sanitized", "Numba", "Ratio")
    for name, (simulated, arguments) in numba_cuda_kernels.CASES.items():
        program = harness.load_case(CASES / f"{name}.py").program
        ours = _best_milliseconds(tirx_mlir.compile(program, sanitize=True)["main"], arguments, 20)
        expected = arguments[-1].copy()
        arguments[-1][...] = 0
        theirs = _best_milliseconds(simulated, arguments, 2)
        np.testing.assert_array_equal(arguments[-1], expected)
        harness.print_row(name, f"{ours:.3f}", f"{theirs:.0f}", f"{theirs / ours:,.0f}x")


def main():
    os.environ["TIRX_CACHE"] = "0"
    harness.print_heading("One thread, ms", "Case", "Plain", "Sanitized", "Slower")
    ratios = []
    for path in sorted(CASES.glob("*.py")):
        plain, sanitized = harness.isolated(1, _plain_and_sanitized, path)
        ratios.append(sanitized / plain)
        harness.print_row(path.stem, f"{plain:.2f}", f"{sanitized:.2f}", f"{ratios[-1]:.1f}x")
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x")
    if importlib.util.find_spec("numba"):
        _beside_numba()


if __name__ == "__main__":
    main()
