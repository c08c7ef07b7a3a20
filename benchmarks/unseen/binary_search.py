"""The place of each query in a sorted table, by a while loop."""

import numpy as np
from tvm_tirx.script import tirx as T

SIZE, QUERIES = 5000, 30_000


@T.function
def main(
    Table: T.Tensor((SIZE,), "float32"),
    Query: T.Tensor((QUERIES,), "float32"),
    Place: T.Tensor((QUERIES,), "int32"),
):
    T.func_attr({"tirx.noalias": True})
    for q in range(QUERIES):
        low: T.int32 = 0
        high: T.int32 = SIZE
        while low < high:
            middle = (low + high) // 2
            if Table[middle] < Query[q]:
                low = middle + 1
            else:
                high = middle
        Place[q] = low


program = main


def arguments(rng):
    table = np.sort(rng.standard_normal(SIZE, np.float32))
    return [table, rng.standard_normal(QUERIES, np.float32), np.full(QUERIES, 777, np.int32)]


def expected(table, query, place):
    return {2: np.searchsorted(table, query)}
