"""Linear attention with an elu + 1 feature map over a symbolic number of tokens."""

import numpy as np
from tvm_tirx.script import tirx as T

HEADS, D = 6, 48
n = T.dynamic("n")


@T.function
def main(
    Q: T.Tensor((n, HEADS, D), "float32"),
    K: T.Tensor((n, HEADS, D), "float32"),
    V: T.Tensor((n, HEADS, D), "float32"),
    Y: T.Tensor((n, HEADS, D), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for h in range(HEADS):
        state = T.alloc_local((D, D), "float32")
        mass = T.alloc_local((D,), "float32")
        query = T.alloc_local((D,), "float32")
        for a in range(D):
            mass[a] = 0.0
            for b in range(D):
                state[a, b] = 0.0
        for t, a in T.grid(n, D):
            key = T.if_then_else(K[t, h, a] > 0.0, K[t, h, a] + 1.0, T.exp(K[t, h, a]))
            mass[a] += key
            for b in range(D):
                state[a, b] += key * V[t, h, b]
        for t in range(n):
            total: T.float32 = 0.0
            for a in range(D):
                query[a] = T.if_then_else(Q[t, h, a] > 0.0, Q[t, h, a] + 1.0, T.exp(Q[t, h, a]))
                total += query[a] * mass[a]
            for b in range(D):
                acc: T.float32 = 0.0
                for a in range(D):
                    acc += query[a] * state[a, b]
                Y[t, h, b] = acc / total


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal((411, HEADS, D), np.float32) for _ in range(4)]


def expected(q, k, v, y):
    q, k = (np.where(x > 0, x + 1.0, np.exp(x.astype(np.float64))) for x in (q, k))
    weight = q.transpose(1, 0, 2) @ k.transpose(1, 2, 0)
    return {3: (weight / weight.sum(2, keepdims=True) @ v.transpose(1, 0, 2)).transpose(1, 0, 2)}
