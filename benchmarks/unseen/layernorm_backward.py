"""The gradient of layer normalisation with respect to its input and its gain."""

import numpy as np
from tvm_tirx.script import tirx as T

rows, width = T.dynamic("rows"), T.dynamic("width")


@T.function
def main(
    Unit: T.Tensor((rows, width), "float32"),
    Dy: T.Tensor((rows, width), "float32"),
    Gain: T.Tensor((width,), "float32"),
    Dx: T.Tensor((rows, width), "float32"),
    Dgain: T.Tensor((width,), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for j in range(width):
        Dgain[j] = 0.0
    for i in range(rows):
        plain: T.float32 = 0.0
        weighted: T.float32 = 0.0
        for j in range(width):
            plain += Dy[i, j] * Gain[j]
            weighted += Dy[i, j] * Gain[j] * Unit[i, j]
        for j in range(width):
            Dgain[j] += Dy[i, j] * Unit[i, j]
            Dx[i, j] = Dy[i, j] * Gain[j] - (plain + Unit[i, j] * weighted) / T.cast(
                width, "float32"
            )


program = main
TOLERANCE = 1e-5


def arguments(rng):
    matrix = (330, 640)
    return [rng.standard_normal(s, np.float32) for s in [matrix, matrix, 640, matrix, 640]]


def expected(unit, dy, gain, dx, dgain):
    dy = dy.astype(np.float64)
    scaled = dy * gain
    plain, weighted = (terms.mean(axis=1, keepdims=True) for terms in (scaled, scaled * unit))
    return {3: scaled - plain - unit * weighted, 4: (dy * unit).sum(axis=0)}
