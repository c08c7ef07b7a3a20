"""The benchmarks and the docs that need apache-tvm still work."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
harness = runpy.run_path(str(ROOT / "benchmarks" / "harness.py"))


@pytest.mark.parametrize("path", sorted(ROOT.glob("benchmarks/*stir/*.py")), ids=lambda p: p.stem)
def test_a_benchmark_kernel_agrees_with_numpy(path):
    case = harness["load_case"](path)
    harness["checked_arguments"](case, harness["compile_ours"](case.program)["main"])


def test_the_transformer_block_agrees_with_tvm():
    flags = ["--length", "5", "--width", "128", "--seconds", "0"]
    script = ROOT / "benchmarks" / "transformer_block.py"
    assert "| symbolic |" in subprocess.check_output([sys.executable, script, *flags], text=True)


def test_the_programs_of_the_docs_run(tmp_path):
    programs = re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs/stir.md").read_text(), re.M | re.S
    )
    (tmp_path / "page.py").write_text("".join(programs))
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "model.so").exists()
