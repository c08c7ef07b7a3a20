from tvm_tirx.script import tirx as T

print("a line that must stay out of the tool's output")
m, n = T.dynamic("m"), T.dynamic("n")


@T.function
def scale(X: T.Tensor((n,), "float32"), factor: T.float32, Y: T.Tensor((n,), "float32")):
    for i in T.parallel(n):
        Y[i] = X[i] * factor


@T.function
def differences(Edges: T.Tensor((m + 1,), "int32"), Widths: T.Tensor((m,), "int32")) -> T.int32:
    for i in range(m):
        Widths[i] = Edges[i + 1] - Edges[i]
    return Edges[m]


@T.function
def halve(X: T.Tensor((3,), "bfloat16"), Y: T.Tensor((3,), "float8_e5m2")):
    for i in range(3):
        Y[i] = T.cast(T.cast(X[i], "float32") * 0.5, "float8_e5m2")


@T.function
def padded(
    X: T.Tensor((2, 3), "int32", layout=T.TileLayout(T.S[(2, 3) : (1, 4)])),
    Y: T.Tensor((2, 3), "int32", layout=T.TileLayout(T.S[(2, 3) : (8, 2)])),
):
    for i, j in T.grid(2, 3):
        Y[i, j] = X[i, j] + 10


@T.function
def checked(X: T.Tensor((1,), "int64"), at: T.int64):
    assert at >= 0, "the position is negative"
    X[at] = at
