"""A matrix product with symbolic sizes, in parallel rows and 32-wide vector strips."""

import numpy as np

import tirx_mlir
from tirx_mlir.script import tirx as T

m, n, k = T.dynamic("m"), T.dynamic("n"), T.dynamic("k")


@T.function
def matmul(
    A: T.Tensor((m, k), "float32"), B: T.Tensor((k, n), "float32"), C: T.Tensor((m, n), "float32")
):
    T.func_attr({"tirx.noalias": True})
    for i in T.parallel(m):
        for strip in range((n + 31) // 32):
            total = T.alloc_tensor(ty_args=[T.Tensor((32,), "float32")])
            for v in T.vectorized(32):
                total[v] = 0.0
            for p in range(k):
                for v in T.vectorized(32):
                    if strip * 32 + v < n:
                        total[v] += A[i, p] * B[p, strip * 32 + v]
            for v in T.vectorized(32):
                if strip * 32 + v < n:
                    C[i, strip * 32 + v] = total[v]


if __name__ == "__main__":
    library = tirx_mlir.compile(matmul)
    print(library)

    rng = np.random.default_rng(0)
    a, b = rng.random((100, 70), np.float32), rng.random((70, 45), np.float32)
    c = np.empty((100, 45), np.float32)
    library["matmul"](a, b, c)
    np.testing.assert_allclose(c, a @ b, rtol=1e-5)
    print("The product agrees with numpy's.")

    try:
        library["matmul"](a, b, c[:99])
    except ValueError as error:
        print(f"A wrong call is refused: {error}")
