"""The commands of the tutorial, and of the page on other tools, print what those pages say."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def follow(page, folder):
    """Save the page's files and run its commands. Gives the output that no block has claimed."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    text, printed = (ROOT / "docs" / page).read_text("utf-8"), ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if language == "sh":
            command = ["bash", "-e", "-o", "pipefail", "-c", block]
            environment = os.environ | {"PATH": path}
            printed += subprocess.check_output(command, cwd=folder, env=environment, text=True)
        elif language == "text":
            assert [line for line in block.splitlines() if line not in printed] == [], printed
            printed = ""
        else:
            (folder / block.split()[1]).write_text(block, "utf-8")
    return printed


def test_the_tutorial_leads_to_a_pass_with_a_lit_test(tmp_path):
    follow("tutorial.md", tmp_path)
    assert "tirx.floormod" not in (tmp_path / "masked.mlir").read_text()


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-22-tools")
def test_the_commands_for_stock_tools_succeed(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert "1.000000e+02" in follow("interop.md", tmp_path)
