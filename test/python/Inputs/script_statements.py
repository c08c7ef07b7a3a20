"""Python's statements, and the script's scoping rules, in a program for both front ends."""
# ruff: noqa: C416, F821

from __future__ import annotations

from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

SIZE, WEIGHTS = 8, [1.5, 2.5, 4.0]
m = T.dynamic("m", "int64")


def weighted(A, i):
    return sum(A[i + at] * weight for at, weight in enumerate(WEIGHTS))


def clear(A):
    with T.serial(SIZE) as i:
        with T.if_(A[i] > 0):
            with T.then_():
                T.tensor_store(A, [i], 0)
            with T.else_(), T.while_(A[i] < 0):
                T.tensor_store(A, [i], A[i] + 1)
                T.break_()


@T.inline
def twice(A, value, scale=2):
    A[0] = value * scale
    A[1] = value
    return A[0], A[1]


@T.macro
def leave(code):
    return code


@T.meta_class
class Counter:
    def __init__(self):
        self.count = T.alloc_local((1,), "int32").value

    @T.inline
    def add(self, amount):
        self.count[0] += amount


@I.ir_module
class Module:
    I.module_attrs({"note": 1})
    LIMIT = 5

    @T.function(private=True)
    def factorial(k: T.int32) -> T.int32:
        if k <= 1:
            return 1
        else:
            return k * Module.factorial(k - 1)

    @T.function
    def fill(A: T.Tensor((SIZE,), "float32"), value: T.float32):
        for i in T.vectorized(SIZE):
            A[i] = value

    @T.function
    def sizes(A: T.Tensor((n, m + 1), "uint8"), n: T.int32, p: T.handle, q: T.handle("int8")):
        for i, j in T.grid(m, (1, n)):
            A[j - 1, i] = (A[j - 1, i] >> 1 & 3 | 4 ^ i) + A.shape[1]
        if T.isnullptr(p):
            leave(1)
        for u in T.serial(2, n, step=2, dtype="uint32", unroll=2, annotations={"hint": "x"}):
            A[0, u] = -u.astype("int32")

    @T.function
    def main(A: T.Tensor((SIZE,), "float32"), B: T.Tensor((SIZE,), "int32"), k: T.int32):
        """A docstring."""
        T.func_attr({"tirx.noalias": True, "global_symbol": "entry", "notes": [1, "two", 3.0]})
        cls = Module
        cls.fill(A, T.float32(1))
        clear(A)
        total: T.f32 = 0
        count: T.int32
        count = 0
        fixed: T.let = A[0] * 2
        wide: T.let[T.int64] = T.int64(7)
        row: T.float32[4]
        first, (second, *others) = A[1], (A[2], A[3], A[4])
        same = again = k + 1
        hidden = 1
        if count <= k < 4 and not B[0] == 3 or k > SIZE:  # noqa: RUF021, SIM201
            hidden = 2
            total += hidden
        elif k != 5:
            total -= 1
        else:
            pass
        while count < k:
            count += 1
            if count % 2 == 0:
                continue
            if count > 100:
                break
            total *= A[count // 2] if count < 4 else 1
        for i in range(1, len([at for at in range(5)]), 2):
            row[i] = weighted(A, i)
            B[i] //= Module.factorial(i)
        if T.constexpr(SIZE > 4):
            chosen = first
        else:
            chosen = None

        @T.inline
        def bump(at):
            A[at] += total

        bump(2)
        low, high = twice(A, A[0] + 1)
        counter = Counter()
        counter.add(B[1])
        cell = T.local_scalar("int32", 3)
        cell <<= 1
        held = T.alloc_local((1,), "int32")
        held = cell + counter.count[0]
        assert k >= 0, "k is negative"
        assert k < 99, ("ValueError", ["k is ", "large"])
        x = T.int32()
        B[2] = T.Let(x * x, where={x: B[3] + 1}) + held[0] + same + again + hidden + wide
        A[7] = fixed + second + others[1] + chosen + low + high + row[1]
        with T.compute_scope(name="inner"), T.parallel_launch():
            for i in T.parallel(SIZE):
                B[i] = T.Select(B[i] > 0, T.abs(B[i]), T.ceildiv(k, 3))
        return total


program = Module
