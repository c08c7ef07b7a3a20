"""Gravity between all pairs, one thread per body, with the others staged in shared tiles."""

import numpy as np
from tvm_tirx.script import tirx as T

N, THREADS = 1024, 128


@T.function
def main(Bodies: T.Tensor((N, 4), "float32"), Pull: T.Tensor((N, 3), "float32")):
    T.func_attr({"tirx.noalias": True})
    bx = T.launch_thread("blockIdx.x", N // THREADS)
    tx = T.launch_thread("threadIdx.x", THREADS)
    tile = T.alloc_shared((THREADS, 4), "float32")
    i = bx * THREADS + tx
    x = Bodies[i, 0]
    y = Bodies[i, 1]
    z = Bodies[i, 2]
    ax: T.float32 = 0.0
    ay: T.float32 = 0.0
    az: T.float32 = 0.0
    for part in range(N // THREADS):
        for c in T.vectorized(4):
            tile[tx, c] = Bodies[part * THREADS + tx, c]
        T.gpu_storage_sync("shared")
        for j in range(THREADS):
            dx = tile[j, 0] - x
            dy = tile[j, 1] - y
            dz = tile[j, 2] - z
            nearness = T.rsqrt(dx * dx + dy * dy + dz * dz + 0.01)
            strength = tile[j, 3] * nearness * nearness * nearness
            ax += dx * strength
            ay += dy * strength
            az += dz * strength
        T.gpu_storage_sync("shared")
    Pull[i, 0] = ax
    Pull[i, 1] = ay
    Pull[i, 2] = az


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.random((N, 4), dtype=np.float32), np.full((N, 3), 777, np.float32)]


def expected(bodies, pull):
    places, masses = bodies[:, :3].astype(np.float64), bodies[:, 3]
    gaps = places - places[:, None]
    strengths = masses * ((gaps**2).sum(axis=2) + 0.01) ** -1.5
    return {1: (gaps * strengths[..., None]).sum(axis=1)}


def opencl_launches(*arrays):
    return [("nbody", (N // THREADS,), (THREADS,), arrays)]
