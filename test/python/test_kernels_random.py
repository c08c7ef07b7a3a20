"""Random kernels leave the same values as their threads do when Python runs them."""

import numpy as np
import pytest

import tirx_mlir
from random_kernels import Kernel, module_source
from reference_threads import expected_arguments
from scripts import define


@pytest.mark.parametrize("seed", range(10))
def test_random_kernels_match_the_reference(seed):
    kernel = Kernel(seed)
    program, arguments = define(module_source([kernel.script]), "Module"), kernel.arguments()
    tirx_mlir.compile(program, opt_level=3 if seed % 3 == 0 else 0)[kernel.name](*arguments)
    for actual, wanted in zip(arguments, expected_arguments(kernel), strict=True):
        np.testing.assert_array_equal(actual, wanted, kernel.script)
