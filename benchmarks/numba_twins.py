"""The loops of each kernel in plain/, in Numba. Floats keep their width, and sums their order."""

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import float32

# Like both compilers, it may fuse a multiply with an add, and does not check for division by zero.
kernel = numba.njit(fastmath={"contract"}, error_model="numpy")
ZERO = float32(0)
LOWEST = np.finfo(float32).min


@kernel
def attention(q, k, v, y):
    heads, length, width = q.shape
    score = np.empty(length, float32)
    for h in range(heads):
        for i in range(length):
            peak = LOWEST
            for j in range(i + 1):
                score[j] = 0
                for d in range(width):
                    score[j] += q[h, i, d] * k[h, j, d]
                score[j] *= float32(width**-0.5)
                peak = max(peak, score[j])
            total = ZERO
            for j in range(i + 1):
                score[j] = np.exp(score[j] - peak)
                total += score[j]
            for d in range(width):
                y[h, i, d] = 0
                for j in range(i + 1):
                    y[h, i, d] += score[j] * v[h, j, d]
                y[h, i, d] /= total


@kernel
def collatz(seed, limit, steps):
    for i in range(len(seed)):
        v, count = seed[i], 0
        while v != 1 and count != limit:
            v = v // 2 if v % 2 == 0 else 3 * v + 1
            count += 1
        steps[i] = count


@kernel
def conv2d_nchw(image, f, out):
    _, channels, height, width = image.shape
    for b, o, y, x in np.ndindex(out.shape):
        out[b, o, y, x] = 0
        for c in range(channels):
            for r in range(3):
                for s in range(3):
                    iy, ix = y + r - 1, x + s - 1
                    pixel = image[b, c, iy, ix] if 0 <= iy < height and 0 <= ix < width else ZERO
                    out[b, o, y, x] += pixel * f[o, c, r, s]


@kernel
def depthwise_nhwc(image, f, out):
    side, _, channels = image.shape
    padded = np.empty((side + 2, side + 2, channels), float32)
    for y in range(side + 2):
        for x in range(side + 2):
            for c in range(channels):
                inside = 1 <= y <= side and 1 <= x <= side
                padded[y, x, c] = image[y - 1, x - 1, c] if inside else ZERO
    for y, x in np.ndindex(out.shape[:2]):
        for c in range(channels):
            out[y, x, c] = 0
            for r in range(3):
                for s in range(3):
                    out[y, x, c] += padded[2 * y + r, 2 * x + s, c] * f[r, s, c]
            out[y, x, c] = min(max(out[y, x, c], ZERO), float32(6))


@intrinsic
def _from_half_bits(context, bits):
    """Numba has no float16 on CPUs."""

    def generate(context, builder, signature, operands):
        return builder.fpext(builder.bitcast(operands[0], ir.HalfType()), ir.FloatType())

    return numba.float32(numba.uint16), generate


@kernel
def _dequant_gemv(packed, scale_bits, x, y):
    for i in range(len(y)):
        y[i] = 0
        for k in range(len(x)):
            code = (packed[i, k // 8] >> (k % 8 * 4)) & 15
            y[i] += (float32(code) - float32(8)) * _from_half_bits(scale_bits[i, k // 32]) * x[k]


def dequant_gemv(packed, scale, x, y):
    _dequant_gemv(packed, scale.view(np.uint16), x, y)


@kernel
def edit_distance(a, b, row):
    for j in range(len(row)):
        row[j] = j
    for i in range(len(a)):
        diagonal = row[0]
        row[0] += 1
        for j in range(len(b)):
            replaced = diagonal + (a[i] != b[j])
            diagonal = row[j + 1]
            row[j + 1] = min(replaced, min(row[j], row[j + 1]) + 1)


@kernel
def equalize(image, count, out):
    height, width = image.shape
    table = np.empty(256, np.uint8)
    count[:] = 0
    for y in range(height):
        for x in range(width):
            count[image[y, x]] += 1
    seen = 0
    for v in range(256):
        seen += count[v]
        table[v] = seen * 255 // image.size
    for y in range(height):
        for x in range(width):
            out[y, x] = table[image[y, x]]


@kernel
def gelu(x, bias, y):
    for i in range(len(x)):
        for j in range(len(bias)):
            v = x[i, j] + bias[j]
            inner = float32(0.7978845608) * (v + float32(0.044715) * v * v * v)
            y[i, j] = float32(0.5) * v * (float32(1) + np.tanh(inner))


@kernel
def jacobi2d(x, steps, y):
    n = len(x)
    following = np.empty_like(x)
    for i in range(n):
        for j in range(n):
            y[i, j] = x[i, j]
    for _ in range(steps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                following[i, j] = 0.25 * (y[i - 1, j] + y[i + 1, j] + y[i, j - 1] + y[i, j + 1])
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                y[i, j] = following[i, j]


@kernel
def layernorm(x, gain, bias, eps, y):
    rows, width = x.shape
    for i in range(rows):
        total = spread = ZERO
        for j in range(width):
            total += x[i, j]
        mean = total / float32(width)
        for j in range(width):
            spread += (x[i, j] - mean) * (x[i, j] - mean)
        scale = float32(1) / np.sqrt(spread / float32(width) + float32(eps))
        for j in range(width):
            y[i, j] = (x[i, j] - mean) * scale * gain[j] + bias[j]


@kernel
def linear_symbolic(x, w, bias, y):
    for i, j in np.ndindex(y.shape):
        total = ZERO
        for p in range(x.shape[1]):
            total += x[i, p] * w[j, p]
        y[i, j] = max(total + bias[j], ZERO)


@kernel
def matmul(a, b, c):
    for i, j in np.ndindex(c.shape):
        c[i, j] = 0
        for k in range(len(b)):
            c[i, j] += a[i, k] * b[k, j]


@kernel
def max_pool(image, out):
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            for c in range(3):
                out[y, x, c] = 0
                for r in range(2):
                    for s in range(2):
                        out[y, x, c] = max(out[y, x, c], image[2 * y + r, 2 * x + s, c])


@kernel
def nbody(place, pull):
    for i in range(len(place)):
        pull[i] = 0
        for j in range(len(place)):
            square = 0.25
            for axis in range(3):
                square += (place[j, axis] - place[i, axis]) ** 2
            weight = 1 / (square * np.sqrt(square))
            for axis in range(3):
                pull[i, axis] += (place[j, axis] - place[i, axis]) * weight


@kernel
def small_solve(lower, b, x):
    for i in range(len(b)):
        rest = b[i]
        for j in range(i):
            rest -= lower[i, j] * x[j]
        x[i] = rest / lower[i, i]


@kernel
def softmax(x, y):
    rows, width = x.shape
    for i in range(rows):
        peak, total = LOWEST, ZERO
        for j in range(width):
            peak = max(peak, x[i, j])
        for j in range(width):
            y[i, j] = np.exp(x[i, j] - peak)
            total += y[i, j]
        for j in range(width):
            y[i, j] /= total


@kernel
def spmv_csr(value, column, x, y, start):
    for i in range(len(y)):
        total = ZERO
        for p in range(start[i], start[i + 1]):
            total += value[p] * x[column[p]]
        y[i] = total


@kernel
def transpose(x, y):
    for j in range(y.shape[0]):
        for i in range(y.shape[1]):
            y[j, i] = x[i, j]
