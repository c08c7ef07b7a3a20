"""Export a shared library, and call it as a program without tirx-mlir would."""

import tempfile
from pathlib import Path

import numpy as np
import tvm_ffi

import tirx_mlir
from tirx_mlir.script import tirx as T

n = T.dynamic("n")


@T.function
def axpy(a: T.float32, X: T.Tensor((n,), "float32"), Y: T.Tensor((n,), "float32")):
    for i in range(n):
        Y[i] += a * X[i]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "axpy.so")
        tirx_mlir.compile(axpy).export(path)

        x, y = np.arange(4, dtype=np.float32), np.ones(4, np.float32)
        tvm_ffi.load_module(path).axpy(2.0, x, y)
    np.testing.assert_array_equal(y, [1, 3, 5, 7])
    print(f"The exported axpy gives {y}.")
