"""Helpers for tests that compile and run a program."""

import numpy as np

import tirx_mlir


def run(program, *arguments, **options):
    """Call a program's `main`, and give its result."""
    return tirx_mlir.compile(program, **options)["main"](*arguments)


def run_at_all_levels(program, *arguments):
    """`run` at the default level, checking that `opt_level=0` leaves the same bits."""
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
    plain = run(program, *copies, opt_level=0)
    result = run(program, *arguments)
    assert result == plain
    for optimised, reference in zip(arguments, copies, strict=True):
        np.testing.assert_array_equal(optimised, reference)
    return result
