"""An integer sum whose loop never runs left the vectoriser no update to find."""

from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

N1 = 1


@I.ir_module
class Module:
    @T.function
    def main():
        i10 = T.int32(0)
        W11 = T.alloc_tensor(ty_args=[T.Tensor((N1,), "uint32")])
        s13: T.uint32 = T.uint32(1)
        for i17 in range(1, i10 + 1):
            W11[i17 - 3] = W11[i17 - 3]
            s13 += W11[i17 - 3]


program = Module
call = {"seed": 14474}
