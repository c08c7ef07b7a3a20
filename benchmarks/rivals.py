"""The plain kernels beside the same loops in Numba, and the same results from numpy."""

import importlib

import numpy as np

import harness
from tirx_mlir.trial.timing import duration_text


def _time_compiler(compiler, paths, options):
    return [harness.time_compiled(p, options.seconds, options.target, compiler) for p in paths]


def _time_twins(module_name, paths, options):
    # Only a child imports Numba, which sets options in the LLVM that it shares with us.
    twins = importlib.import_module(module_name)
    return [
        harness.time_checked(harness.load_case(path), getattr(twins, path.stem), options.seconds)
        for path in paths
    ]


def report(options):
    if not (paths := harness.case_paths("plain", options.only)):
        return
    pairs = harness.side_by_side(options.rounds, 1, _time_compiler, paths, options)
    ours, tvm = np.transpose(pairs)
    modules = {"Numba": "numba_twins"} if harness.is_installed("numba", "Numba column") else {}
    rivals = {
        name: harness.best_of(options.rounds, 1, _time_twins, module, paths, options)
        for name, module in (modules | {"numpy": "numpy_twins"}).items()
    }
    columns = (column for name in rivals for column in (name, "speedup"))
    harness.print_heading("`plain` beside Numba and numpy", "kernel", *columns)
    for at, path in enumerate(paths):
        cells = [
            (duration_text(t[at]), harness.ratio_text(t[at] / ours[at])) for t in rivals.values()
        ]
        harness.print_row(path.stem, *(cell for pair in cells for cell in pair))
    harness.print_summaries(*(column for times in rivals.values() for column in ((), times / ours)))
    if options.plots:
        import plots

        speeds = {name: tvm / times for name, times in ({"tirx-mlir": ours} | rivals).items()}
        plots.draw_speeds([path.stem for path in paths], speeds, options.plots / "speeds.svg")
