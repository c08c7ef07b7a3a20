"""What the PTX of a kernel holds, and what is refused on the way to it."""

import re

import pytest
from tvm_tirx.script import tirx as T

import stand_in
import tirx_mlir
from refused import assert_refused
from scripts import define
from tirx_lowering.nvvm.architectures import ARCHITECTURES

pytestmark = stand_in.needs_cuda_extra


def kernel(*lines, parameters="", dtype="float32", noalias=True, threads=32):
    tensors = ", ".join(f'{name}: T.Tensor((4096,), "{dtype}")' for name in "XY")
    head = [
        f'T.func_attr({{"tirx.noalias": {noalias}}})',
        f'tx = T.launch_thread("threadIdx.x", {threads})',
    ]
    body = "".join(f"    {line}\n" for line in (*head, *lines))
    return define(f"@T.function\ndef main({tensors}, {parameters}):\n{body}")


def ptx_of(program, arch="sm_90", **options):
    return tirx_mlir.compile(program, f"cuda:{arch}", **options).ptx


def opcodes(program, prefix, **options):
    return re.findall(rf"^\s+({prefix}\S*)", ptx_of(program, **options), re.MULTILINE)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_architecture_assembles(arch):
    library = tirx_mlir.compile(kernel("Y[tx] = T.exp(X[tx])"), f"cuda:{arch}")
    assert f".target {arch}\n" in library.ptx
    assert library.cubin.startswith(b"\x7fELF")


def test_the_default_is_the_oldest_architecture_and_ptx():
    assert ".version 8.0\n.target sm_80\n" in tirx_mlir.compile(kernel("Y[tx] = 1.0"), "cuda").ptx


@pytest.mark.parametrize("target", ["cuda:sm_75", "cuda:sm_91", "cuda:", "cuda:90"])
def test_an_unknown_architecture_is_refused(target):
    with pytest.raises(ValueError, match=r"unknown CUDA architecture .* sm_80, sm_86"):
        tirx_mlir.compile(kernel("Y[tx] = 1.0"), target)


@pytest.mark.parametrize(
    ("dtype", "lanes", "index", "loads"),
    [
        ("float32", 4, "tx * 4 + j", ["v4.b32"]),
        ("float32", 8, "tx * 8 + j", ["v4.b32"] * 2),
        ("float16", 8, "tx * 8 + j", ["v4.b32"]),
        ("float32", 4, "tx * 6 + j", ["v2.b32"] * 2),
        ("float32", 4, "tx * 4 + j + 1", ["b32"] * 4),
        ("float32", 4, "tx * 4 + j + shift", ["b32"] * 4),
        ("float32", 4, "(tx + shift) // 3 * 4 + j", ["v4.b32"]),
    ],
)
def test_loads_are_as_wide_as_their_index_proves(dtype, lanes, index, loads):
    lines = f"for j in T.vectorized({lanes}):", f"    Y[tx * {lanes} + j] = X[{index}] * X[{index}]"
    program = kernel(*lines, parameters="shift: T.int32", dtype=dtype)
    assert opcodes(program, "ld.global") == [f"ld.global.nc.{kind}" for kind in loads]


def test_a_tensor_that_promises_less_alignment_gets_narrower_loads():
    @T.function
    def main(X: T.Tensor((128,), "float32", align=8), Y: T.Tensor((128,), "float32")):
        tx = T.launch_thread("threadIdx.x", 32)
        Y[T.ramp(tx * 4, 1, 4)] = X[T.ramp(tx * 4, 1, 4)] + T.broadcast(T.float32(1), 4)

    assert opcodes(main, "(?:ld|st).global") == ["ld.global.v2.b32"] * 2 + ["st.global.v4.b32"]


def test_only_memory_that_nothing_writes_takes_the_read_only_path():
    assert opcodes(kernel("Y[tx] += X[tx]"), "ld.global.nc") == ["ld.global.nc.b32"]
    assert opcodes(kernel("Y[tx] += X[tx]", noalias=False), "ld.global.nc") == []


def test_global_memory_is_read_again_after_a_barrier():
    program = kernel("a = Y[0]", 'T.gpu_storage_sync("shared")', "Y[tx + 1] = a + Y[0]")
    assert opcodes(program, "(?:ld.global|bar)") == ["ld.global.b32", "bar.sync", "ld.global.b32"]


def test_a_local_array_indexed_by_a_serial_loop_stays_in_registers():
    lines = [
        'held = T.alloc_local((96,), "float32")',
        *("for i in range(96):", "    held[i] = T.exp(X[i * 32 + tx])"),
        'T.gpu_storage_sync("shared")',
        *("for i in range(96):", "    Y[i * 32 + tx] = held[95 - i]"),
    ]
    assert ".local" not in ptx_of(kernel(*lines))


def test_an_unrolled_loop_addresses_by_immediates():
    program = kernel("for i in range(8):", "    Y[(i * 3 + tx) * 33] = X[(i * 8 + tx) * 5]")
    assert len(opcodes(program, "ld.global")) == 8
    assert len(opcodes(program, r"(?:mul|mad)\.wide")) == 2


def test_a_loop_with_a_run_time_step_counts_in_32_bits():
    lines = "for i in range(tx, count, step):", "    Y[i] = X[i]"
    program = kernel(*lines, parameters="count: T.int32, step: T.int32")
    assert opcodes(program, r"setp\S*64") == []


def test_the_block_is_the_launch_bound():
    assert ".maxntid 96, 1, 1" in ptx_of(kernel("Y[tx] = 1.0", threads=96))
    varying = kernel("Y[tx] = 1.0", parameters="threads: T.int32", threads="threads")
    assert ".maxntid 1024, 1, 1" in ptx_of(varying)


@pytest.mark.parametrize(("dtype", "suffix"), [("float16", "f16"), ("bfloat16", "bf16")])
def test_short_floats_use_their_own_instructions(dtype, suffix):
    program = kernel("Y[tx] = T.max(X[tx] * X[tx + 1], X[tx + 2]) - X[tx + 3]", dtype=dtype)
    wanted = [f"mul.rn.{suffix}", f"max.NaN.{suffix}", f"sub.rn.{suffix}"]
    assert opcodes(program, r"\w\S*f(?:16|32)") == wanted


def test_division_and_square_root_round_correctly():
    program = kernel("Y[tx] = T.sqrt(X[tx]) / X[tx + 1] * X[tx + 2] + X[tx + 3]")
    assert opcodes(program, r"\w\S*f32") == ["sqrt.rn.f32", "div.rn.f32", "fma.rn.f32"]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_every_math_function_is_linked_in(dtype):
    unary = "exp exp2 exp10 log log2 log10 log1p sin cos tan sinh cosh tanh asin acos atan asinh"
    unary += " acosh atanh erf sigmoid sqrt rsqrt floor ceil trunc round nearbyint abs"
    calls = [f"T.{name}(X[tx])" for name in unary.split()]
    binary = ("pow", "hypot", "copysign", "nextafter", "fmod", "atan2")
    calls += [f"T.{name}(X[tx], X[0])" for name in binary] + ["T.ldexp(X[tx], tx)"]
    ptx = ptx_of(
        kernel(*(f"Y[tx + {32 * k}] = {call}" for k, call in enumerate(calls)), dtype=dtype)
    )
    assert ptx.count("st.global") == len(calls)
    assert ".extern" not in ptx


def test_extern_calls_reach_libdevice_and_printf():
    program = kernel(
        'Y[tx] = T.call_pure_extern("__expf", X[tx], ty="float32")',
        'T.call_extern("printf", "%d %f\\n", tx, X[tx], ty="int32")',
    )
    assert opcodes(program, "ex2") == ["ex2.approx.f32"]
    assert "vprintf" in ptx_of(program)


def test_an_assert_in_a_kernel_keeps_its_text_as_data():
    ptx = ptx_of(kernel('assert X[tx] > 0, "a }; b"'))
    assert "__assertfail" in ptx
    assert ", ".join(map(str, b"RuntimeError: a }; b")) in ptx


def test_any_function_name_gives_a_ptx_identifier():
    program = kernel("Y[tx] = 1.0").with_attr("global_symbol", "9 lives; é")
    assert ".entry _9_lives____kernel(" in ptx_of(program)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('Y[tx] = T.call_extern("getpid", ty="float32")', "cannot call 'getpid', which is not in"),
        ('Y[tx] = T.call_extern("erf", X[tx], ty="float32")', "'erf' has the type double (double)"),
        ('big = T.alloc_shared((41729,), "float32")', "needs 166916 bytes of shared memory, but"),
        ('big = T.alloc_local((1 << 17,), "float32")', "own tensors come to over 523264 bytes"),
        ('big = T.alloc_local((size,), "float32")', "needs a constant size on a GPU"),
    ],
)
def test_what_a_gpu_cannot_do_is_refused(line, complaint):
    uses = ["big[tx] = X[tx]", "Y[tx] = big[0]"] * line.startswith("big")
    with pytest.raises(tirx_mlir.CompileError, match=f":6:.*{re.escape(complaint)}"):
        tirx_mlir.compile(kernel(line, *uses, parameters="size: T.int32"), "cuda:sm_80")


def test_host_code_cannot_touch_a_device_tensor():
    @T.function
    def main(X: T.Tensor((4,), "float32")):
        for i in range(4):
            X[i] = 1.0

    assert_refused(main, "host code cannot touch 'X'", at="X[i] = 1.0", target="cuda")


def test_a_kernel_cannot_touch_host_memory():
    @T.function
    def main(X: T.Tensor((4,), "float32")):
        table = T.alloc_tensor(ty_args=[T.Tensor((4,), "float32")])
        for i in range(4):
            table[i] = 1.0
        with T.launch_thread("threadIdx.x", 4) as tx:
            X[tx] = table[tx]

    assert_refused(main, "a kernel cannot reach 'table'", at="X[tx] = table", target="cuda")


def launch_of(line):
    return tirx_mlir.parse(f"""
        func.func @main(%x: i32, %p: !llvm.ptr) {{
          %one = arith.constant 1 : index
          gpu.launch blocks(%a, %b, %c) in (%d = %one, %e = %one, %f = %one)
                     threads(%g, %h, %i) in (%j = %one, %k = %one, %l = %one) {{
            %y = {line}
            llvm.store %y, %p : i32, !llvm.ptr
            gpu.terminator
          }}
          return
        }}""")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('llvm.inline_asm "made.up $0, $1;", "=r,r" %x : (i32) -> i32', "ptxas refused this"),
        ('llvm.inline_asm "mov.b32 $0, $1;", "=r,n" %x : (i32) -> i32', "LLVM cannot compile"),
        ('llvm.inline_asm "mov.b32 $0, $7;", "=r,r" %x : (i32) -> i32', "LLVM cannot compile"),
        ('llvm.call_intrinsic "llvm.x86.bmi.pdep.32"(%x, %x) : (i32, i32) -> i32', "LLVM cannot"),
        ('llvm.call_intrinsic "llvm.nvvm.made.up"(%x) : (i32) -> i32', "LLVM cannot compile"),
    ],
)
def test_what_llvm_or_ptxas_cannot_compile_is_a_located_error(line, complaint):
    with pytest.raises(tirx_mlir.CompileError, match=f":6:.*{complaint}"):
        tirx_mlir.compile(launch_of(line), "cuda")


def test_an_intrinsic_that_the_gpu_has_compiles():
    line = 'llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.smid"() : () -> i32'
    assert "%smid" in ptx_of(launch_of(line))


def test_a_virtual_thread_with_warp_ops_cannot_return_early():
    @T.function
    def main(X: T.Tensor((2, 32), "int32")):
        tx = T.launch_thread("threadIdx.x", 32)
        v = T.launch_thread("vthread", 2)
        if X[v, tx] < 0:
            T.gpu_thread_return()
        X[v, tx] = T.gpu_warp_shuffle_xor(T.uint32(0xFFFFFFFF), X[v, tx], 1, 32, 32)

    assert_refused(main, "cannot return early", at="gpu_thread_return", target="cuda")


def test_a_returned_thread_has_exited_before_the_others_reach_a_barrier():
    def looping(last):
        lines = ("Y[tx] = 1.0", "if X[tx + i] > 0.0: T.gpu_thread_return()", "Y[tx] = 2.0", last)
        return kernel("for i in range(n):", *(f"    {s}" for s in lines), parameters="n: T.int32")

    found = opcodes(looping('T.gpu_storage_sync("shared")'), r"(?:st\.|exit|bar)")
    assert sorted(set(found)) == ["bar.sync", "exit;", "st.global.b32"]
    assert found.count("st.global.b32") == 2 * found.count("bar.sync")
    assert not opcodes(looping("Y[tx + 32] = 3.0"), "exit")
