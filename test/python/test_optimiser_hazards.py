"""Nests that invite a transformation which would be wrong, or which needs special care."""

import functools

import numpy as np
import pytest

import random_idioms
import tirx_mlir
from optimised import Builds, Nest
from processes import in_fork

SQUARE = "A: tensor(64, 64)"
MATRICES = "A: tensor(32, 64), B: tensor(64, 32), S: tensor(32, 32), C: tensor(32, 32)"
BUMP = """
@T.function(private=True)
def bump(D: tensor(64), i: T.int32) -> T.float32:
    D[i] = D[i] + 1
    return D[i]
"""
HAZARDS = {}


def hazard(name, parameters, body, *scalars, dtype="float32", **options):
    HAZARDS[name] = Nest(parameters, body, **options), dtype, scalars


hazard(
    "a load before the first iteration's store",
    "A: tensor(1), B: tensor(32)",
    """
    for k in range(32):
        before = A[0]
        if k == 0:
            A[0] = 100
        B[k] = before
    """,
)
hazard(
    "a first step inside tiles, some of them empty",
    f"{MATRICES}, n: T.int32",
    """
    for io, ko, ii in T.grid(4, 8, 8):
        for ki in range(n - ii):
            for j in range(32):
                if ko == 0 and ki == 0 and j != 5:
                    C[io * 8 + ii, j] = S[j, ii]
                C[io * 8 + ii, j] += A[io * 8 + ii, ko * 8 + ki] * B[ko * 8 + ki, j]
    """,
    6,
)
hazard(
    "a first step that the neighbouring iteration reads",
    f"{SQUARE}, D: tensor(65)",
    """
    for k, j in T.grid(64, 64):
        if k == 0:
            D[j] = 1
        D[j] += A[k, j] * D[j + 1]
    """,
)
hazard(
    "a first step that overwrites what its outer loop loaded",
    f"{SQUARE}, D: tensor(64)",
    """
    for k in range(64):
        first = D[0]
        for j in range(64):
            if k == 0:
                D[j] = first + 1
            A[k, j] += first
    """,
)
hazard(
    "flat positions taken apart again, in two bases",
    "At: tensor(40, of='int32'), From: tensor(9, 11, of='int32'), A: tensor(5, 4, 5)",
    """
    for i in range(40):
        x = From[At[i] // 11, At[i] % 11]
        A[x // 20, x % 20 // 5, x % 5] += A[x // 20, i % 4, x % 4]
    """,
)
hazard(
    "a concatenation of short odd rows",
    "A: tensor(9, 4), B: tensor(9, 81), C: tensor(9, 85)",
    """
    for i, j in T.grid(9, 85):
        C[i, j] = B[i, j - 4] if j >= 4 else A[i, j]
    """,
)
hazard(
    "an update in vectors with a constant tail",
    "A: tensor(7, 190), D: tensor(190)",
    """
    for k in range(7):
        for j in T.vectorized(190):
            D[j] += A[k, j]
    """,
)
hazard(
    "tiles with steps and moving begins",
    MATRICES,
    """
    for io in range(0, 32, 8):
        for ko, jo in T.grid(4, 2):
            for i in range(io, io + 8):
                for k in range(ko * 16, ko * 16 + 16):
                    for j in range(16):
                        C[i, jo * 16 + j] += A[i, k] * B[k, jo * 16 + j]
    """,
)
hazard(
    "tiles whose order a dependence relies on",
    SQUARE,
    """
    for io, j, ii in T.grid(7, 63, 8):
        A[io * 8 + ii, j + 1] += A[io * 8 + ii + 1, j]
    """,
)
hazard(
    "tiles that overlap by one element",
    SQUARE,
    """
    for io, k, ii in T.grid(7, 5, 9):
        A[0, io * 8 + ii] = A[0, io * 8 + ii] * 0.5 + A[k + 1, ii]
    """,
)
hazard(
    "a product of so few rows that nothing is packed",
    "A: tensor(3, 200), B: tensor(200, 128), C: tensor(3, 128)",
    """
    for i, j, k in T.grid(3, 128, 200):
        C[i, j] += A[i, k] * B[k, j]
    """,
)
hazard(
    "a short row of state, and a guard that the row ignores",
    f"{SQUARE}, D: tensor(40), E: tensor(40)",
    """
    for t in range(64):
        for j in range(40):
            D[j] = D[j] * 0.5 + A[t, j]
        for j in range(40):
            if A[t, 0] > D[1]:
                E[j] += D[j]
    """,
)
hazard(
    "a border that is found by equality",
    "A: tensor(9, 200), B: tensor(9, 200)",
    """
    for i, j in T.grid(9, 200):
        if i == 0 or j == 0 or j > 197 or not j != 2:
            B[i, j] = A[i, j]
        else:
            B[i, j] = A[i - 1, j - 1] + A[i, j + 2]
    """,
)
hazard(
    "two sides that store alike, with a load of the first store between",
    "A: tensor(200), B: tensor(201), C: tensor(200)",
    """
    for i in range(200):
        if A[i] > 0.5:
            B[i] = A[i]
            C[i] = B[i] + 1
        elif A[i] > 0:
            C[i] = 2
            B[i + 1] = 3
        else:
            B[i] = 4
            C[i] = 5
    """,
)
hazard(
    "counts under guards, and a variable that follows the loop",
    f"{SQUARE}, D: tensor(8192), N: tensor(3, of='int32')",
    """
    N[0] = 0
    N[1] = 0
    for i, j in T.grid(64, 64):
        if A[i, j] > 0.5:
            N[0] += 1
        elif A[i, j] > 0:
            N[1] = i
        else:
            N[2] += j
    at: T.int32 = 0
    for i in range(4096):
        D[at + 1] = D[at]
        at += 2
    """,
)
hazard(
    "a scan in place, which reads its own element too",
    SQUARE,
    """
    for i in range(64):
        for j in range(1, 63):
            A[i, j] = A[i, j] + A[i, j - 1] * 0.5 + A[i, j + 1]
    """,
)
hazard(
    "a guarded load of the element that the next iteration overwrites",
    "A: tensor(4, 64), B: tensor(4, 64), C: tensor(4, 64)",
    """
    for i, j in T.grid(4, 20):
        if i == 1:
            if A[i, j] > T.uint8(50):
                B[i, j] = T.cast(j, dtype)
            else:
                B[i, j] = A[i, j + 1]
                A[i, j] = T.uint8(3)
        elif C[i, j] > B[i, j]:
            B[i, j] = T.cast(j, dtype)
            A[i, j] += C[i, j]
        else:
            A[i, j] += T.cast(j, dtype)
            B[i, j] = A[i, 2 * j] + A[i, j]
    """,
    dtype="uint8",
)
for kind in ("float32", "uint8", "float8_e4m3fn"):
    hazard(
        f"a guarded exchange of {kind}",
        "M: tensor(200, of='int32'), A: tensor(200), B: tensor(200), n: T.int32",
        """
        for i in range(n):
            if M[i] > 50:
                old = A[i]
                A[i] = T.cast(3, dtype)
                B[i] = old
            else:
                B[i] = T.cast(2, dtype)
        """,
        199,
        dtype=kind,
    )
hazard(
    "a parallel tile that needs the tile before it",
    "A: tensor(9 * 16384)",
    """
    for io in range(8):
        for ii in T.parallel(16384):
            A[io * 16384 + ii + 16384] = A[io * 16384 + ii] + 1
    """,
)
hazard(
    "a load of the last iteration's element, whose address this one has just stored to",
    "A: tensor(200), B: tensor(64)",
    """
    diagonals = T.TileLayout(T.S[(66, 66) : (1, 1)])
    V = T.decl_tensor(A.data, ty_args=[T.Tensor((66, 66), "float32", layout=diagonals)])
    for i in range(1, 64):
        V[i, 64 - i] = B[i]
        B[i] = V[i - 1, 65 - i]
    """,
)
hazard(
    "an index from forty steps that each divide the last three times",
    "K: tensor(64, of='int32'), H: tensor(1009)",
    "for i in range(64):\n    h0 = K[i]\n"
    + "".join(f"    h{n + 1} = h{n} // 3 + h{n} % 5 + h{n} // 2\n" for n in range(40))
    + "    H[h40 % 1009] += 1",
)
for length in (0, 7, 32, 50, 200):
    hazard(
        f"{length} bytes of a row, some of them under a guard",
        "A: tensor(200), B: tensor(200), C: tensor(200), N: tensor(1, of='int32'), n: T.int32",
        f"""
        for i in range(n):
            B[i] = A[i] + T.uint8(1)
        for i in range(n):
            C[i] += B[i] if A[i] > T.uint8(50) else T.uint8(3)
        for i in range(n):
            N[0] += T.cast(C[i], "int32")
        for i in range({length}):
            A[i] += B[i] if C[i] > T.uint8(50) else C[i]
        """,
        length,
        dtype="uint8",
    )
for byte in ("uint8", "int8"):
    hazard(
        f"a filter over {byte} that just fits in 16 bits, and one that does not",
        "A: tensor(201), B: tensor(200), C: tensor(200)",
        """
        for i in range(201):
            A[i] = T.cast(i * 77, dtype)
        for i in range(200):
            edge = T.cast(A[i], "int32") * 63 - T.cast(A[i + 1], "int32") * 64
            B[i] = T.cast(T.min(T.abs(edge // 37), 200) + (edge >> 9), dtype)
        for i in range(200):
            C[i] = T.cast((T.cast(A[i], "int32") * 257 + 1) >> 9, dtype)
        """,
        dtype=byte,
    )
hazard(
    "a guarded load of what the inner loop overwrites",
    f"{SQUARE}, n: T.int32",
    """
    for i in range(64):
        first = A[0, i] if i < n else T.float32(0)
        for j in range(64):
            A[j, i] += first
    """,
    50,
)
hazard(
    "copies of copies, allocated in the other order",
    "A: tensor(8, 64), C: tensor(8, 64)",
    """
    Q, P = T.alloc_local((8, 64), dtype), T.alloc_local((8, 64), dtype)
    for i, j in T.grid(8, 64):
        P[i, j] = A[i, j]
    for i, j in T.grid(8, 64):
        Q[i, j] = P[7 - i, j]
    for i, j in T.grid(8, 64):
        C[i, j] = Q[7 - i, j] * 2
    """,
)
hazard(
    "a copy whose source an expression changes",
    "A: tensor(8, 64), C: tensor(8, 64), n: T.int32",
    """
    P = T.alloc_local((8, 64), dtype)
    for i, j in T.grid(8, 64):
        P[i, j] = A[i, j]
    old = T.atomic_add(A.ptr_to([0, 0]), T.float32(1)) if n > 0 else T.float32(0)
    for i, j in T.grid(8, 64):
        C[i, j] = P[7 - i, j] * old
    """,
    1,
)
hazard(
    "an expression with a store, beside a row's sum",
    f"{SQUARE}, C: tensor(64), D: tensor(64)",
    """
    for i in range(64):
        total: T.float32 = 0
        unused = bump(D, i) if i < 9 else T.float32(0)
        for k in range(64):
            total += A[i, k]
        C[i] = total
    """,
    helpers=BUMP,
)
hazard(
    "an index from which the variable cancels",
    f"{SQUARE}, C: tensor(64)",
    """
    for i, k in T.grid(64, 64):
        C[(i + k) - k] += A[i, k]
    """,
)
hazard(
    "a factor that both the row and the lane decide",
    MATRICES,
    """
    for i, j in T.grid(32, 32):
        scale = S[i, j]
        for k in range(64):
            C[i, j] += A[i, k] * B[k, j] * scale
    """,
)
hazard(
    "a bound that both the row and the lane decide",
    MATRICES,
    """
    for i, j in T.grid(32, 32):
        limit = i + j
        for k in range(64):
            if k < limit:
                C[i, j] += A[i, k] * B[k, j]
    """,
)
hazard(
    "a division in the first iteration of none",
    "A: tensor(2), n: T.int32, d: T.int32",
    """
    for k in range(n):
        if k == 0 and 7 // d > 0:
            A[0] = 100
        A[1] += A[0]
    """,
    *(0, 0),
)
hazard(
    "a division in a guarded bound",
    f"{SQUARE}, n: T.int32, d: T.int32",
    """
    for i in range(64):
        if d != 0:
            for j in range(n // d):
                A[i, j] *= 2
    """,
    *(5, 0),
)
hazard(
    "a division in the bound of a loop that is never reached",
    f"{SQUARE}, n: T.int32, d: T.int32",
    """
    for i in range(n):
        for j in range(5 // d):
            A[j, i] *= 2
    """,
    *(0, 0),
)
hazard(
    "a division that only padding would reach",
    "A: tensor(13, 64), C: tensor(13), d: T.int32",
    """
    for i in range(13):
        total: T.int32 = 1
        for k in range(64):
            total = total * 3 % 1000 + A[i, k]
            if A[i, k] == 0:
                total += k // d
        C[i] = total
    """,
    0,
    dtype="int32",
)
hazard(
    "symbolic loops around no work",
    f"{SQUARE}, n: T.int32",
    """
    for i, k, j in T.grid(n, n, 0):
        A[i, k] = A[i, j] * 2
    """,
    5,
)
hazard(
    "a triangle of unknown size whose loads are always in bounds",
    "A: tensor(16, 16), B: tensor(16, 16), C: tensor(40, 40), n: T.int32",
    """
    for i in range(n):
        for j in range(i):
            total: T.float32 = 0
            for k in range(16):
                total += A[i % 16, k] * B[k, j % 16]
            C[i, j] = total
    """,
    40,
)
hazard(
    "an effect inside a vectorized loop, in a large nest",
    "A: tensor(1024, 1024), C: tensor(1)",
    """
    for i in range(1024):
        for j in T.vectorized(1024):
            A[i, j] = T.atomic_add(C.ptr_to([0]), 1)
    """,
    dtype="int32",
)
hazard(
    "an integer sum beside too many recurrences to compare",
    "A: tensor(64), B: tensor(150, 65), C: tensor(1)",
    "total: T.int32 = 0\nfor i in range(64):\n    total += A[i]\n"
    + "".join(f"    B[{row}, i + 1] = B[{row}, i] + 1\n" for row in range(150))
    + "C[0] = total",
    dtype="int32",
)
hazard(
    "the sign of a product that wraps",
    "A: tensor(256)",
    """
    for i in range(256):
        if T.int64(T.uint64(i) * T.uint64(0x9E3779B97F4A7C15)) < 0:
            A[i] = 0
    """,
)
hazard(
    "a divisor that is zero just past the last row",
    "A: tensor(13, 64), C: tensor(13), n: T.int32",
    """
    for i in range(n):
        weight = T.float32(1000 // (n - i))
        for k in range(64):
            C[i] += A[i, k] * weight
    """,
    13,
)
hazard(
    "an unaligned store in a loop from the least int32",
    "A: tensor(1001)",
    """
    for i in range(-(2**31) + 1, -(2**31) + 1001):
        A[i + (2**31 - 1) + 1] = T.float32(i % 7)
    """,
)
RANGED = "A: tensor(37, 64), B: tensor(64, 37), C: tensor(37, 37), begin: T.int32, end: T.int32"
EVERY_KIND = """
    for i in range(begin, end):
        for j in range(begin, end):
            for k in range(64):
                C[i - begin, j - begin] += A[i - begin, k] * B[k, j - begin]
    for i in range(begin, end):
        for k in range(begin, end):
            C[i - begin, 0] += A[i - begin, k - begin]
    for i in range(begin, end):
        for k in range(begin, end):
            B[k - begin, i - begin] = A[i - begin, k - begin]
    for i in range(begin, end):
        C[2, i - begin] += T.float32(i % 7)
    """
hazard("loops that end at the greatest int32", RANGED, EVERY_KIND, 2**31 - 38, 2**31 - 1)
hazard("loops whose end is far below their begin", RANGED, EVERY_KIND, 2**31 - 38, 5 - 2**31)
hazard(
    "exits from the loops in each lane",
    "A: tensor(37, 53), C: tensor(53)",
    """
    for j in range(53):
        total: T.int32 = 0
        for k in range(37):
            if A[k, j] > 90:
                break
            if A[k, j] < 20:
                continue
            total += k
        if total == 3:
            continue
        C[j] = total
    """,
    dtype="int32",
)
hazard(
    "an unchanging load that every iteration skips",
    "A: tensor(53), C: tensor(53), n: T.int32",
    """
    for j in range(53):
        if n > 52:
            continue
        C[j] = A[n] + A[j]
    """,
    53,
)
hazard(
    "views of the tensors being written",
    f"{SQUARE}, C: tensor(64, 64)",
    """
    crosswise, bits = A.permute(1, 0), C.view("int32")
    for i, j in T.grid(64, 64):
        A[i, j] = crosswise[i, j] + C[i, j]
    for i, j in T.grid(64, 64):
        bits[i, j] ^= T.int32(crosswise[i, j] * 99) & 255
    for i in range(64):
        row = A.sub[i]
        for k in range(64):
            C[i, 0] += row[k]
    """,
    noalias=False,
)
hazard(
    "elements exchanged across the diagonal",
    SQUARE,
    """
    for i, j in T.grid(64, 64):
        A[i, j], A[j, i] = A[j, i] * 2, A[i, j] + 1
    """,
)
hazard(
    "a scan that stores to an element twice",
    "A: tensor(37, 64), C: tensor(37, 32)",
    """
    for i in range(37):
        total: T.float32 = 0
        for k in range(64):
            total = total * total * 0.01 + total / (A[i, k] * A[i, k] + 2) + A[i, k] * 3
            C[i, k // 2] = total
            A[i, k] = total
    """,
)
hazard(
    "a product of looked-up values",
    'A: tensor(37, 64, of="uint8"), L: tensor(99), C: tensor(37, 37)',
    """
    for i, j, k in T.grid(37, 37, 64):
        C[i, j] += L[A[i, k]] * L[A[j, k]]
    """,
)
hazard(
    "two roundings that a temporary keeps apart",
    'A: tensor(64, of="int64"), C: tensor(64)',
    """
    wide = T.alloc_local((64,), "float64")
    for i in range(64):
        wide[i] = A[i] * T.int64(2**54) + T.int64(2**36 + 1)
    for i in range(64):
        C[i] = wide[i]
    """,
)
hazard(
    "sums of a function, down columns and along rows",
    "A: tensor(300, 300), C: tensor(300)",
    """
    for j, k in T.grid(300, 300):
        C[j] += T.exp(A[k, j])
    for j, k in T.grid(300, 300):
        C[j] += T.exp(A[j, k])
    """,
)

for size in (16, 256):
    hazard(
        f"indices that wrap at {size}, in a loop that is left to LLVM",
        f"A: tensor({size}, {size}), B: tensor({size}, {size}), n: T.int32",
        f"""
        for y, x in T.grid(n, {size}):
            total: T.int32 = 0
            for a, b in T.grid(3, 3):
                row, column = y + a + {size - 1}, x + b + {size - 1}
                total += T.cast(A[row & {size - 1}, column & {size - 1}], "int32")
            B[y, x] = T.cast(total // 9, dtype)
        """,
        size,
        dtype="uint8",
    )
hazard(
    "every other element of even rows, from a start known only at run time",
    "A: tensor(3, 80), B: tensor(3, 39), first: T.int32",
    """
    for i, j in T.grid(3, 39):
        B[i, j] = A[i, 2 * j + first] - A[i, 2 * j] + A[i, 2 * j + 1]
    """,
    3,
)
hazard(
    "an index that runs on into the next row of a temporary",
    "A: tensor(9, 32), B: tensor(8, 40)",
    """
    P = T.alloc_tensor(ty_args=[tensor(9, 32)])
    for i, j in T.grid(9, 32):
        P[i, j] = T.exp(A[i, j])
    for i, j in T.grid(8, 40):
        B[i, j] = P[i, j]
    """,
)
for side in (2, 5):
    hazard(
        f"a NaN anywhere in a window of {side} by {side}",
        f"A: tensor({side}, 300), B: tensor(290), C: tensor(290)",
        f"""
        for i, j in T.grid({side}, 300):
            A[i, j] = T.sqrt(A[i, j] + 0.97)
        for j in range(290):
            for a, b in T.grid({side}, {side}):
                B[j] = T.max(B[j], A[a, j + b])
                C[j] = T.min(C[j], A[a, j + b])
        """,
    )
hazard(
    "a window that wraps round both ends",
    "A: tensor(50), B: tensor(50)",
    """
    for x in range(50):
        B[x] = A[(x + 49) % 50] - A[(x - 2) % 50] + A[(x + 101) % 50] * A[T.truncmod(x + 3, 50)]
    """,
)
hazard(
    "an elimination whose pivot column is among those that it updates",
    SQUARE,
    """
    for k in range(8):
        for i in range(k + 1, 64):
            for j in range(k, 64):
                A[i, j] -= A[i, k] * A[k, j]
    """,
)
hazard(
    "a running best that is also an element of the row",
    "A: tensor(300)",
    """
    for i in range(300):
        if A[i] > A[200]:
            A[200] = A[i] - 1
    """,
)


@pytest.mark.parametrize("name", HAZARDS)
def test_the_result_is_that_of_the_loops_as_written(name):
    nest, dtype, scalars = HAZARDS[name]
    make_tensors = functools.partial(nest.tensors, dtype)
    in_fork(lambda: Builds(nest.program(dtype)).run(make_tensors, *scalars), threads=3)


TWO_BLOCKS = """
func.func @main(%A: memref<65xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %P = "tirx.alloc"() : () -> memref<65xf32>
  cf.br ^next(%A : memref<65xf32>)
^next(%same: memref<65xf32>):
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<65xf32>, index) -> f32
    "tirx.store"(%P, %a, %i) : (memref<65xf32>, f32, index) -> ()
    %p = "tirx.load"(%P, %i) : (memref<65xf32>, index) -> f32
    %after = arith.addi %i, %c1 : index
    "tirx.store"(%same, %p, %after) : (memref<65xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
"""


def test_tensors_may_come_from_another_block_under_any_name():
    def spread_the_first():
        a = np.arange(7, 72, dtype="float32")
        tirx_mlir.compile(tirx_mlir.parse(TWO_BLOCKS))["main"](a)
        np.testing.assert_array_equal(a, 7)

    in_fork(spread_the_first, threads=1)


@pytest.mark.parametrize("idiom", random_idioms.IDIOMS)
@pytest.mark.parametrize("seed", range(12))
def test_random_idioms_keep_their_bits(idiom, seed):
    random_idioms.check(idiom, seed)
