"""Where a script may be written, what takes it, and that it needs no TVM."""

import ast
import linecache
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import tirx_mlir
from processes import run_python
from tirx_mlir.script import from_source

ROOT = Path(__file__).parents[2]
TOOLS = Path(sysconfig.get_path("scripts"))
SOURCE = '''\
from tirx_mlir.script import tirx as T

if True:
    @T.function(
        private=False,
    )
    def main(k: T.int32) -> T.int32:
        """Naïve.
Its second line is not indented.
        """
        π = k + 1
        return π * 2
'''
WITHOUT_TVM = "import sys; sys.modules.update(tvm=None, tvm_tirx=None)\n"


@pytest.mark.parametrize(
    "encoded",
    [
        SOURCE.encode(),
        SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
        SOURCE.replace("    ", "\t").rstrip().encode(),
        ("# coding: latin-1\n\f\n" + SOURCE.replace("π", "é")).encode("latin-1"),
    ],
    ids=["plain", "windows", "tabs", "latin-1"],
)
def test_a_file_in_any_form(encoded, tmp_path):
    (path := tmp_path / "kernel.py").write_bytes(encoded)
    assert tirx_mlir.compile(path)["main"](2) == 6


def test_an_edited_file_is_read_again(tmp_path):
    path = tmp_path / "kernel.py"
    for factor in (2, 30):
        path.write_text(SOURCE.replace("* 2", f"* {factor}"), "utf-8")
        assert tirx_mlir.compile(f"{path}:main")["main"](2) == 3 * factor


def test_a_notebook_cell(monkeypatch):
    cell = "<cell 1>"
    monkeypatch.setitem(linecache.cache, cell, (0, None, SOURCE.splitlines(True), cell))
    exec(compile(SOURCE, cell, "exec"), namespace := {"__name__": "__main__"})
    assert namespace["main"](2) == 6


def test_exec_finds_the_text_that_it_ran_among_others():
    texts = [SOURCE.replace("k: T.int32", f"k: T.{dtype}") for dtype in ("int8", "int64")]
    narrow, wide = texts
    for text, dtype in [(narrow, "int8"), (wide, "int64")]:
        exec(text, namespace := {})
        assert str(namespace["main"].params[0].ty) == dtype


def test_a_timed_cell_whose_last_expression_is_run_apart():
    cell = SOURCE.replace("π", "timed") + "main(2)"
    all_but_last = ast.Module(ast.parse(cell).body[:-1], [])
    exec(compile(all_but_last, "<timed exec>", "exec"), namespace := {"__name__": "__main__"})
    assert namespace["main"](2) == 6


def test_a_function_without_any_source_is_refused():
    code = compile(SOURCE.replace("π", "lost"), "<lost>", "exec")
    with pytest.raises(tirx_mlir.CompileError, match="source of 'main' cannot be found"):
        exec(code, {})


def test_from_source_gives_the_last_definition():
    text = """
        @T.function
        def helper(k: T.int32) -> T.int32:
            return k * FACTOR

        @I.ir_module
        class Module:
            @T.function
            def main(k: T.int32) -> T.int32:
                return helper(k) + 1
    """
    assert from_source(text, {"FACTOR": 5}).main(2) == 11
    with pytest.raises(tirx_mlir.CompileError, match="defines no"):
        from_source("x = 1")


def test_the_tools_take_a_script(tmp_path):
    (path := tmp_path / "kernel.py").write_text(SOURCE, "utf-8")
    text = subprocess.check_output([TOOLS / "tirx-translate", "--import-tvm", f"{path}:main"])
    assert tirx_mlir.compile(tirx_mlir.parse(text))["main"](2) == 6
    assert b"42" in subprocess.check_output([TOOLS / "tirx-run", path, "20"])


def test_a_tool_quotes_a_faulty_line_once(tmp_path):
    (path := tmp_path / "kernel.py").write_text(SOURCE.replace("k + 1", "k / 2"), "utf-8")
    done = subprocess.run([TOOLS / "tirx-run", path], capture_output=True, encoding="utf-8")
    assert done.stderr.splitlines()[1:] == ["        π = k / 2", "            ^"]


def test_a_first_call_needs_neither_tvm_nor_the_slow_imports_of_tvm_ffi():
    checks = """
print(main(2), [name for name in ("tvm_ffi", "ml_dtypes", "torch") if name in sys.modules])
try:
    main(1 << 40)
except ValueError as error:
    print(str(error)[:15])
"""
    assert run_python(WITHOUT_TVM + SOURCE + checks) == "6 []\nargument #0 (k)"


@pytest.mark.parametrize("folder", ["plain", "tuned", "gpu_cases"])
def test_the_benchmark_kernels_run_where_tvm_cannot_be_imported(folder, tmp_path):
    for path in (ROOT / "benchmarks" / folder).glob("*.py"):
        if "T.ptx" not in (text := path.read_text("utf-8")):
            (tmp_path / path.name).write_text(text.replace("tvm_tirx.", "tirx_mlir."), "utf-8")
    script = """
import pathlib, runpy, numpy as np, tirx_mlir
for path in pathlib.Path(sys.argv[1]).glob("*.py"):
    case = runpy.run_path(str(path))
    arguments = case["arguments"](np.random.default_rng(0))
    expected = {at: np.array(held, float) for at, held in case["expected"](*arguments).items()}
    tirx_mlir.compile(case["program"])["main"](*arguments)
    for at, held in expected.items():
        error = np.linalg.norm(arguments[at].astype(float) - held)
        assert error <= case.get("TOLERANCE", 0) * np.linalg.norm(held), path
    print(path.stem)
"""
    passed = run_python(WITHOUT_TVM + script, tmp_path)
    assert len(passed.split()) == len(list(tmp_path.glob("*.py"))) > 5


def test_the_examples_of_the_script_page_print_what_they_say(tmp_path):
    page = (ROOT / "docs" / "script.md").read_text("utf-8")
    program = "".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S))
    (path := tmp_path / "page.py").write_text(WITHOUT_TVM + program, "utf-8")
    printed = subprocess.check_output([sys.executable, path], text=True)
    assert printed.splitlines() == re.findall(r"print\(.*\)  # (.*)", program)
