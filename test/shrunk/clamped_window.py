"""LLVM's SLP vectoriser put a use before its definition here, and the back end aborted."""

from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

N14 = 16
N15 = 16
N16 = 8


@I.ir_module
class Module:
    @T.function
    def main(
        X17: T.Tensor((N15, N16 + 2, N14 + 2), "float32"), Y18: T.Tensor((N15, N16, N14), "float32")
    ):
        i19 = T.int32(0)
        for i20 in range(N16):
            W21 = T.alloc_tensor(ty_args=[T.Tensor((N14,), "float32")])
            for i22 in range(N14):
                W21[i22] = T.float32(0)
            for i23 in range(3):
                for i24 in range(3):
                    for i25 in range(N14):
                        W21[i25] = (
                            W21[i25]
                            - X17[
                                i19,
                                T.max(T.min(i20 * 1 + i23 * 2 - 1, N16 + 2 - 1), 0),
                                T.max(T.min(i25 * 1 + i24 - 1, N14 - 1), 0),
                            ]
                        )
            for i26 in range(N14):
                Y18[i19, i20, i26] = W21[i26]


program = Module
call = {"seed": 15106}
