"""Contractions in the forms that the optimiser tiles, with their meanings in numpy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from optimised import Case

TILES = "runs in register tiles"
MATRICES = "A: tensor(m, p), B: tensor(p, n), C: tensor(m, n)"
ODD = {"m": 37, "n": 53, "p": 29}


def convolved(X, W, Y):
    windows = sliding_window_view(np.pad(X, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))
    return np.einsum("cyxuv,fcuv->fyx", windows, W)


def dequantised(X, Q, Y):
    nibbles = (Q[:, :, None] >> np.arange(0, 32, 4, dtype=Q.dtype)) & 15
    return X @ (nibbles.reshape(len(Q), X.shape[1]) - 8.0).T


CONTRACTIONS = {
    "matrix product": Case(
        TILES,
        MATRICES,
        """
        for i, j in T.grid(m, n):
            C[i, j] = 0
            for k in range(p):
                C[i, j] += A[i, k] * B[k, j]
        """,
        lambda A, B, C: A @ B,
        ODD,
        ("float32", "float64", "float16", "bfloat16", "int8", "uint16", "int32", "int64"),
    ),
    "product of several blocks on each side": Case(
        TILES,
        "A: tensor(m, p), B: tensor(n, p), C: tensor(m, n)",
        """
        for i, j, k in T.grid(m, n, p):
            C[i, j] += A[i, k] * B[j, k]
        """,
        lambda A, B, C: C + A @ B.T,
        {"m": 211, "n": 71, "p": 1409},
    ),
    "product from nonzero begins": Case(
        TILES,
        MATRICES,
        """
        for i in range(-3, m - 3):
            for j in range(5, n + 5):
                for k in range(2, p):
                    C[i + 3, j - 5] += A[i + 3, k] * B[k, j - 5]
        """,
        lambda A, B, C: C + A[:, 2:] @ B[2:],
        ODD,
    ),
    "product with its sum outermost": Case(
        "loop 'k' becomes the innermost",
        MATRICES,
        """
        for k, i, j in T.grid(p, m, n):
            C[i, j] += A[i, k] * B[k, j]
        """,
        lambda A, B, C: C + A @ B,
        {**ODD, "p": 41},
    ),
    "product that starts in its first step": Case(
        "only its first iteration does moved before it",
        MATRICES,
        """
        for i, j, k in T.grid(m, n, p):
            if k == 0:
                C[i, j] = 0
            C[i, j] += A[i, k] * B[k, j]
        """,
        lambda A, B, C: A @ B if len(B) else C,
        ODD,
    ),
    "product in a parallel loop": Case(
        TILES,
        MATRICES,
        """
        for i in T.parallel(m):
            for j, k in T.grid(n, p):
                C[i, j] += A[i, k] * B[k, j]
        """,
        lambda A, B, C: C + A @ B,
        ODD,
    ),
    "batched product of bytes, with an epilogue": Case(
        TILES,
        'A: tensor(3, m, p), B: tensor(3, p, n), C: tensor(3, m, n, of="int32")',
        """
        for b, i, j in T.grid(3, m, n):
            total: T.int32 = j
            for k in range(p):
                total += T.int32(A[b, i, k]) * T.int32(B[b, k, j])
            C[b, i, j] = T.min(total, 70000)
        """,
        lambda A, B, C: np.minimum(A @ B + np.arange(C.shape[2]), 70000),
        ODD,
        ("int8", "uint8"),
    ),
    "product of bools": Case(
        TILES,
        MATRICES,
        """
        for i, j, k in T.grid(m, n, p):
            C[i, j] = C[i, j] != (A[i, k] and B[k, j])
        """,
        lambda A, B, C: (C + A @ B) % 2,
        ODD,
        ("bool",),
    ),
    "shortest paths": Case(
        TILES,
        MATRICES,
        """
        for i, j, k in T.grid(m, n, p):
            C[i, j] = T.min(C[i, j], A[i, k] + B[k, j])
        """,
        lambda A, B, C: np.minimum(C, (A[:, :, None] + B).min(1, initial=999)),
        ODD,
        ("float32", "uint32"),
    ),
    "padded convolution": Case(
        TILES,
        "X: tensor(p, m, n), W: tensor(11, p, 3, 3), Y: tensor(11, m, n)",
        """
        for f, y, x in T.grid(11, m, n):
            Y[f, y, x] = 0
            for c, u, v in T.grid(p, 3, 3):
                inside = 1 <= y + u < m + 1 and 1 <= x + v < n + 1
                pixel = X[c, y + u - 1, x + v - 1] if inside else T.float32(0)
                Y[f, y, x] += pixel * W[f, c, u, v]
        """,
        convolved,
        {"m": 9, "n": 13, "p": 5},
        symbolic="p",
    ),
    "packed weights": Case(
        "is split by 8",
        'X: tensor(m, 72), Q: tensor(n, 9, of="uint32"), Y: tensor(m, n)',
        """
        for i, j in T.grid(m, n):
            Y[i, j] = 0
            for k in range(72):
                nibble = (Q[j, k // 8] >> T.uint32(k % 8 * 4)) & 15
                Y[i, j] += X[i, k] * (T.float32(nibble) - 8)
        """,
        dequantised,
        {"m": 7, "n": 21},
    ),
    "triangular product": Case(
        "with its stores guarded",
        "A: tensor(m, p), C: tensor(m, m)",
        """
        for i in range(m):
            for j in range(i + 1):
                total: T.float32 = 0
                for k in range(p):
                    total += A[i, k] * A[j, k]
                C[i, j] = total
        """,
        lambda A, C: np.tril(A @ A.T) + np.triu(C, 1),
        {"m": 37, "p": 29},
        symbolic="",
    ),
    "product beside other work on its rows": Case(
        "is distributed over",
        MATRICES,
        """
        for i in range(m):
            row = T.alloc_local((p,), dtype)
            for k in range(p):
                row[k] = A[i, k] * A[i, k]
            for j in range(n):
                for k in range(p):
                    C[i, j] += row[k] * B[k, j]
        """,
        lambda A, B, C: C + (A * A) @ B,
        ODD,
    ),
    "arguments that may overlap": Case(
        "is optimised for arguments that do not overlap",
        MATRICES,
        """
        for i, j, k in T.grid(m, n, p):
            C[i, j] += A[i, k] * B[k, j]
        """,
        lambda A, B, C: C + A @ B,
        ODD,
        noalias=False,
    ),
}
