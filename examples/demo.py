"""What `make demo` runs: one TIRx program through tirx-mlir and through TVM, checked and timed."""

import numpy as np
import tvm_tirx
from tvm_tirx.script import tirx as T

import tirx_mlir
from tirx_mlir.trial.timing import duration_text, measure

SIZE, ROWS, LANES = 384, 6, 16
Matrix = T.Tensor((SIZE, SIZE), "float32")


@T.function
def matmul(A: Matrix, B: Matrix, C: Matrix):
    T.func_attr({"tirx.noalias": True})
    for block in T.parallel(SIZE // ROWS):
        for strip in range(SIZE // LANES):
            tile = T.alloc_tensor(ty_args=[T.Tensor((ROWS, LANES), "float32")])
            for i in T.unroll(ROWS):
                for j in T.vectorized(LANES):
                    tile[i, j] = 0.0
            for k in range(SIZE):
                for i in T.unroll(ROWS):
                    for j in T.vectorized(LANES):
                        tile[i, j] += A[block * ROWS + i, k] * B[k, strip * LANES + j]
            for i in T.unroll(ROWS):
                for j in T.vectorized(LANES):
                    C[block * ROWS + i, strip * LANES + j] = tile[i, j]


def with_tirx_mlir():
    return tirx_mlir.compile(matmul)["matmul"]


def with_tvm():
    return tvm_tirx.tirx.compile(matmul, tvm_tirx.target.Target.from_device("cpu"))["matmul"]


if __name__ == "__main__":
    a, b = np.random.default_rng(0).random((2, SIZE, SIZE), np.float32)
    reference = np.einsum("ik,kj->ij", a, b, dtype=np.float64)
    print(f"A {SIZE} x {SIZE} float32 matrix product, checked against numpy:")
    for name, compiler in (("tirx-mlir", with_tirx_mlir), ("TVM", with_tvm)):
        # TVM wants its arrays aligned to 64 bytes, as its own tensors are.
        tensors = [tvm_tirx.runtime.tensor(array) for array in (a, b, np.zeros_like(a))]
        function = compiler()
        function(*tensors)
        np.testing.assert_allclose(tensors[2].numpy(), reference, rtol=1e-4)
        run = duration_text(measure(lambda: function(*tensors), seconds=0.5).best)
        build = duration_text(measure(compiler).best)
        print(f"  {name:10} correct   run {run:>8}   compile {build:>8}")
