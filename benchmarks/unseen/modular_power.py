"""Square-and-multiply powers modulo a runtime prime in int64, with a while loop."""

import numpy as np
from tvm_tirx.script import tirx as T

N = 12_000


@T.function
def main(
    Base: T.Tensor((N,), "int64"),
    Power: T.Tensor((N,), "int32"),
    prime: T.int64,
    Y: T.Tensor((N,), "int64"),
):
    for i in range(N):
        result: T.int64 = T.int64(1)
        square: T.int64 = Base[i] % prime
        rest: T.int32 = Power[i]
        while rest > 0:
            if rest % 2 == 1:
                result = result * square % prime
            square = square * square % prime
            rest = rest // 2
        Y[i] = result


program = main


def arguments(rng):
    base, power = rng.integers(0, 2**40, N, np.int64), rng.integers(0, 2**24, N, np.int32)
    return [base, power, 998_244_353, np.full(N, 777, np.int64)]


def expected(base, power, prime, y):
    pairs = zip(base.tolist(), power.tolist(), strict=True)
    return {3: np.array([pow(b, e, prime) for b, e in pairs], np.int64)}
