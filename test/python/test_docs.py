"""The docs agree with the product."""

import os
import re
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tirx_dialect.tirx import Tirx
from tirx_lowering.registry import REGISTERED

ROOT = Path(__file__).parents[2]
GENERATED = runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("name", GENERATED)
def test_generated_pages_are_current(name):
    # A new process, since other tests register ops and passes of their own.
    code = f"import runpy; print(end=runpy.run_path('docs/generate.py')['PAGES'][{name!r}]())"
    command = [sys.executable, "-X", "utf8", "-c", code]
    fresh = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    assert (ROOT / "docs" / name).read_text("utf-8") == fresh, "run `make docs`"


def test_every_op_and_pass_has_reference_text():
    assert [op.OPERATION_NAME for op in Tirx.operations if not op.__doc__] == []
    assert [name for name, entry in REGISTERED.items() if not entry.description] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_program_prints_what_it_says(tmp_path):
    program = "".join(code_blocks(ROOT / "README.md", "python"))
    (tmp_path / "readme.py").write_text(program)
    printed = subprocess.check_output([sys.executable, "readme.py"], cwd=tmp_path, text=True)
    assert f"# {printed}" in program


def test_the_commands_of_the_tools_page_succeed(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    script = "".join(code_blocks(ROOT / "docs" / "tools.md", "sh"))
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    assert (tmp_path / "matmul.so").exists()
    assert (tmp_path / "out" / "C.npy").exists()
