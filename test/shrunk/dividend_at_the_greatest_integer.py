"""Cancelling one division rebuilt another with a dividend that overflowed."""

from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T


@I.ir_module
class Module:
    @T.function
    def main(
        second: T.Tensor((2,), "int64"),
        source: T.Tensor((155,), "int64"),
        matrix: T.Tensor((1, 2), "int64"),
        shares: T.Tensor((1, 1, 2), "int64"),
        picks: T.Tensor((2,), "int32"),
    ) -> T.int32:
        for i2 in T.vectorized(T.int32(2147483625), T.int32(2147483639), step=T.int32(1)):
            second[T.int32(1)] = (
                matrix[T.int32(1) % T.int32(1), T.int32(1)]
                if source[picks[T.int32(1)]]
                < shares[
                    i2 % T.int32(1), i2 % T.int64(1), (i2 - T.int32(1)) // T.int32(11) % T.int32(2)
                ]
                else source[i2 - T.int32(2147483481)]
            )


program = Module
call = {
    "seed": 22012,
    "values": {"n": 8, "zero": 0},
    "ranges": {
        "picks": (0, 160),
        "first": (-4, 9),
        "second": (-4, 9),
        "source": (-4, 9),
        "matrix": (-4, 9),
        "shares": (-4, 9),
    },
    "overlaps": {"second": ("first", 0)},
}
