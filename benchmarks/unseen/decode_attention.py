"""One query against a cache of symbolic length, four heads sharing each key head."""

import numpy as np
from tvm_tirx.script import tirx as T

length = T.dynamic("length")
HEADS, SHARED, D = 16, 4, 80


@T.function
def main(
    Q: T.Tensor((HEADS, D), "float32"),
    K: T.Tensor((length, HEADS // SHARED, D), "float32"),
    V: T.Tensor((length, HEADS // SHARED, D), "float32"),
    Y: T.Tensor((HEADS, D), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    P = T.alloc_tensor(ty_args=[T.Tensor((HEADS, length), "float32")])
    for h, t in T.grid(HEADS, length):
        dot: T.float32 = 0.0
        for d in range(D):
            dot += Q[h, d] * K[t, h // SHARED, d]
        P[h, t] = dot * D**-0.5
    for h in range(HEADS):
        top: T.float32 = -1e30
        for t in range(length):
            top = T.max(top, P[h, t])
        norm: T.float32 = 0.0
        for t in range(length):
            P[h, t] = T.exp(P[h, t] - top)
            norm += P[h, t]
        for d in range(D):
            mixed: T.float32 = 0.0
            for t in range(length):
                mixed += P[h, t] * V[t, h // SHARED, d]
            Y[h, d] = mixed / norm


program = main
TOLERANCE = 1e-5


def arguments(rng):
    cache = (777, HEADS // SHARED, D)
    return [rng.standard_normal(s, np.float32) for s in [(HEADS, D), cache, cache, (HEADS, D)]]


def expected(q, k, v, y):
    k, v = (np.repeat(cache.astype(np.float64), SHARED, axis=1) for cache in (k, v))
    p = np.exp(np.einsum("hd,thd->ht", q, k) * D**-0.5)
    return {3: np.einsum("ht,thd->hd", p / p.sum(axis=1, keepdims=True), v)}
