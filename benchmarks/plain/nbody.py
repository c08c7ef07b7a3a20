"""The pull on each of 1024 bodies from all the others, in float64."""

import numpy as np
from tvm_tirx.script import tirx as T

N, SOFTENING = 1024, 0.25


@T.function
def main(Place: T.Tensor((N, 3), "float64"), Pull: T.Tensor((N, 3), "float64")):
    T.func_attr({"tirx.noalias": True})
    square = T.alloc_scalar("float64")
    for i in range(N):
        for axis in range(3):
            Pull[i, axis] = T.float64(0)
        for j in range(N):
            square = T.float64(SOFTENING)
            for axis in range(3):
                square += (Place[j, axis] - Place[i, axis]) * (Place[j, axis] - Place[i, axis])
            weight = T.float64(1) / (square * T.sqrt(square))
            for axis in range(3):
                Pull[i, axis] += (Place[j, axis] - Place[i, axis]) * weight


program = main
TOLERANCE = 1e-12


def arguments(rng):
    return [rng.standard_normal((N, 3)), np.zeros((N, 3))]


def expected(place, pull):
    apart = place[None] - place[:, None]
    return {1: (apart * ((apart**2).sum(axis=2, keepdims=True) + SOFTENING) ** -1.5).sum(axis=1)}
