"""A comparison kept alive the padding of a masked load, which AVX2 then read unmasked."""

from tvm_tirx.script import tirx as T


@T.function
def main(
    X0: T.Tensor((1,), "int64"),
    X8: T.Tensor((1,), "float32"),
    X9: T.Tensor((1,), "float32"),
    Y10: T.Tensor((1,), "int64"),
    n: T.int32,
):
    ViewX9 = T.decl_tensor(
        X9.data, ty_args=[T.Tensor((1,), "float32", layout=T.TileLayout(T.S[(1,) : (3,)]))]
    )
    for i in T.vectorized(n):
        if X8[i * 3] < ViewX9[i]:
            Y10[i] = X0[i]


program = main
call = {"seed": 15485, "values": {"n": 1}}
