"""A loop nest for each of the optimiser's transformations, with its meaning in numpy."""

import numpy as np

from optimised import Case
from optimised_contractions import CONTRACTIONS

ROWS, LANES = "iterations of loop 'i' at once", "runs in vectors"


def softmax(A, B):
    powers = np.exp(A - A.max(1, keepdims=True, initial=-9))
    return powers / powers.sum(1, keepdims=True)


def smoothed(A, B):
    B = B.copy()
    for i in range(1, len(B)):
        B[i] = B[i - 1] / 2 + A[i]
    return B


def shifted(A, distance):
    return A[:, np.clip(np.arange(A.shape[1]) + distance, 0, A.shape[1] - 1)]


def halvings(A, B):
    return np.floor(np.log2(A))


CASES = {
    **CONTRACTIONS,
    "row sums": Case(
        ROWS,
        "A: tensor(m, n), B: tensor(m)",
        """
        for i, k in T.grid(m, n):
            B[i] += A[i, k]
        """,
        lambda A, B: B + A.sum(1),
        {"m": 37, "n": 301},
        ("float32", "float64", "float16", "bfloat16"),
    ),
    "row scans": Case(
        ROWS,
        "A: tensor(m, n), B: tensor(m, n)",
        """
        for i in range(m):
            for k in range(1, n):
                B[i, k] = B[i, k - 1] + A[i, k]
        """,
        lambda A, B: np.hstack([B[:, :1], A[:, 1:]]).cumsum(1),
        {"m": 37, "n": 301},
        ("float32", "uint8", "int64"),
    ),
    "the first greatest of each row": Case(
        ROWS,
        'A: tensor(m, n), B: tensor(m, of="int32")',
        """
        for i in range(m):
            best = T.alloc_local((1,), dtype)
            best[0], B[i] = T.min_value(dtype), 0
            for k in range(n):
                if A[i, k] > best[0]:
                    best[0], B[i] = A[i, k], k
        """,
        lambda A, B: A.argmax(1) if A.size else 0,
        {"m": 37, "n": 301},
        ("float32", "int16"),
    ),
    "softmax in stages": Case(
        "is fused with the loop before it",
        "A: tensor(m, n), B: tensor(m, n)",
        """
        top, total = T.alloc_local((m,), dtype), T.alloc_local((m,), dtype)
        powers = T.alloc_local((m, n), dtype)
        for i in range(m):
            top[i] = -9
            for k in range(n):
                top[i] = T.max(top[i], A[i, k])
        for i, k in T.grid(m, n):
            powers[i, k] = T.exp(A[i, k] - top[i])
        for i in range(m):
            total[i] = 0
            for k in range(n):
                total[i] += powers[i, k]
        for i, k in T.grid(m, n):
            B[i, k] = powers[i, k] / total[i]
        """,
        softmax,
        {"m": 37, "n": 53},
        ("float32", "float16"),
    ),
    "a temporary that still rounds": Case(
        "tensor 'half' shrinks to 0 of its 2 dimensions",
        "A: tensor(m, n), B: tensor(m, n)",
        """
        half = T.alloc_local((m, n), "float16")
        for i, j in T.grid(m, n):
            half[i, j] = A[i, j] * A[i, j]
        for i, j in T.grid(m, n):
            B[i, j] = T.float32(half[i, j]) + A[i, j]
        """,
        lambda A, B: (A * A).astype("float32").astype("float16") + A,
        {"m": 37, "n": 53},
    ),
    "a padded copy": Case(
        "tensor 'padded' is computed where it is read",
        "A: tensor(m, n), B: tensor(m, n)",
        """
        padded = T.alloc_local((m + 2, n), dtype)
        for i, j in T.grid(m + 2, n):
            padded[i, j] = A[i - 1, j] if 1 <= i < m + 1 else T.cast(0, dtype)
        for i, j in T.grid(m, n):
            B[i, j] = padded[i, j] + padded[i + 2, j]
        """,
        lambda A, B: np.pad(A, ((2, 0), (0, 0)))[1:-1] + np.pad(A, ((0, 2), (0, 0)))[1:-1],
        {"m": 37, "n": 53},
        ("float32", "uint8"),
    ),
    "guarded edges": Case(
        "with no test for the edges",
        "A: tensor(n), B: tensor(n)",
        """
        for i in range(n):
            zero = T.cast(0, dtype)
            B[i] = (A[i - 2] if i >= 2 else zero) + (A[i + 1] if i < n - 1 else zero)
        """,
        lambda A, B: np.pad(A, (2, 0))[:-2] + np.pad(A, (0, 1))[1:],
        {"n": 301},
        ("float32", "int8"),
        symbolic="",
    ),
    "clamped edges": Case(
        "with no test for the edges",
        "A: tensor(m, n), B: tensor(m, n)",
        """
        for i, j in T.grid(m, n):
            B[i, j] = A[i, T.max(j - 1, 0)] - A[i, T.min(j + 2, n - 1)]
        """,
        lambda A, B: shifted(A, -1) - shifted(A, 2),
        {"m": 5, "n": 301},
        ("float32", "uint16"),
        symbolic="m",
    ),
    "periodic edges": Case(
        "with no test for the edges",
        "A: tensor(m, 203), B: tensor(m, 203)",
        """
        for i, j in T.grid(m, 203):
            B[i, j] = A[i, (j + 202) % 203] + A[i, (j + 2) % 203]
        """,
        lambda A, B: np.roll(A, 1, 1) + np.roll(A, -2, 1),
        {"m": 5},
        ("float32", "uint8"),
    ),
    "a window of weights": Case(
        "runs in vectors",
        "A: tensor(n + 4), W: tensor(5), B: tensor(n)",
        """
        for i in range(n):
            for k in range(2, 5):
                B[i] += A[i + k] * W[k]
        """,
        lambda A, W, B: B + sum(A[k : k + len(B)] * W[k] for k in range(2, 5)),
        {"n": 301},
    ),
    "the first greatest of one row": Case(
        "skips the blocks",
        "A: tensor(n), at: tensor(1, of='int32')",
        """
        best = T.alloc_local((1,), dtype)
        best[0] = T.min_value(dtype)
        at[0] = 0
        for i in range(n):
            if A[i] > best[0]:
                best[0] = A[i]
                at[0] = i
        """,
        lambda A, at: A.argmax() if A.size else 0,
        {"n": 2501},
        ("float32", "float16", "int8"),
    ),
    "the last least of one row, by selects": Case(
        "skips the blocks",
        "A: tensor(n), best: tensor(1), at: tensor(1, of='int32')",
        """
        best[0] = T.max_value(dtype)
        at[0] = -1
        for i in range(n):
            at[0] = T.Select(best[0] < A[i], at[0], i)
            best[0] = T.Select(A[i] < best[0], A[i], best[0])
        """,
        lambda A, best, at: A.size - 1 - A[::-1].argmin() if A.size else -1,
        {"n": 300},
        ("float64", "int32"),
    ),
    "one step of an elimination": Case(
        "runs in vectors",
        "A: tensor(n, n)",
        """
        for k in range(T.min(n, 1)):
            for i in range(k + 1, n):
                for j in range(k + 1, n):
                    A[i, j] -= A[i, k] * A[k, j]
        """,
        lambda A: A - np.pad(A[1:, :1] * A[:1, 1:], (min(len(A), 1), 0)),
        {"n": 45},
    ),
    "short rows": Case(
        "is joined with",
        "A: tensor(m, 5, 7), S: tensor(m), B: tensor(m, 5, 7)",
        """
        for c, i, j in T.grid(m, 5, 7):
            B[c, i, j] += A[c, i, j] * S[c]
        """,
        lambda A, S, B: B + A * S[:, None, None],
        {"m": 9},
        ("float32", "int8"),
    ),
    "a flattened copy": Case(
        "is one copy of bytes",
        "A: tensor(m, 35), B: tensor(m * 35)",
        """
        for i in range(m * 35):
            B[i] = A[i // 35, i % 35]
        """,
        lambda A, B: A.ravel(),
        {"m": 230},
        ("float16", "uint8"),
        symbolic="",
    ),
    "a division by a size": Case(
        "removes a division",
        "A: tensor(m, n), B: tensor(m * n)",
        """
        for i in range(m * n):
            B[i] += A[i // n, i % n]
        """,
        lambda A, B: B + A.ravel(),
        {"n": 37, "m": 7},
    ),
    "whole rows of padding": Case(
        "picks each guarded row",
        "A: tensor(m, 37), B: tensor(m, 37)",
        """
        for i, c in T.grid(m, 37):
            for k in range(3):
                B[i, c] += A[i + k - 1, c] if 0 < i + k and i + k <= m else T.cast(2, dtype)
        """,
        lambda A, B: (
            B + sum(np.pad(A, [(1, 1), (0, 0)], constant_values=2)[k:][: len(A)] for k in range(3))
        ),
        {"m": 5},
        ("float32", "uint8"),
    ),
    "ties broken by position": Case(
        "needs no test to break ties",
        "A: tensor(m, n), B: tensor(n, of='int32')",
        """
        for j in range(n):
            best = T.alloc_local((1,), dtype)
            best[0], B[j] = T.min_value(dtype), -1
            for k in range(m):
                B[j] = T.Select(best[0] > A[k, j] or (best[0] == A[k, j] and B[j] < k), B[j], k)
                best[0] = T.max(best[0], A[k, j])
        """,
        lambda A, B: A.argmax(0) if A.size else -1,
        {"m": 70, "n": 37},
        ("int8", "float32"),
    ),
    "a split with a tail": Case(
        "loses the test for its tail",
        "A: tensor(m, n), B: tensor(n)",
        """
        for k, i in T.grid(m, (n + 7) // 8):
            for j in T.vectorized(8):
                if i * 8 + j < n:
                    B[i * 8 + j] += A[k, i * 8 + j]
        """,
        lambda A, B: B + A.sum(0),
        {"m": 5, "n": 190},
        ("float32", "int8"),
    ),
    "a stretched row": Case(
        "spreads it over the lanes",
        "A: tensor(m, 21), B: tensor(m, 83)",
        """
        for i, j in T.grid(m, 83):
            B[i, j] = A[i, T.cast(T.cast(j, "float32") * 0.25, "int32")] + A[i, T.abs(j - 40) // 3]
        """,
        lambda A, B: A[:, np.arange(83) // 4] + A[:, abs(np.arange(83) - 40) // 3],
        {"m": 5},
        ("float32", "int32"),
    ),
    "costly terms for each of many results": Case(
        "loop 'i' runs in vectors",
        "A: tensor(n), B: tensor(m)",
        """
        for i, j in T.grid(m, n):
            square = T.alloc_local((1,), dtype)
            square[0] = 1
            for k in range(3):
                square[0] += A[j] * A[j] / (i + k + 1)
            B[i] += A[j] / square[0]
        """,
        lambda A, B: (
            B
            + (
                A / (1 + A * A * (1 / (np.arange(len(B))[:, None] + [1, 2, 3])).sum(1)[:, None])
            ).sum(1)
        ),
        {"m": 37, "n": 40},
        ("float64",),
    ),
    "a few sums side by side": Case(
        "keeps its result in a register",
        "A: tensor(n, 3), B: tensor(3)",
        """
        for k, c in T.grid(n, 3):
            B[c] += A[k, c]
        """,
        lambda A, B: B + A.sum(0),
        {"n": 301},
    ),
    "a recurrence": Case(
        "hands each result to the next iteration",
        "A: tensor(n), B: tensor(n)",
        """
        for i in range(1, n):
            B[i] = B[i - 1] * 0.5 + A[i]
        """,
        smoothed,
        {"n": 301},
    ),
    "a sum of costly terms": Case(
        "is distributed over 2 parts",
        "A: tensor(n), W: tensor(n), B: tensor(1)",
        """
        total: T.float32 = 0
        for i in range(n):
            W[i] = T.exp(A[i])
            total += W[i]
        B[0] = total
        """,
        lambda A, W, B: np.exp(A).sum(),
        {"n": 601},
    ),
    "column sums": Case(
        LANES,
        "A: tensor(m, n), B: tensor(n)",
        """
        for j, k in T.grid(n, m):
            B[j] += A[k, j]
        """,
        lambda A, B: B + A.sum(0),
        {"m": 37, "n": 301},
        ("float32", "bfloat16", "uint8"),
    ),
    "integer reductions": Case(
        LANES,
        "A: tensor(n), B: tensor(3)",
        """
        total, least, odd = (T.alloc_local((1,), dtype) for _ in range(3))
        total[0], least[0], odd[0] = B[0], B[1], B[2]
        for i in range(n):
            total[0] += A[i]
            least[0] = T.min(least[0], A[i])
            if A[i] > 50:
                odd[0] ^= A[i]
        B[0], B[1], B[2] = total[0], least[0], odd[0]
        """,
        lambda A, B: [B[0] + A.sum(), A.min(initial=B[1]), np.bitwise_xor.reduce(A[A > 50]) ^ B[2]],
        {"n": 301},
        ("int32", "uint8", "int64"),
    ),
    "loops of different lengths": Case(
        LANES,
        "A: tensor(n), B: tensor(n)",
        """
        for i in range(n):
            left: T.int32 = A[i]
            rounds: T.int32 = 0
            while left > 1:
                left, rounds = left // 2, rounds + 1
            B[i] = rounds
        """,
        halvings,
        {"n": 301},
        ("int32",),
    ),
    "every other element, backwards": Case(
        LANES,
        "B: tensor(n), A: tensor(2 * n), C: tensor(n)",
        """
        for i in range(n):
            if B[i] > 0:
                C[n - 1 - i] = A[2 * i + 1]
        """,
        lambda B, A, C: np.where(B > 0, A[1::2], C[::-1])[::-1],
        {"n": 301},
        ("float32", "float16"),
    ),
    "columns first": Case(
        "loop 'j' becomes the innermost",
        "A: tensor(m, n), B: tensor(m, n)",
        """
        for j, i in T.grid(n, m):
            B[i, j] += A[i, j]
        """,
        lambda A, B: A + B,
        {"m": 37, "n": 53},
    ),
    "a function that the rows share": Case(
        "loop 'i' becomes the innermost",
        "A: tensor(n), B: tensor(m, n)",
        """
        for i, j in T.grid(m, n):
            B[i, j] *= T.cos(A[j])
        """,
        lambda A, B: B * np.cos(A),
        {"m": 7, "n": 53},
        symbolic="n",
    ),
    "rows behind pointers": Case(
        ROWS,
        "A: tensor(m, 53), B: tensor(m)",
        """
        for i in range(m):
            row = T.decl_tensor(A.ptr_to([i, 0]), ty_args=[tensor(53)])
            for k in range(53):
                B[i] += row[k]
        """,
        lambda A, B: B + A.sum(1),
        {"m": 37},
    ),
    "a transposed copy": Case(
        "is transposed in registers",
        "A: tensor(m, n), B: tensor(n, m)",
        """
        for i, j in T.grid(m, n):
            B[j, i] = A[i, j]
        """,
        lambda A, B: A.T,
        {"m": 37, "n": 259},
        ("float32", "float64", "bfloat16", "uint8", "bool"),
    ),
    "a transposed operand": Case(
        "to transpose what it loads",
        "A: tensor(m, n), B: tensor(n, m)",
        """
        for j, i in T.grid(n, m):
            B[j, i] += A[i, j]
        """,
        lambda A, B: B + A.T,
        {"m": 131, "n": 67},
        ("float32", "int16"),
    ),
    "much work": Case(
        "runs on the thread pool",
        "A: tensor(3, n), B: tensor(3, n)",
        """
        for i, j in T.grid(3, n):
            B[i, j] += T.tanh(A[i, j])
        """,
        lambda A, B: B + np.tanh(A),
        {"n": 40009},
    ),
}
