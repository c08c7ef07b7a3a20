"""One diffusion step on a 4x32x32 latent: guidance, a clipped estimate and a new mixture."""

import numpy as np
from tvm_tirx.script import tirx as T

SHAPE = (4, 32, 32)


@T.function
def main(
    X: T.Tensor(SHAPE, "float32"),
    Noise: T.Tensor((2, *SHAPE), "float32"),
    guidance: T.float32,
    now: T.float32,
    later: T.float32,
    Y: T.Tensor(SHAPE, "float32"),
):
    for c, y, x in T.grid(*SHAPE):
        noise = Noise[0, c, y, x] + guidance * (Noise[1, c, y, x] - Noise[0, c, y, x])
        clean = (X[c, y, x] - T.sqrt(1.0 - now) * noise) / T.sqrt(now)
        Y[c, y, x] = T.sqrt(later) * T.min(T.max(clean, -3.0), 3.0) + T.sqrt(1.0 - later) * noise


program = main
TOLERANCE = 1e-5


def arguments(rng):
    x, noise, y = (rng.standard_normal(s, np.float32) for s in [SHAPE, (2, *SHAPE), SHAPE])
    return [x, noise, 2.5, 0.6, 0.7, y]


def expected(x, noise, guidance, now, later, y):
    free, steered = noise.astype(np.float64)
    noise = free + guidance * (steered - free)
    clean = np.clip((x - np.sqrt(1 - now) * noise) / np.sqrt(now), -3, 3)
    return {5: np.sqrt(later) * clean + np.sqrt(1 - later) * noise}
