"""One PageRank step that scatters along a list of edges."""

import numpy as np
from tvm_tirx.script import tirx as T

nodes, edges = T.dynamic("nodes"), T.dynamic("edges")


@T.function
def main(
    From: T.Tensor((edges,), "int32"),
    To: T.Tensor((edges,), "int32"),
    Degree: T.Tensor((nodes,), "int32"),
    Rank: T.Tensor((nodes,), "float32"),
    Next: T.Tensor((nodes,), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for v in range(nodes):
        Next[v] = 0.15 / T.cast(nodes, "float32")
    for e in range(edges):
        Next[To[e]] += 0.85 * Rank[From[e]] / T.cast(Degree[From[e]], "float32")


program = main
TOLERANCE = 1e-5


def arguments(rng):
    count = 25_000
    source, target = (rng.integers(0, count, 300_000, np.int32) for _ in range(2))
    degree = np.bincount(source, minlength=count).astype(np.int32)
    return [
        source,
        target,
        degree,
        rng.random(count, np.float32) / count,
        np.full(count, 777, np.float32),
    ]


def expected(source, target, degree, rank, following):
    shares = np.bincount(target, rank[source] / degree[source], rank.size)
    return {4: 0.15 / rank.size + 0.85 * shares}
