"""The wheel, built by way of an sdist, works away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("dialect", "lowering", "python", "tools")


def check_output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    check_output(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_source_file_and_nothing_else(wheel):
    sources = {
        file.relative_to(ROOT / root).as_posix()
        for root in PACKAGES
        for pattern in ("*.py", "py.typed", "*.irdl.mlir")
        for file in (ROOT / root).rglob(pattern)
    }
    with zipfile.ZipFile(wheel) as archive:
        held = {name.split(".data/")[-1] for name in archive.namelist() if "-info/" not in name}
    assert held == sources | {"data/share/cmake/Tirx/TirxConfig.cmake"}


def test_the_installed_tools_compile_and_run_a_kernel_without_tvm(wheel, tmp_path):
    site = tmp_path / "site"
    install = ["install", "--no-deps", "--no-index", "--no-compile", "--target", site, wheel]
    check_output(sys.executable, "-m", "pip", *install)
    (site / "tvm_tirx.py").write_text("raise ImportError('TVM is not installed')")
    shutil.copy(ROOT / "examples" / "relu.mlir", tmp_path)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    def python(code):
        return check_output(sys.executable, "-c", code, **outside).strip()

    origins = python(
        "import tirx_dialect as d, tirx_lowering as l, tirx_mlir as m, tirx_tools as t, numpy;"
        "numpy.save('x', numpy.arange(-1022, 2, dtype='f'));"
        "print(*(package.__file__ for package in (d, l, m, t)), sep='\\n')"
    )
    assert all(Path(origin).is_relative_to(site) for origin in origins.splitlines())
    check_output(site / "bin" / "tirx-run", "relu.mlir", "x.npy", "-o", ".", **outside)
    assert python("import numpy; print(numpy.load('Y.npy').sum())") == "1.0"
    check_output(site / "bin" / "tirx-opt", "relu.mlir", "--tirx-to-llvm", "-o", "low", **outside)
    text = check_output(site / "bin" / "tirx-translate", "--mlir-to-llvmir", "low", **outside)
    assert "@__tvm_ffi_relu" in text
