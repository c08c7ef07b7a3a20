"""Small programs that the obvious mapping to MLIR would get wrong."""

import textwrap

import ml_dtypes
import numpy as np
import pytest

from kernels import run
from scripts import define

NAN, INF = np.nan, np.inf
BF16 = ml_dtypes.bfloat16

# Each case: the body of `main(x)`, the array before, and the array after.
CASES = {
    "a narrow sum wraps before it is halved": (
        "x[2] = (x[0] + x[1]) // T.uint8(2)",
        np.uint8([200, 100, 0]),
        [200, 100, 22],
    ),
    "a narrow increment can fall": (
        "x[1] = T.Cast('int8', x[0] + T.int8(1) > x[0])",
        np.int8([127, 9]),
        [127, 0],
    ),
    "an unsigned difference wraps": (
        "x[2] = (x[0] - x[1]) >> T.uint32(31)",
        np.uint32([1, 2, 9]),
        [1, 2, 1],
    ),
    "a narrow index wraps": (
        "t = T.alloc_tensor(ty_args=[T.Tensor((256,), 'uint8')])\n"
        "for i in T.vectorized(256):\n    t[x[0] + T.Cast('uint8', i)] = T.Cast('uint8', i)\n"
        "x[1] = t[3]",
        np.uint8([250, 0]),
        [250, 9],
    ),
    "an unsigned ramp wraps": (
        "x[T.ramp(0, 1, 4)] = T.ramp(x[0], T.uint32(1), 4)",
        np.uint32([2**32 - 2, 0, 0, 0]),
        [2**32 - 2, 2**32 - 1, 0, 1],
    ),
    "a signed value compared with an unsigned one is converted": (
        "x[1] = T.Cast('int32', x[0] < T.Cast('uint32', x[1]))",
        np.int32([-1, 5]),
        [-1, 0],
    ),
    "widening follows the source": (
        "x[0] = T.Cast('int64', T.Cast('uint8', x[0]))"
        " + T.Cast('int64', T.Cast('uint16', T.Cast('int8', x[0])))",
        np.int64([-2]),
        [254 + 65534],
    ),
    "a negative remainder indexes from the end": (
        "for i in T.vectorized(4):\n    x[4 + i] = x[(i - 2) % 4]",
        np.int32([1, 2, 3, 4, 0, 0, 0, 0]),
        [1, 2, 3, 4, 3, 4, 1, 2],
    ),
    "a division stays in a loop that does not run": (
        "d: T.let = x[0]\nfor i in range(d):\n    x[1] = 7 // d + 7 % d",
        np.int32([0, 5]),
        [0, 5],
    ),
    "a guarded division is not done for inactive lanes": (
        "for i in T.vectorized(4):\n    x[i] = T.if_then_else(x[i] != 0, 12 // x[i], -1)",
        np.int32([0, 5, 0, -5]),
        [-1, 2, -1, -3],
    ),
    "abs of an int8 minimum wraps": ("x[0] = T.abs(x[0])", np.int8([-128]), [-128]),
    "a swap reads both before it writes": (
        "a, b = x[0], x[1]\nx[0] = b\nx[1] = a",
        np.int32([1, 2]),
        [2, 1],
    ),
    "a vector store reads before it writes": (
        "x[T.ramp(1, 1, 4)] = x[T.ramp(0, 1, 4)]",
        np.int32([1, 2, 3, 4, 5]),
        [1, 1, 2, 3, 4],
    ),
    "a vectorized loop keeps its dependence": (
        "for i in T.vectorized(4):\n    x[i + 1] = x[i]",
        np.int32([1, 2, 3, 4, 5]),
        [1] * 5,
    ),
    "a vectorized histogram counts repeats": (
        "for i in T.vectorized(4):\n    x[4 + x[i]] = x[4 + x[i]] + 1",
        np.int32([1, 1, 0, 1, 0, 0]),
        [1, 1, 0, 1, 1, 3],
    ),
    "a ramp of stride zero leaves its last lane": (
        "x[T.ramp(0, 0, 4)] = T.ramp(1, 1, 4)",
        np.int32([0, 0]),
        [4, 0],
    ),
    "a vectorized loop can break": (
        "for i in T.vectorized(4):\n    if x[i] < 0:\n        break\n    x[i] = 0",
        np.int32([1, 2, -1, 4]),
        [0, 0, -1, 4],
    ),
    "an unrolled loop can continue": (
        "for i in T.unroll(1, 6, step=2):\n    if i == 3:\n        continue\n    x[i] = i",
        np.zeros(6, np.int32),
        [0, 1, 0, 0, 0, 5],
    ),
    "a local's address lets it be changed": (
        "v: T.int32 = 1\n"
        "alias = T.decl_tensor(T.address_of(v), ty_args=[T.Tensor((4,), 'uint8')])\n"
        "alias[1] = T.uint8(1)\nx[0] = v",
        np.int32([0]),
        [257],
    ),
    "a view keeps the offset that it was made with": (
        "row = x.sub[x[0]:]\nx[0] = 2\nrow[0] = 9",
        np.int32([1, 0, 0, 0]),
        [2, 9, 0, 0],
    ),
    "an allocation keeps the shape that it was made with": (
        "t = T.alloc_tensor(ty_args=[T.Tensor((2, x[0]), 'int32')])\n"
        "t[1, 0] = 7\nt[0, 1] = 8\nx[0] = 1\nx[1] = t[1, 0]",
        np.int32([3, 0]),
        [1, 7],
    ),
    "a chosen pointer aliases both": (
        "p: T.let = T.if_then_else(x[0] > 0, T.address_of(x[1]), T.address_of(x[2]))\n"
        "v = T.decl_tensor(p, ty_args=[T.Tensor((1,), 'int32')])\n"
        "x[1] = 1\nv[0] = 5\nx[0] = x[1]",
        np.int32([1, 0, 0]),
        [5, 5, 0],
    ),
    "a vector may start at any byte": (
        "v = T.decl_tensor(T.address_of(x[1]), ty_args=[T.Tensor((1,), 'uint8x16')])\n"
        "v[0] = v[0] + v[0]",
        np.ones(18, np.uint8),
        [1, *[2] * 16, 1],
    ),
    "three lanes are twelve bytes": (
        "v = T.decl_tensor(x.data, ty_args=[T.Tensor((2,), 'float32x3')])\nv[1] = v[0]",
        np.float32([1, 2, 3, 0, 0, 0, 9]),
        [1, 2, 3, 1, 2, 3, 9],
    ),
    "a true that was computed is stored as one": (
        "b = x.view('bool')\nb[T.ramp(0, 1, 4)] = T.Not(b[T.ramp(0, 1, 4)])",
        np.uint8([0, 1, 2, 0, 7]),
        [1, 0, 0, 1, 7],
    ),
    "a clamp keeps NaN": (
        "for i in T.vectorized(4):\n    x[i] = T.min(T.max(x[i], T.float32(0)), T.float32(1))",
        np.float32([NAN, -3, 0.5, INF]),
        [NAN, 0, 0.5, 1],
    ),
    "a running maximum keeps an early NaN": (
        "for i in range(1, 40):\n    x[0] = T.max(x[0], x[i])",
        np.float32([0, 1, NAN, *range(37)]),
        [NAN, 1, NAN, *range(37)],
    ),
    "a sum keeps its order": (
        "for i in T.vectorized(1, 17):\n    x[0] = x[0] + x[i]",
        np.float32([2**24, *[1] * 16]),
        [2**24, *[1] * 16],
    ),
    "an else branch runs for NaN": (
        "if x[0] < x[1]:\n    x[1] = T.float64(1)\nelif x[0] >= x[1]:\n    x[1] = T.float64(2)",
        np.float64([NAN, 0]),
        [NAN, 0],
    ),
    "a division by a constant is no product": (
        "x[0] = x[0] / T.float32(3)",
        np.float32([5]),
        [np.float32(5) / np.float32(3)],
    ),
    "negation reaches the sign of zero": (
        "x[0] = T.float32(1) / -x[0]",
        np.float32([0]),
        [-INF],
    ),
    "subnormals are not flushed": (
        "x[0] = x[0] * T.float32(0.5)",
        np.float32([2.0**-140]),
        [2.0**-141],
    ),
    "a round trip through a narrower float stays": (
        "x[0] = T.Cast('float64', T.Cast('float32', x[0]))\n"
        "x[1] = T.Cast('float64', T.Cast('float8_e4m3fn', x[1]))\n"
        "x[2] = T.Cast('float64', T.Cast('int32', x[2]))",
        np.float64([0.1, 17, -2.75]),
        [float(np.float32(0.1)), 16, -2],
    ),
    "a round trip of an integer through a float stays": (
        "x[0] = T.Cast('int32', T.Cast('float32', x[0]))",
        np.int32([2**24 + 1]),
        [2**24],
    ),
    "a bfloat16 accumulator stalls": (
        "s: T.bfloat16 = x[0]\nfor i in range(300):\n    s = s + x[1]\nx[0] = s",
        np.array([0, 1], BF16),
        [256, 1],
    ),
    "a float16 product rounds before it is added to": (
        "x[0] = x[0] * x[0] - x[1]",
        np.float16([256, 65504]),
        [INF, 65504],
    ),
    "a large float reaches the top of uint64": (
        "x[0] = T.Cast('uint64', T.Cast('float64', x[0]))",
        np.uint64([2**64 - 2049]),
        [2**64 - 2048],
    ),
}


@pytest.mark.parametrize(("body", "before", "after"), CASES.values(), ids=CASES)
def test_pitfall(body, before, after):
    header = f"@T.function\ndef main(x: T.Tensor({before.shape}, '{before.dtype}')):\n"
    program = define(header + textwrap.indent(body, "    "))
    for opt_level in (0, 3):
        x = before.copy()
        run(program, x, opt_level=opt_level)
        np.testing.assert_array_equal(x, np.array(after, x.dtype))
