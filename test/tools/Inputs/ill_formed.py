from tvm_tirx.script import tirx as T


@T.function(check_well_formed=False)
def escapes(out: T.Tensor((4,), "int32")):
    for i in range(4):
        out[i] = 0
    out[0] = i


@T.function
def tiled(a: T.Tensor((32,), "float32")):
    T.cuda.tile.apply(T.ptx["mov.b32"], a[0:16], T.float32(0))
