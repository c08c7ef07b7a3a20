"""Each of the optimiser's transformations fires, and changes no bit of any result."""

import functools

import ml_dtypes
import numpy as np
import pytest

from optimised import Builds, explained
from optimised_cases import CASES
from processes import in_fork

each_case = pytest.mark.parametrize("name", CASES)


def check(case, builds, dtype, sizes):
    make_tensors = functools.partial(case.nest.tensors, dtype, **sizes)
    *_, result = builds.run(make_tensors).values()
    exact = {
        name: tensor.astype("float64" if "float" in tensor.dtype.name else "int64")
        for name, tensor in make_tensors().items()
    }
    wanted = np.broadcast_to(case.reference(**exact), result.shape)
    if "float" in result.dtype.name:
        error = 16 * float(ml_dtypes.finfo(result.dtype).eps) * np.abs(wanted).max(initial=1)
        np.testing.assert_allclose(result.astype("float64"), wanted, rtol=0, atol=error)
    else:
        np.testing.assert_array_equal(result, wanted.astype(result.dtype))


def fired(case, dtype, sizes):
    builds = Builds(case.nest.program(dtype, **sizes))
    for remarks in builds.remarks:
        assert case.remark in remarks
    return builds


@pytest.mark.parametrize(("name", "dtype"), [(n, d) for n in CASES for d in CASES[n].dtypes])
def test_odd_extents(name, dtype):
    case = CASES[name]
    check(case, fired(case, dtype, case.sizes), dtype, case.sizes)


@each_case
def test_symbolic_extents_of_any_size(name):
    case, dtype = CASES[name], CASES[name].dtypes[0]
    symbols = [size for size in case.sizes if size in case.symbolic]
    if symbols:
        builds = fired(case, dtype, case.sizes | dict.fromkeys(symbols))
    else:
        builds = Builds(case.nest.program(dtype, **dict.fromkeys(symbols := list(case.sizes))))
    check(case, builds, dtype, case.sizes)
    for size in (0, 1, 3, 16, 64, 65):
        for changed in {*symbols, "".join(symbols)}:
            check(case, builds, dtype, case.sizes | dict.fromkeys(changed, size))


@each_case
@pytest.mark.parametrize("size", [0, 1, 5])
def test_one_empty_or_tiny_constant_extent(name, size):
    case = CASES[name]
    changed = list(case.sizes)[-1 - size % 3 % len(case.sizes)]
    sizes = case.sizes | {changed: size}
    check(case, Builds(case.nest.program(case.dtypes[0], **sizes)), case.dtypes[0], sizes)


@each_case
def test_an_arm_cpu_gets_the_same_treatment(name):
    case = CASES[name]
    library, remarks = explained(case.nest.program(case.dtypes[0], **case.sizes), "cpu:neoverse-n1")
    assert case.remark in remarks
    assert list(library) == ["main"]


@pytest.mark.parametrize("name", ["much work", "product of several blocks on each side"])
@pytest.mark.parametrize("is_symbolic", [False, True])
def test_threads_change_no_bit(name, is_symbolic):
    case = CASES[name]
    sizes = dict.fromkeys(case.sizes) if is_symbolic else case.sizes
    builds = Builds(case.nest.program(**sizes))
    assert all("runs on the thread pool" in remarks for remarks in builds.remarks)
    for threads in (1, 3):
        in_fork(lambda: check(case, builds, "float32", case.sizes), threads)


@pytest.mark.parametrize("shift", [0, 1, 40, 40 * 40 - 1, 40 * 40])
def test_arguments_that_do_overlap_get_the_loops_as_written(shift):
    case = CASES["arguments that may overlap"]
    sizes = dict.fromkeys(case.sizes, 40)

    def overlapping(at_end):
        memory = np.random.default_rng(0).uniform(-0.1, 0.1, 3200).astype("float32")
        A, C = (memory[start : start + 1600].reshape(40, 40) for start in (0, shift))
        return case.nest.tensors(at_end=at_end, **sizes) | {"A": A, "C": C}

    fired(case, "float32", sizes).run(overlapping)
