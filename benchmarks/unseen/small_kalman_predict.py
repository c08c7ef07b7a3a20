"""A Kalman filter's prediction for 18 float64 states: F x and F P F' + Q."""

from tvm_tirx.script import tirx as T

N = 18
SQUARE = (N, N)


@T.function
def main(
    F: T.Tensor(SQUARE, "float64"),
    P: T.Tensor(SQUARE, "float64"),
    Q: T.Tensor(SQUARE, "float64"),
    X: T.Tensor((N,), "float64"),
    NextP: T.Tensor(SQUARE, "float64"),
    NextX: T.Tensor((N,), "float64"),
):
    left = T.alloc_local(SQUARE, "float64")
    for i in range(N):
        NextX[i] = 0.0
        for k in range(N):
            NextX[i] += F[i, k] * X[k]
    for i, j in T.grid(N, N):
        left[i, j] = 0.0
        for k in range(N):
            left[i, j] += F[i, k] * P[k, j]
    for i, j in T.grid(N, N):
        NextP[i, j] = Q[i, j]
        for k in range(N):
            NextP[i, j] += left[i, k] * F[j, k]


program = main
TOLERANCE = 1e-12


def arguments(rng):
    return [rng.standard_normal(s) for s in [SQUARE, SQUARE, SQUARE, N, SQUARE, N]]


def expected(f, p, q, x, next_p, next_x):
    return {4: f @ p @ f.T + q, 5: f @ x}
