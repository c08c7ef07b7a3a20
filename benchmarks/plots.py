"""The plots of docs/performance.md."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure

OURS, REFERENCE = "#0072b2", "#999999"
MARKS = {"tirx-mlir": ("o", OURS), "Numba": ("s", "#e69f00"), "numpy": ("^", "#009e73")}


def _axes_for(labels):
    axes = Figure((7, 1 + 0.22 * len(labels)), layout="constrained").subplots()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_axisbelow(True)
    return axes


def _save(axes, path):
    # Text stays text, and equal figures give equal files.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": path.name}):
        axes.figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_speeds(kernels, speeds, path):
    """`speeds` gives each contender's speed on each kernel, as a multiple of TVM's."""
    order = np.argsort(-speeds["tirx-mlir"])
    axes = _axes_for([kernels[at] for at in order])
    for name, values in reversed(speeds.items()):
        marker, colour = MARKS[name]
        axes.plot(values[order], range(len(order)), marker, color=colour, label=name)
    axes.axvline(1, color=REFERENCE, label="TVM", zorder=1)
    axes.set(xscale="log", xlabel="speed on one thread, as a multiple of TVM's")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter("")
    axes.grid(color="#eeeeee")
    axes.figure.legend(loc="outside upper center", ncols=4, frameon=False, reverse=True)
    _save(axes, path)


def draw_rates(rates, references, path):
    """`rates` are in FLOP/s, and those named in `references` are not ours."""
    axes = _axes_for(list(rates))
    colours = [REFERENCE if label in references else OURS for label in rates]
    axes.barh(range(len(rates)), [rate / 1e9 for rate in rates.values()], color=colours)
    axes.set_xlabel("float32 GFLOP/s on one thread")
    _save(axes, path)
