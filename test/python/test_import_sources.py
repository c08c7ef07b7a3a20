"""Live objects, Python files and saved JSON, with their source locations."""

import json
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from tvm_tirx import ir
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run
from refused import assert_refused

SOURCE = """\
from tvm_tirx.script import ir as I, tirx as T

n = T.dynamic("n", "int64")
SWIZZLED = T.ComposeLayout(1, 2, 2, T.TileLayout(T.S[(8, 8) : (8, 1)] + 2))


@T.inline
def bump(x, i):
    x[i] = x[i] + T.float32(0.1)


@I.ir_module
class Module:
    @T.function(private=True)
    def twice(v: T.uint64) -> T.uint64:
        return v * T.uint64(2) + T.uint64(2**63)

    @T.function
    def main(x: T.Tensor((n + 1,), "float32"), k: T.uint64) -> T.uint64:
        T.func_attr({"tirx.noalias": True, "target": T.target("llvm"), "note": [1, 0.5, "é"]})
        held = T.alloc_tensor(ty_args=[T.Tensor((8, 8), "float64", "local", 128, SWIZZLED)])
        assert k > T.uint64(0), ("ValueError", ["k ", "is zero"])
        for i in T.parallel(n, annotations={"mark": True, "count": 3}):
            bump(x, i)
        with T.compute_scope("specials"):
            held[0, 0] = T.float64("-inf")
            held[0, 1] = T.float64("nan")
            held[0, 2] = T.float64(-0.0)
            held[0, 3] = T.float64(5e-324)
            held[0, 4] = T.float64(1 / 3)
        with T.launch_thread("vthread", 2) as t:
            pair: T.let = (t, T.Shuffle([T.ramp(t, 2, 4)], [3]))
            while pair[1] < 0:
                T.call_packed("never.called", x, "text")
                break
        return Module.twice(k)
"""


def line_of(text):
    return 1 + next(at for at, line in enumerate(SOURCE.splitlines()) if text in line)


def with_locations(source):
    module = tirx_mlir.from_tvm(source)
    return module.operation.get_asm(enable_debug_info=True, use_local_scope=True)


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "kernel.py"
    path.write_text(SOURCE, encoding="utf-8")
    return path


@pytest.fixture
def saved(script):
    path = script.with_suffix(".json")
    path.write_text(ir.save_json(runpy.run_path(str(script))["Module"]), encoding="utf-8")
    return path


def refusal(source):
    with pytest.raises(tirx_mlir.CompileError) as caught:
        tirx_mlir.from_tvm(source)
    return str(caught.value)


def test_every_kind_of_source_gives_the_same_ir(script, saved):
    live = with_locations(runpy.run_path(str(script))["Module"])
    for source in (script, f"{script}:Module", saved, saved.read_bytes(), saved.read_text("utf-8")):
        assert with_locations(source) == live


def test_json_compiles_where_tvm_cannot_be_imported(saved):
    code = (
        "import sys; sys.modules['tvm_tirx'] = None; import numpy, tirx_mlir;"
        "print(tirx_mlir.compile(sys.argv[1])['main'](numpy.zeros(3, 'f4'), 4))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, saved], text=True)
    assert int(printed) == 2**63 + 8


def test_ops_keep_their_lines_and_the_call_of_their_macro(script):
    lines = with_locations(script).splitlines()
    (check,) = (line for line in lines if "is zero" in line)
    assert f'kernel.py":{line_of("assert k")}:' in check
    (loop,) = (line for line in lines if 'kind = "parallel"' in line)
    assert f'kernel.py":{line_of("T.parallel")}:' in loop
    (addition,) = (line for line in lines if "arith.addf" in line)
    places = list(map(int, re.findall(r'kernel\.py":(\d+):', addition)))
    assert places == [line_of("x[i] + T"), line_of("    bump(x, i)")]


def test_a_refusal_in_a_macro_names_the_call_too():
    @T.inline
    def fill(x):
        x[0] = T.vscale()

    @T.function
    def main(x: T.Tensor((1,), "int32")):
        fill(x)

    assert_refused(main, "note: called from here", at="T.vscale()")


@pytest.mark.parametrize("form", ["script", "saved"])
def test_files_may_have_a_byte_order_mark_and_windows_line_ends(form, request):
    path = request.getfixturevalue(form)
    plain = with_locations(path)
    changed = path.with_stem("windows")
    changed.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert with_locations(changed).replace("windows.py", "kernel.py") == plain
    assert run(changed, np.zeros(2, np.float32), 1) == 2**63 + 2


def test_a_file_that_was_edited_is_read_anew(script):
    assert "1.000000e-01" in with_locations(script)
    script.write_text(SOURCE.replace("T.float32(0.1)", "T.float32(0.25)"), encoding="utf-8")
    assert "2.500000e-01" in with_locations(script)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("while pair[1] < 0:", "while pair[1] < 0"),
        ('T.dynamic("n", "int64")', "1 / 0"),
        ("T.float64(5e-324)", "undefined_name"),
        ("held[0, 4]", "held[0, 4, 1]"),
    ],
)
def test_a_broken_script_is_refused_at_its_line(script, good, bad):
    script.write_text(SOURCE.replace(good, bad), encoding="utf-8")
    assert refusal(script).startswith(f"{script}:{line_of(good)}:")


@pytest.mark.parametrize("content", [b"\xff\xfe\x00", b"x = 1\0", b"raise SystemExit(3)", b""])
def test_a_file_that_gives_no_program_is_refused_by_name(script, content):
    script.write_bytes(content)
    assert refusal(script).startswith(f"{script}:")


def test_a_wrong_name_lists_the_right_ones(script):
    assert re.search("'Other'.*from Module", refusal(f"{script}:Other"))


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b"{}",
        b'{"nodes": [',
        b"\xff{",
        b"[" * 100_000,
        b'{"nodes": [{"type": "int", "data": 1}], "root_index": 0}',
    ],
    ids=lambda content: repr(content[:12]),
)
def test_json_that_is_no_program_is_refused_by_name(tmp_path, content):
    (path := tmp_path / "broken.json").write_bytes(content)
    assert refusal(path).startswith(f"{path}:")


def test_a_damaged_graph_imports_or_is_refused(saved):
    text, random, refused = saved.read_text("utf-8"), np.random.default_rng(0), 0
    for _ in range(150):
        graph = json.loads(text)
        nodes = [node for node in graph["nodes"] if isinstance(node.get("data"), dict | list)]
        data = nodes[random.integers(len(nodes))]["data"]
        for field in random.permutation(list(data) if isinstance(data, dict) else len(data))[:1]:
            data[field] = int(random.integers(-1, graph["nodes"].index(nodes[-1]) // 4))
        try:
            assert tirx_mlir.from_tvm(json.dumps(graph)).operation.verify()
        except tirx_mlir.CompileError:
            refused += 1
    assert refused > 30


def test_an_object_that_is_no_program_is_a_type_error():
    with pytest.raises(TypeError, match="not int"):
        tirx_mlir.from_tvm(3)


def test_a_function_that_tvm_has_already_packed_is_refused():
    @T.function
    def main(X: T.Tensor((1,), "int32")):
        T.func_attr({"calling_conv": 1})
        X[0] = 1

    assert_refused(main, "before MakePackedAPI", at="def main")
