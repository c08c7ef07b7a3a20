"""Byte histogram: one kernel clears the bins, the next adds shared and then global atomics."""

import numpy as np
from tvm_tirx.script import tirx as T

N, BLOCKS, BINS = 1_000_000, 64, 256


@T.function
def main(X: T.Tensor((N,), "uint8"), Count: T.Tensor((BINS,), "int32")):
    T.func_attr({"tirx.noalias": True})
    with T.launch_thread("blockIdx.x", 1), T.launch_thread("threadIdx.x", BINS) as tx:
        Count[tx] = 0
    with T.launch_thread("blockIdx.x", BLOCKS) as bx, T.launch_thread("threadIdx.x", BINS) as tx:
        bins = T.alloc_shared((BINS,), "int32")
        bins[tx] = 0
        T.gpu_storage_sync("shared")
        i: T.int32 = bx * BINS + tx
        while i < N:
            T.cuda.atomic_add(T.address_of(bins[T.cast(X[i], "int32")]), 1)
            i += BLOCKS * BINS
        T.gpu_storage_sync("shared")
        T.cuda.atomic_add(T.address_of(Count[tx]), bins[tx])


program = main


def arguments(rng):
    x = rng.normal(120, 50, N).clip(0, 255).astype(np.uint8)
    return [x, np.full(BINS, 777, np.int32)]


def expected(x, count):
    return {1: np.bincount(x, minlength=BINS).astype(np.int32)}


def opencl_launches(x, count):
    return [("clear", (1,), (BINS,), (count,)), ("tally", (BLOCKS,), (BINS,), (x, count))]
