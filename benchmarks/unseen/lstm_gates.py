"""The pointwise half of an LSTM step, with the four gates side by side."""

import numpy as np
from tvm_tirx.script import tirx as T

BATCH, UNITS = 24, 650


@T.function
def main(
    Gates: T.Tensor((BATCH, 4 * UNITS), "float32"),
    Cell: T.Tensor((BATCH, UNITS), "float32"),
    Hidden: T.Tensor((BATCH, UNITS), "float32"),
):
    for b, u in T.grid(BATCH, UNITS):
        admit = T.sigmoid(Gates[b, u])
        keep = T.sigmoid(Gates[b, UNITS + u])
        Cell[b, u] = keep * Cell[b, u] + admit * T.tanh(Gates[b, 2 * UNITS + u])
        Hidden[b, u] = T.sigmoid(Gates[b, 3 * UNITS + u]) * T.tanh(Cell[b, u])


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal((BATCH, n * UNITS), np.float32) for n in (4, 1, 1)]


def expected(gates, cell, hidden):
    admit, keep, new, show = np.split(gates.astype(np.float64), 4, axis=1)
    cell = cell / (1 + np.exp(-keep)) + np.tanh(new) / (1 + np.exp(-admit))
    return {1: cell, 2: np.tanh(cell) / (1 + np.exp(-show))}
