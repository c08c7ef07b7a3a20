"""A nine-tap blur along the rows and then the columns, through a temporary."""

import numpy as np
from tvm_tirx.script import tirx as T

H, W, TAPS = 360, 500, 9


@T.function
def main(
    X: T.Tensor((H + TAPS - 1, W + TAPS - 1), "float32"),
    Tap: T.Tensor((TAPS,), "float32"),
    Y: T.Tensor((H, W), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    Across = T.alloc_tensor(ty_args=[T.Tensor((H + TAPS - 1, W), "float32")])
    for y, x in T.grid(H + TAPS - 1, W):
        Across[y, x] = 0.0
        for k in range(TAPS):
            Across[y, x] += Tap[k] * X[y, x + k]
    for y, x in T.grid(H, W):
        Y[y, x] = 0.0
        for k in range(TAPS):
            Y[y, x] += Tap[k] * Across[y + k, x]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.random(s, np.float32) for s in [(H + TAPS - 1, W + TAPS - 1), TAPS, (H, W)]]


def expected(x, tap, y):
    across = np.lib.stride_tricks.sliding_window_view(x.astype(np.float64), TAPS, axis=1) @ tap
    return {2: np.lib.stride_tricks.sliding_window_view(across, TAPS, axis=0) @ tap}
