"""The remainder became a sum with a constant that had wrapped, promised not to overflow."""

from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T


@I.ir_module
class Module:
    @T.function
    def main(
        shares: T.Tensor((3, 3, 160), "uint32"), picks: T.Tensor((160,), "int32"), zero: T.int32
    ) -> T.int32:
        for i4 in T.vectorized(T.int32(0), T.int32(70), step=T.int32(1)):
            for i6 in T.unroll(zero + -2147483648, -2147483646, step=T.int32(1)):
                shares[i6 % T.int32(2) % T.int32(3), i4 % T.int32(1), T.int32(1)] = i4


program = Module
call = {
    "seed": 16032,
    "values": {"n": 1, "zero": 0},
    "ranges": {
        "picks": (0, 160),
        "first": (0, 9),
        "second": (0, 9),
        "source": (0, 9),
        "matrix": (0, 9),
        "shares": (0, 9),
    },
}
