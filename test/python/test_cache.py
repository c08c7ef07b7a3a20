"""The on-disk cache of compiled code."""

import multiprocessing
import os
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest

import tirx_dialect
import tirx_lowering
import tirx_mlir
from processes import run_python
from tirx_lowering.codegen import objects
from tirx_mlir import cache, jit, passes

SCALE = """
func.func @main(%x: memref<?xf32, strided<[?]>> {tirx.name = "é\\n"}, %i: i64) {
  %at = arith.index_cast %i : i64 to index
  %factor = arith.constant FACTOR : f32
  %old = "tirx.load"(%x, %at) : (memref<?xf32, strided<[?]>>, index) -> f32
  %new = arith.mulf %old, %factor : f32
  "tirx.store"(%x, %new, %at) : (memref<?xf32, strided<[?]>>, f32, index) -> ()
  return
}
"""


def scale(factor=2.0):
    return tirx_mlir.parse(SCALE.replace("FACTOR", str(factor)))


def factor_of(library):
    x = np.ones(1, np.float32)
    library["main"](x, 0)
    return x[0]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    factor_of(tirx_mlir.compile(scale()))  # Loads the runtime, which has entries of its own.
    monkeypatch.delenv("TIRX_CACHE")
    monkeypatch.delenv("TIRX_CACHE_MB", raising=False)
    monkeypatch.setenv("TIRX_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def builds(folder, monkeypatch):
    """Grows by one for each program that reaches LLVM."""
    seen, emit_code = [], objects.emit_code
    monkeypatch.setattr(objects, "emit_code", lambda *job: seen.append(1) or emit_code(*job))
    return seen


def test_a_hit_builds_nothing_and_gives_the_same_library(builds, tmp_path):
    built, found = tirx_mlir.compile(scale()), tirx_mlir.compile(scale())
    assert len(builds) == 1
    assert found.signatures == built.signatures
    assert factor_of(found) == 2
    found.export(tmp_path / "scale.so")


def test_the_program_and_each_option_are_in_the_key(builds):
    tirx_mlir.compile(scale())
    assert factor_of(tirx_mlir.compile(scale(3.0))) == 3
    tirx_mlir.compile(scale(), opt_level=1)
    tirx_mlir.compile(scale(), sanitize=True)
    tirx_mlir.compile(scale(), "cpu:generic" if platform.machine() != "x86_64" else "cpu:x86-64")
    with passes.PassContext(disabled=["tirx-unroll"]):
        tirx_mlir.compile(scale())
    assert len(builds) == 6


@pytest.mark.parametrize(
    "asked", [{"instruments": [passes.Instrument()]}, {"required": ["tirx-explain"]}]
)
def test_instruments_and_required_passes_run_on_every_compile(builds, asked):
    with passes.PassContext(**asked):
        tirx_mlir.compile(scale())
        tirx_mlir.compile(scale())
    assert len(builds) == 2


@pytest.mark.parametrize(
    ("registration", "required"),
    [
        ("register_pass('mine', automatic=True)", []),
        ("register_pass('mine')", ["mine"]),
        ("register_pattern('arith.mulf')", []),
    ],
)
def test_a_users_rewrite_runs_on_every_compile(folder, tmp_path, registration, required):
    (tmp_path / "scale.mlir").write_text(SCALE.replace("FACTOR", "2.0"))
    script = f"""
        import sys, tirx_mlir
        tirx_mlir.compile(sys.argv[1])
        tirx_mlir.passes.{registration}(lambda op: print("ran"))
        with tirx_mlir.PassContext(required={required}):
            tirx_mlir.compile(sys.argv[1])
            tirx_mlir.compile(sys.argv[1])
    """
    assert run_python(script, tmp_path / "scale.mlir").split() == ["ran", "ran"]


@pytest.mark.parametrize(
    "damage",
    [lambda held: b"", lambda held: held[:-9], lambda held: held[:-99] + b"?" + held[-98:]],
)
def test_a_damaged_entry_is_rebuilt(folder, builds, damage):
    tirx_mlir.compile(scale())
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [factor_of(tirx_mlir.compile(scale())) for _ in range(2)] == [2, 2]
    assert len(builds) == 2


def test_an_entry_under_another_name_is_not_taken(folder):
    tirx_mlir.compile(scale())
    (first,) = folder.iterdir()
    tirx_mlir.compile(scale(3.0))
    (second,) = set(folder.iterdir()) - {first}
    shutil.copy(first, second)
    assert factor_of(tirx_mlir.compile(scale(3.0))) == 3


def test_the_least_recently_used_entries_go_first(folder, builds, monkeypatch):
    tirx_mlir.compile(scale(1.0))
    (entry,) = folder.iterdir()
    monkeypatch.setenv("TIRX_CACHE_MB", f"{2.5 * entry.stat().st_size / 2**20:f}")
    (folder / "notes.txt").write_text("not ours")
    for factor in (3.0, 1.0, 5.0, 1.0):
        for file in folder.iterdir():
            os.utime(file, (0, file.stat().st_mtime - 10))
        tirx_mlir.compile(scale(factor))
    assert len(builds) == 3
    assert sorted(file.suffix for file in folder.iterdir()) == [".tirx", ".tirx", ".txt"]


def test_a_bound_that_is_no_number_is_refused(folder, monkeypatch):
    monkeypatch.setenv("TIRX_CACHE_MB", "1G")
    with pytest.raises(ValueError, match="TIRX_CACHE_MB must be a number"):
        tirx_mlir.compile(scale())


def test_a_folder_that_cannot_be_made_is_harmless(folder):
    folder.write_text("a file is in the way")
    assert factor_of(tirx_mlir.compile(scale())) == 2


def test_the_folder_may_start_with_a_tilde(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder.parent))
    monkeypatch.setenv("TIRX_CACHE_DIR", f"~/{folder.name}")
    tirx_mlir.compile(scale())
    assert len(list(folder.iterdir())) == 1


def test_the_cache_can_be_turned_off(folder, builds, monkeypatch):
    monkeypatch.setenv("TIRX_CACHE", "0")
    tirx_mlir.compile(scale())
    tirx_mlir.compile(scale())
    assert (len(builds), folder.exists()) == (2, False)


def test_a_hit_still_refuses_a_missing_extern_function(folder, monkeypatch):
    tirx_mlir.compile(scale())
    monkeypatch.setattr(jit, "is_resolvable", lambda name: False)
    with pytest.raises(tirx_mlir.CompileError, match=r"<string>:2:.*was not found"):
        tirx_mlir.compile(scale())


def test_processes_may_fill_and_empty_it_at_once(folder, monkeypatch):
    monkeypatch.setenv("TIRX_CACHE_MB", "0.005")

    def work():
        for factor in (2.0, 3.0, 4.0) * 3:
            assert factor_of(tirx_mlir.compile(scale(factor))) == factor

    children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(4)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 4


def test_an_edited_compiler_has_other_keys(tmp_path):
    for package in (tirx_dialect, tirx_lowering, tirx_mlir):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    script = """
        import sys
        sys.path.insert(0, sys.argv[1])
        from tirx_mlir import cache
        if len(sys.argv) > 2:
            with open(sys.argv[2], "a") as file:
                file.write("# edited")
        print(cache.compiler_version())
    """
    assert run_python(script, tmp_path) == str(cache.compiler_version())
    assert run_python(script, tmp_path, tmp_path / "tirx_lowering" / "ffi.py") == "None"
    assert run_python(script, tmp_path) not in ("None", str(cache.compiler_version()))
