"""The result of each kernel in plain/, as a numpy user would compute it, in the kernel's dtype.

The cases' own references would flatter us, since they work in float64.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def attention(q, k, v, y):
    score = q @ k.mT * q.shape[-1] ** -0.5
    score += np.triu(np.full(score.shape[1:], -np.inf, np.float32), 1)
    softmax(score, score)
    np.matmul(score, v, out=y)


def collatz(seed, limit, steps):
    steps[:] = 0
    v, at = seed, np.arange(len(seed))
    for _ in range(limit):
        live = v != 1
        v, at = v[live], at[live]
        steps[at] += 1
        v = np.where(v & 1, 3 * v + 1, v >> 1)


def conv2d_nchw(x, f, y):
    windows = sliding_window_view(np.pad(x[0], ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))
    y[0] = np.tensordot(f, windows, ((1, 2, 3), (0, 3, 4)))


def depthwise_nhwc(x, f, y):
    windows = sliding_window_view(np.pad(x, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
    np.clip(np.einsum("yxcrs,rsc->yxc", windows[::2, ::2], f), 0, 6, out=y)


def dequant_gemv(packed, scale, x, y):
    pairs = packed.view(np.uint8).reshape(*scale.shape, -1)
    low, high = (codes.astype(np.float32) - 8 for codes in (pairs & 15, pairs >> 4))
    even, odd = (x[start::2].reshape(pairs.shape[1:]) for start in (0, 1))
    sums = np.einsum("igk,gk->ig", low, even) + np.einsum("igk,gk->ig", high, odd)
    np.sum(sums * scale, axis=1, out=y)


def edit_distance(a, b, row):
    row[:] = steps = np.arange(len(row), dtype=np.int32)
    for letter in a:
        np.minimum(row[:-1] + (b != letter), row[1:] + 1, out=row[1:])
        row[0] += 1
        np.add(np.minimum.accumulate(row - steps), steps, out=row)


def equalize(x, count, y):
    count[:] = np.bincount(x.ravel(), minlength=256)
    np.take((count.cumsum() * 255 // x.size).astype(np.uint8), x, out=y)


def gelu(x, bias, y):
    v = x + bias
    np.multiply(0.5 * v, 1 + np.tanh(0.7978845608 * (v + 0.044715 * v * v * v)), out=y)


def jacobi2d(x, steps, y):
    y[:] = x
    for _ in range(steps):
        y[1:-1, 1:-1] = 0.25 * (y[:-2, 1:-1] + y[2:, 1:-1] + y[1:-1, :-2] + y[1:-1, 2:])


def layernorm(x, gain, bias, eps, y):
    np.subtract(x, x.mean(axis=1, keepdims=True), out=y)
    y /= np.sqrt(np.vecdot(y, y) / x.shape[1] + eps)[:, None]
    y *= gain
    y += bias


def linear_symbolic(x, w, bias, y):
    np.maximum(x @ w.T + bias, 0, out=y)


def matmul(a, b, c):
    np.matmul(a, b, out=c)


def max_pool(x, y):
    rows = np.maximum(x[::2], x[1::2])
    np.maximum(rows[:, ::2], rows[:, 1::2], out=y)


def nbody(place, pull):
    square = sum((axis - axis[:, None]) ** 2 for axis in place.T) + 0.25
    weight = 1 / (square * np.sqrt(square))
    pull[:] = weight @ place - weight.sum(axis=1, keepdims=True) * place


def small_solve(lower, b, x):
    x[:] = np.linalg.solve(lower, b)


def softmax(x, y):
    np.subtract(x, x.max(axis=-1, keepdims=True), out=y)
    np.exp(y, out=y)
    y /= y.sum(axis=-1, keepdims=True)


def spmv_csr(value, column, x, y, start):
    filled = start[1:] > start[:-1]
    y[:] = 0
    y[filled] = np.add.reduceat(value * x.take(column), start[:-1][filled])


def transpose(x, y):
    y[:] = x.T
