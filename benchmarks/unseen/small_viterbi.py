"""The best path's score to each of 24 states, after 100 steps."""

import numpy as np
from tvm_tirx.script import tirx as T

STEPS, STATES = 100, 24


@T.function
def main(
    Move: T.Tensor((STATES, STATES), "float32"),
    Emit: T.Tensor((STEPS, STATES), "float32"),
    Score: T.Tensor((STEPS, STATES), "float32"),
):
    for s in range(STATES):
        Score[0, s] = Emit[0, s]
    for t in range(1, STEPS):
        for s in range(STATES):
            best: T.float32 = T.min_value(ty="float32")
            for previous in range(STATES):
                best = T.max(best, Score[t - 1, previous] + Move[previous, s])
            Score[t, s] = best + Emit[t, s]


program = main


def arguments(rng):
    return [rng.standard_normal((rows, STATES), np.float32) for rows in (STATES, STEPS, STEPS)]


def expected(move, emit, score):
    score = emit.copy()
    for t in range(1, STEPS):
        score[t] += (score[t - 1, :, None] + move).max(axis=0)
    return {2: score}
