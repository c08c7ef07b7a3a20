"""The programs in test/stored, which between them use every tirx op, and what each must compute."""

from pathlib import Path

import numpy as np
import pytest
import tvm_ffi

STORED = Path(__file__).parents[1] / "stored"


def after(function, *arrays):
    """The last array, once the function has run."""
    function(*arrays)
    return arrays[-1].tolist()


def check_calls(library):
    tvm_ffi.register_global_func("stored.seven", lambda: 7, override=True)
    assert library["distance"](-5) == 12


def check_control(library):
    assert library["odd_sum"](np.int32([3, 4, 5, 0, 7, -1])) == 8
    assert library["odd_sum"](np.int32([3, 4, -5, 0, 7, 1])) == -1
    assert after(library["strip_twos"], np.int64([96])) == [3]
    with pytest.raises(ValueError, match="-4 is not positive"):
        library["strip_twos"](np.int64([-4]))
    assert after(library["team"], *np.zeros((2, 8), np.int64)) == [49, 36, 25, 16, 9, 4, 1, 0]
    assert after(library["spawned"], np.zeros(8, np.int64)) == list(range(8))


def check_tensors(library):
    x = np.uint32([1, 2, 3, 4, 5])
    assert after(library["rotate"], x, np.zeros_like(x)) == [5, 1, 2, 3, 4]
    with pytest.raises(ValueError, match=r"\(Out\) has shape\[0\] = 4 instead of 5"):
        library["rotate"](x, np.zeros(4, np.uint32))
    floats = np.arange(1, 9, dtype=np.float32)
    assert after(library["lanes"], floats, np.full(4, -1, np.float32)) == [1, 12, -1, 448]
    assert after(library["tiles"], np.full(9, -1)) == [-1, 0, 4, 1, 5, 2, 6, 3, 7]
    assert library["apart"](floats[:4], floats[4:]) is True
    assert library["apart"](floats[:5], floats[4:]) is False
    assert [library["tally"](), library["tally"]()] == [5, 10]


def check_threads(library):
    neighbours, votes = np.zeros((2, 32), np.int32)
    library["warp"](neighbours, votes)
    assert neighbours.tolist() == [lane ^ 1 for lane in range(30)] + [0, 0]
    assert votes.view(np.uint32).tolist() == [0xAAAAAAAA] * 30 + [0, 0]
    assert after(library["reverse"], np.arange(64, dtype=np.float32)) == list(range(63, -1, -1))


def check_fragments(library):
    x = np.random.default_rng(0).integers(-9, 9, (16, 16)).astype(np.float16)
    assert after(library["gram"], x, np.zeros((16, 16), np.float32)) == (x @ x.T + 1).tolist()


def check_blocks(library):
    x = np.arange(16, dtype=np.float32).reshape(4, 4)
    assert after(library["row_sums"], x, np.ones(4, np.float32)) == [3, 15, 27, 39]


CHECKS = {
    "blocks": check_blocks,
    "fragments": check_fragments,
    "calls": check_calls,
    "control": check_control,
    "tensors": check_tensors,
    "threads": check_threads,
}
