"""Prices of call options, from a logarithm, an exponential and two error functions."""

import math

import numpy as np
from tvm_tirx.script import tirx as T

n = T.dynamic("n", "int64")
RATE, SIGMA = 0.02, 0.3


@T.function
def main(
    Spot: T.Tensor((n,), "float32"),
    Strike: T.Tensor((n,), "float32"),
    Years: T.Tensor((n,), "float32"),
    Price: T.Tensor((n,), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for i in range(n):
        spread = SIGMA * T.sqrt(Years[i])
        d = (T.log(Spot[i] / Strike[i]) + RATE * Years[i]) / spread + 0.5 * spread
        delta = 0.5 + 0.5 * T.erf(d * 0.70710678)
        exercised = 0.5 + 0.5 * T.erf((d - spread) * 0.70710678)
        Price[i] = Spot[i] * delta - Strike[i] * T.exp(-RATE * Years[i]) * exercised


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.uniform(low, 3 * low, 50_001).astype(np.float32) for low in (40, 40, 0.5, 1)]


def expected(spot, strike, years, price):
    spot, years = spot.astype(np.float64), years.astype(np.float64)
    normal = np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2)
    spread = SIGMA * np.sqrt(years)
    d = (np.log(spot / strike) + RATE * years) / spread + spread / 2
    return {3: spot * normal(d) - strike * np.exp(-RATE * years) * normal(d - spread)}
