"""The GPU bundle's runner, with the stand-in driver in place of a GPU and numpy for PyTorch."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

import stand_in

pytestmark = stand_in.needs_cuda_extra

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"


class PretendGpu:
    name = "no GPU"

    def __init__(self):
        self.arrays = []

    def upload(self, array):
        self.arrays.append(copy := array.copy())
        return stand_in.on_device(copy)

    def download(self, tensor, dtype):
        return next(array for array in self.arrays if array.ctypes.data == tensor.data_ptr())

    def wait(self):
        pass

    def on_other_stream(self, action):
        action()

    def capture(self, action):
        return action

    def seconds(self, action):
        return len(action()) * 1e-6


@pytest.mark.parametrize("operation", [np.add, np.subtract])
def test_the_runner_tells_right_results_from_wrong(operation, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import gpu_bundle
    import gpu_bundle_run

    monkeypatch.setattr(gpu_bundle_run, "ROUNDS", 1)
    gpu_bundle.add_ours(BENCHMARKS / "gpu_cases" / "vector_add.py", tmp_path / "case", "sm_90")

    def check(driver):
        gpu, facts = PretendGpu(), {}

        def kernel(_name, _configuration, parameters):
            addresses = [ctypes.c_void_p.from_address(at).value for at in parameters[:3]]
            by_address = {array.ctypes.data: array for array in gpu.arrays}
            operation(*(by_address[address] for address in addresses))

        driver.on_launch(kernel)
        if operation is np.add:
            gpu_bundle_run.run_case(gpu, tmp_path / "case", facts.update)
            assert (facts["ours"], "tvm" in facts) == ("right", False)
            assert facts["seconds"][0][0] == pytest.approx(1e-6)
        else:
            with pytest.raises(AssertionError, match="argument 2, called"):
                gpu_bundle_run.run_case(gpu, tmp_path / "case", facts.update)

    stand_in.in_child_with_driver(check)
