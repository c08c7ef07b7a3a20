"""Input that would kill MLIR or LLVM is refused, quickly and in little memory."""

import concurrent.futures
import dataclasses
import platform
import random
import resource
import subprocess

import llvmlite.binding as llvm
import numpy as np
import pytest
import tvm_ffi

import tirx_mlir
from processes import in_fork, memory_megabytes, needs_proc, run_python
from stored_programs import STORED
from tirx_lowering.codegen import targets
from tirx_lowering.codegen.machine import compile_text
from tirx_lowering.runtime.processor import X86_BITS
from tirx_mlir.artifacts import Artifacts

STORE = "memref.store %f, %x[%i] : memref<8xf32>\n"
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 CPU")


def main(body, before=""):
    parameters = "%x: memref<8xf32>, %c: i1, %i: index, %f: f32"
    return f"{before}\nfunc.func @main({parameters}) {{\n{body}\nreturn\n}}"


def call(library):
    library["main"](x := np.zeros(8, np.float32), True, 1, 2.0)
    return x


def nest(opening, depth, closing="}\n"):
    return "".join(opening.format(level) for level in range(depth)) + STORE + closing * depth


def aliases(definition, count):
    chain = "".join(f"#a{n + 1} = {definition.format(f'#a{n}')}\n" for n in range(count))
    return main(f'"tirx.rethrow"() {{held = #a{count}}} : () -> ()', f"#a0 = 1\n{chain}")


def capped(work):
    """Run in a child that has 20 more seconds of CPU time and 1 GiB more memory."""

    def child():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_AS, (int(memory_megabytes()[0] + 1024) << 20,) * 2)
        work()

    in_fork(child, threads=1)


REFUSED = {
    "brackets nest more than 4000": lambda: main(nest("scf.if %c {{\n", 100_000)),
    "regions nest more than 1100": lambda: main(nest("scf.if %c {{\n", 1200)),
    "loops nest more than 100": lambda: main(nest("scf.for %i{} = %i to %i step %i {{\n", 900)),
    "aliases nest more than 4000": lambda: aliases("[{}]", 50_000),
    "alias stands for more than": lambda: aliases("[{0}, {0}]", 60),
    "an affine map or set has": lambda: main("", f"#m = affine_map<(d) -> ({'- ' * 300_000}d)>"),
    "a vector has at most": lambda: main("%v = vector.broadcast %f : f32 to vector<9999999xf32>"),
    "at most 10000 blocks": lambda: main("".join(f"cf.br ^b{n}\n^b{n}:\n" for n in range(10_000))),
    "at most 1024 parameters": lambda: main("").replace(
        "%f: f32", ", ".join(f"%a{n}: memref<?xf32>" for n in range(3000))
    ),
    "'missing' was not found": lambda: main(
        "%g = memref.get_global @missing : memref<f32>\nmemref.store %f, %g[] : memref<f32>",
        "memref.global @missing : memref<f32>",
    ),
    "LLVM cannot compile this": lambda: main(
        'llvm.inline_asm has_side_effects "$7", "" : () -> ()'
    ),
    "not valid LLVM IR": lambda: main(
        "llvm.call ptx_kernelcc @k() : () -> ()", "llvm.func ptx_kernelcc @k() { llvm.return }"
    ),
}


@needs_proc
@pytest.mark.parametrize("problem", REFUSED)
def test_a_program_past_a_limit_or_beyond_llvm_is_refused(problem):
    def work():
        with pytest.raises(tirx_mlir.CompileError, match=rf"^<string>:\d+:\d+: error: .*{problem}"):
            tirx_mlir.compile(tirx_mlir.parse(REFUSED[problem]()))

    capped(work)


def test_a_program_of_too_many_ops_is_refused(monkeypatch):
    monkeypatch.setattr("tirx_lowering.limits.sizes.MAX_OPS", 10)
    with pytest.raises(tirx_mlir.CompileError, match="13:1: error: a program has at most 10 ops"):
        tirx_mlir.compile(tirx_mlir.parse(main(STORE * 20)))


@needs_proc
@pytest.mark.parametrize(("count", "depth"), [(10**9, 1), (64, 5)])
def test_a_loop_too_long_to_unroll_stays_a_loop(count, depth):
    bounds = [f"%c{n} = arith.constant {n} : i32\n" for n in (0, 1, count)]
    opening = f'"tirx.for"(%c0, %c{count}, %c1) ({{{{^bb0(%i{{}}: i32):\n'
    closing = '"tirx.yield"() : () -> ()}) {kind = "unrolled"} : (i32, i32, i32) -> ()\n'
    text = main("".join(bounds) + nest(opening, depth, closing))

    def work():
        assert call(tirx_mlir.compile(tirx_mlir.parse(text)))[1] == 2

    capped(work)


def test_barriers_may_nest_as_deep_as_branches():
    body = nest("scf.if %c {{\ngpu.barrier\n", 600)
    launch = f"""%n = arith.constant 1 : i32
        "tirx.launch_thread"(%n) ({{^bb0(%t: i32): {body} "tirx.yield"() : () -> ()
        }}) {{tag = "threadIdx.x"}} : (i32) -> ()"""
    assert call(tirx_mlir.compile(tirx_mlir.parse(main(launch)), opt_level=0))[1] == 2


@pytest.mark.parametrize("sanitize", [False, True])
@pytest.mark.parametrize("op", ["alloc", "alloca"])
def test_an_upstream_allocation_that_fails_raises_memory_error(op, sanitize):
    type_ = f"memref<{2**50}xf32>"
    body = f"""%t = memref.{op}() : {type_}
        memref.store %f, %t[%i] : {type_}
        %j = arith.muli %i, %i : index
        %v = memref.load %t[%j] : {type_}
        memref.store %v, %x[%i] : memref<8xf32>"""
    with pytest.raises(MemoryError, match="cannot allocate"):
        call(tirx_mlir.compile(tirx_mlir.parse(main(body)), sanitize=sanitize))


def test_damaged_bytecode_opens_or_is_refused():
    whole, chance, problems = (STORED / "control.mlirbc").read_bytes(), random.Random(1), []
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[chance.randrange(4, len(whole))] = chance.randrange(256)
        try:
            tirx_mlir.parse(bytes(damaged))
        except tirx_mlir.CompileError as error:
            problems.append(str(error))
    assert "<string>: error: the bytecode is damaged, or nests too deeply" in problems


def test_a_pass_that_trips_gives_an_error_at_the_program(monkeypatch):
    monkeypatch.setattr("tirx_lowering.limits.sizes.symbols", None)
    with pytest.raises(tirx_mlir.CompileError, match="2:1: error: 'tirx-check-limits' cannot take"):
        tirx_mlir.compile(tirx_mlir.parse(main(STORE)))


def test_threads_may_compile_call_and_fail_at_once():
    def work(number):
        with pytest.raises(tirx_mlir.CompileError, match=f"wrong{number}"):
            tirx_mlir.parse(main(f"wrong{number}.op"))
        text = main(f"%k = arith.constant {number}.0 : f32\n" + STORE.replace("%f", "%k"))
        return call(tirx_mlir.compile(tirx_mlir.parse(text), sanitize=number % 5 == 0))[1]

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(40))) == list(range(40))


@on_x86
def test_an_exported_library_refuses_a_cpu_that_lacks_a_feature(tmp_path):
    library, present = tirx_mlir.compile(tirx_mlir.parse(main(STORE))), llvm.get_host_cpu_features()
    features = [feature for bits in X86_BITS.values() for feature in bits]
    absent = [feature for feature in features if not present.get(feature)][-3:]
    for number, extra in enumerate([[], *([feature] for feature in absent)]):
        library.target = dataclasses.replace(
            targets.host(), features=targets.host().features | {*extra}
        )
        library.export(path := tmp_path / f"{number}.so")
        if not extra:
            assert call(tvm_ffi.load_module(path))[1] == 2
            continue
        with pytest.raises(RuntimeError, match=f"a CPU with {extra[0]}, which this CPU lacks"):
            call(tvm_ffi.load_module(path))


NAME = 'a "b"\n\\ é字 %s'
NAMED = r"""
func.func @"a \"b\"\0A\\ é字 %s"(%ok: i1) {
  "tirx.assert"(%ok) {kind = "ValueError", message = ["a \"b\"\0A\\ é字 %s"]} : (i1) -> ()
  return
}
"""


@pytest.mark.parametrize("form", ["text", "object_file", "shared_library", "llvm_ir"])
def test_names_and_messages_survive_each_format(form, tmp_path):
    module, path = tirx_mlir.parse(NAMED), tmp_path / "named.so"
    if form == "text":
        tirx_mlir.compile(tirx_mlir.parse(str(module))).export(path)
    elif form == "shared_library":
        path.write_bytes(Artifacts.of(module).shared_library())
    else:
        content = getattr(Artifacts.of(module), form)()
        if form == "llvm_ir":
            content = compile_text(content.decode(), targets.host().machine, 0)
        (source := tmp_path / "named.o").write_bytes(content)
        subprocess.run(["cc", "-shared", source, "-o", path], check=True)
    with pytest.raises(ValueError) as raised:
        tvm_ffi.load_module(path)[NAME](False)
    assert str(raised.value) == NAME


def test_assembly_text_escapes_names_and_messages():
    assembly = Artifacts.of(tirx_mlir.parse(NAMED)).assembly().decode()
    assert r'__tvm_ffi_a \"b\"\n\\ é字 %s":' in assembly
    assert r'"a \"b\"\n\\ \303\251' in assembly


@needs_proc
def test_compiling_dropping_and_calling_do_not_grow_memory(tmp_path):
    (tmp_path / "main.mlir").write_text(main(STORE))
    script = """
        import sys, numpy as np, tirx_mlir
        sys.path.append(sys.argv[2])
        from processes import memory_megabytes
        module, x, sizes = tirx_mlir.load(sys.argv[1]), np.zeros(8, np.float32), []
        for _ in range(300):
            function = tirx_mlir.compile(module, opt_level=0)["main"]
            for _ in range(3400):
                function(x, True, 1, 2.0)
            sizes.append(memory_megabytes()[1])
        print(sizes[-1] - sizes[50])
    """
    assert float(run_python(script, tmp_path / "main.mlir", STORED.parent / "support")) < 1.5
