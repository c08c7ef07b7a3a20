"""Base64 encoding of 1536 bytes through an alphabet table."""

import numpy as np
from tvm_tirx.script import tirx as T

GROUPS = 512


@T.function
def main(
    X: T.Tensor((3 * GROUPS,), "uint8"),
    Alphabet: T.Tensor((64,), "uint8"),
    Y: T.Tensor((4 * GROUPS,), "uint8"),
):
    T.func_attr({"tirx.noalias": True})
    for g in range(GROUPS):
        word: T.int32 = 0
        for b in range(3):
            word = (word << 8) | T.cast(X[3 * g + b], "int32")
        for d in range(4):
            Y[4 * g + d] = Alphabet[(word >> (18 - 6 * d)) & 63]


program = main


def arguments(rng):
    letters = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
    x = rng.integers(0, 256, 3 * GROUPS, np.uint8)
    return [x, np.array(list(letters), np.uint8), np.full(4 * GROUPS, 7, np.uint8)]


def expected(x, alphabet, y):
    digits = np.unpackbits(x).reshape(-1, 6) @ (1 << np.arange(5, -1, -1))
    return {2: alphabet[digits]}
