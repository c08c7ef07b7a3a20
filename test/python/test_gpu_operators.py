"""The `gpu_*` and `cuda.*` operators, run on the CPU and assembled for a GPU."""

import ctypes

import ml_dtypes
import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from both_targets import assemble, run_and_assemble
from kernels import run
from refused import assert_refused
from scripts import define

rng = np.random.default_rng(5)
ALL = "T.uint32(0xFFFFFFFF)"


def per_thread(inputs, cases, threads=64, prologue="pass", holding=""):
    """Check expressions of each input's element `i`, in one kernel, against their arrays."""
    outputs = {f"out{n}": np.zeros_like(expected) for n, expected in enumerate(cases.values())}
    tensors = {name.upper(): array for name, array in inputs.items()} | outputs
    parameters = ", ".join(f"{n}: T.Tensor({a.shape}, '{a.dtype}')" for n, a in tensors.items())
    lines = [f"i = T.launch_thread('threadIdx.x', {threads})", prologue]
    lines += [f"{name}: T.let = {name.upper()}[i]" for name in inputs]
    lines += [f"{name}[i] = {case}" for name, case in zip(outputs, cases, strict=True)]
    program = define(f"@T.function\ndef main({parameters}):\n    " + "\n    ".join(lines))
    run_and_assemble(program, *tensors.values(), holding=holding)
    for (case, expected), actual in zip(cases.items(), outputs.values(), strict=True):
        np.testing.assert_array_equal(actual, expected, err_msg=case)


def over_groups(reduce, array, width):
    return np.repeat(reduce(array.reshape(-1, width), axis=1), width).astype(array.dtype)


def test_a_thread_knows_its_position():
    @T.function
    def main(A: T.Tensor((2, 3, 3, 5, 20, 11), "int32")):
        T.device_entry(launch=T.cuda.LaunchConfig(grid=(3, 2), block=(20, 5, 3)))
        block = T.meta_var([T.cuda.block_idx(axis) for axis in "yx"])
        at = T.meta_var(block + [T.cuda.thread_idx(axis) for axis in "zyx"])
        A[(*at, 0)] = T.cuda.linear_thread_id()
        A[(*at, 1)] = T.cuda.thread_rank()
        A[(*at, 2)] = T.cuda.lane_id()
        A[(*at, 3)] = T.cuda.warp_id()
        A[(*at, 4)] = T.cuda.warpgroup_id()
        A[(*at, 5)] = T.cuda.warp_in_warpgroup()
        A[(*at, 6)] = T.cuda.thread_in_warpgroup()
        A[(*at, 7)] = T.cuda.block_dim("y") * 10 + T.cuda.grid_dim("x")
        A[(*at, 8)] = T.cuda.mov_sreg(32, "tid.x")
        A[(*at, 9)] = T.cuda.mov_sreg(32, "laneid")
        A[(*at, 10)] = T.cast(T.cuda.elect_sync(), "int32")

    a = np.full((2, 3, 3, 5, 20, 11), -1, np.int32)
    run_and_assemble(main, a)
    n = np.arange(300)
    ranks = [n, n, n % 32, n // 32, n // 128, n // 32 % 4, n % 128]
    expected = np.stack([*ranks, n * 0 + 53, n % 20, n % 32, n % 32 == 0], -1)
    np.testing.assert_array_equal(a.reshape(6, 300, 11), [expected] * 6)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "float64", "bool"])
def test_shuffles_move_any_scalar_within_their_width(dtype):
    a, n = rng.integers(-1, 2 if dtype == "bool" else 100, 64).astype(dtype), np.arange(64)
    cases = {}
    for width in (8, 32):
        sources = {
            ("", "i * 3"): n // width * width + n * 3 % width,
            ("_up", 3): np.where(n % width < 3, n, n - 3),
            ("_down", 3): np.where(n % width + 3 < width, n + 3, n),
            ("_xor", 5): n ^ 5,
        }
        for (mode, selector), source in sources.items():
            cases[f"T.gpu_warp_shuffle{mode}({ALL}, a, {selector}, {width}, 32)"] = a[source]
            cases[f"T.cuda.__shfl{mode}_sync({ALL}, a, {selector}, {width})"] = a[source]
    per_thread({"a": a}, cases)


@pytest.mark.parametrize(("scalar", "lanes"), [("float16", 4), ("int8", 3), ("float32", 2)])
def test_shuffles_move_vectors(scalar, lanes):
    @T.function
    def main(A: T.Tensor((32, lanes), scalar)):
        i = T.launch_thread("threadIdx.x", 32)
        A[i, T.Ramp(0, 1, lanes)] = T.gpu_warp_shuffle_xor(
            T.uint32(0xFFFFFFFF), A[i, T.Ramp(0, 1, lanes)], 1, 32, 32
        )

    a = rng.integers(-100, 100, (32, lanes)).astype(scalar)
    expected = a[np.arange(32) ^ 1]
    run_and_assemble(main, a)
    np.testing.assert_array_equal(a, expected)


def test_votes_and_barriers_that_count():
    a = np.int32(rng.integers(0, 2, 96) * (np.arange(96) < 64) * 6)
    ballots = np.repeat(np.packbits(a != 0, bitorder="little").view(np.uint32), 32)
    everyone = np.ones(96, np.int64)
    cases = {
        f"T.cuda.ballot_sync({ALL}, a)": ballots,
        f"T.cuda.any_sync({ALL}, a)": np.int32(ballots != 0),
        "T.gpu_warp_activemask()": np.full(96, 0xFFFFFFFF, np.uint32),
        "T.cuda.__activemask()": np.full(96, 0xFFFFFFFF, np.uint32),
        "T.cuda.syncthreads_or(i == 70)": everyone,
        "T.cuda.syncthreads_or(i == 700)": everyone * 0,
        "T.cuda.syncthreads_and(i != 70)": everyone * 0,
        "T.cuda.syncthreads_and(a + 2)": everyone,
        "T.gpu_thread_filter(i, a > 0)": a > 0,
        "T.gpu_thread_invariant(i < 100)": everyone > 0,
    }
    per_thread({"a": a}, cases, threads=96)


def test_reductions_over_warps_and_blocks():
    a, u = np.float32(rng.integers(-50, 50, 128)), rng.integers(0, 1 << 32, 128, np.uint32)
    holed = np.where(np.arange(128) % 5 == 0, np.float32("nan"), a)
    halves = "T.Select(i % 32 < 16, T.uint32(0xFFFF), T.uint32(0xFFFF0000))"
    cases = {
        "T.cuda.warp_sum(a)": over_groups(np.sum, a, 32),
        "T.cuda.warp_max(holed, 8)": over_groups(np.nanmax, holed, 8),
        "T.cuda.warp_min(u, 4)": over_groups(np.min, u, 4),
        "T.cuda.cta_sum(a, 4, scratch.data)": over_groups(np.sum, a, 128),
        "T.cuda.cta_min(holed, 4, scratch.data)": over_groups(np.nanmin, holed, 128),
        "T.cuda.cta_max(u, 4, scratch.data)": over_groups(np.max, u, 128),
        f"T.cuda.reduce_add_sync_u32({ALL}, u)": over_groups(np.sum, u, 32),
        f"T.cuda.reduce_min_sync_u32({halves}, u)": over_groups(np.min, u, 16),
    }
    scratch = "scratch = T.alloc_shared((4,), 'float32')"
    per_thread({"a": a, "u": u, "holed": holed}, cases, 128, scratch, holding="redux.sync")


def packed(dtype, *columns):
    side_by_side = np.stack(columns, -1).astype(dtype)
    return side_by_side.view(f"uint{8 * side_by_side[0].nbytes}")[:, 0]


def test_conversions_and_packing():
    x, y = np.float32(rng.normal(0, 300, (2, 64)))
    brain = ml_dtypes.bfloat16
    bx, by, clipped = x.astype(brain), y.astype(brain), [v.clip(-448, 448) for v in (x, y)]
    u = rng.integers(0, 1 << 31, 64, np.uint32) << np.uint32(np.arange(64) // 2) >> np.uint32(2)
    inputs = {"x": x, "y": y, "u": u, "h": np.float16(x), "xy": packed("f4", x, y)}
    inputs |= {"yx": packed("f4", y, x), "bxy": packed(brain, x, y), "byx": packed(brain, y, x)}
    cases = {
        "T.cuda.make_float2(x, y)": inputs["xy"],
        "T.cuda.float2_x(xy)": x,
        "T.cuda.float2_y(xy)": y,
        "T.cuda.fadd2_rn(xy, yx)": packed("f4", x + y, x + y),
        "T.cuda.fadd2_rn(T.cuda.fmul2_rn(xy, yx), xy)": packed("f4", x * y + x, x * y + y),
        "T.cuda.float22bfloat162_rn(x, y)": inputs["bxy"],
        "T.cuda.float22bfloat162_rn_from_float2(xy)": inputs["bxy"],
        "T.cuda.bfloat1622float2(bxy)": packed("f4", bx, by),
        "T.cuda.bfloat162float(T.cast(x, 'bfloat16'))": np.float32(bx),
        "T.cuda.half2float(h)": np.float32(np.float16(x)),
        "T.cuda.hmax2(bxy, byx)": packed(brain, *[np.maximum(x, y)] * 2),
        "T.cuda.hmin2(bxy, byx)": packed(brain, *[np.minimum(x, y)] * 2),
        "T.cuda.fp8x4_e4m3_from_float4(x, y, x, y)": packed(ml_dtypes.float8_e4m3fn, *clipped * 2),
        "T.cuda.float_as_uint(x)": x.view(np.uint32),
        "T.cuda.uint_as_float(u)": u.view(np.float32),
        "T.cuda.fdividef(x, y)": x / y,
        "T.cuda.ffs_u32(u)": np.int32([(n & -n).bit_length() for n in u.tolist()]),
        "T.cuda.smem_addr_from_uint64(xy)": x.view(np.uint32),
    }
    per_thread(inputs, cases)


def test_copies_that_convert():
    @T.function
    def main(
        X: T.Tensor((4, 8), "float32"),
        H: T.Tensor((4, 10), "float16"),
        Y: T.Tensor((4, 8), "float32"),
    ):
        i = T.launch_thread("threadIdx.x", 4)
        T.cuda.float8tohalf8(T.address_of(X[i, 0]), T.address_of(H[i, 0]))
        T.cuda.float22half2(T.address_of(H[i, 8]), T.address_of(X[i, 2]))
        T.cuda.half8tofloat8(T.address_of(H[i, 2]), T.address_of(Y[i, 0]))

    x = np.float32(rng.normal(size=(4, 8)))
    h, y = np.zeros((4, 10), np.float16), np.zeros_like(x)
    run_and_assemble(main, x, h, y)
    np.testing.assert_array_equal(h, np.float16(x[:, [*range(8), 2, 3]]))
    np.testing.assert_array_equal(y, h[:, 2:])


def test_dp4a_respects_each_side_s_sign():
    @T.function
    def main(A: T.Tensor((8, 4), "int8"), B: T.Tensor((8, 4), "uint8"), C: T.Tensor((8,), "int32")):
        i = T.launch_thread("threadIdx.x", 8)
        four = T.meta_var(T.Ramp(0, 1, 4))
        C[i] = T.gpu_dp4a(A[i, four], B[i, four], T.gpu_dp4a(A[i, four], A[i, four], C[i]))

    a, b = rng.integers(-128, 128, (8, 4)), rng.integers(0, 256, (8, 4))
    c = np.arange(8, dtype=np.int32)
    run_and_assemble(main, np.int8(a), np.uint8(b), c, holding="dp4a.s32.u32")
    np.testing.assert_array_equal(c, np.arange(8) + (a * b + a * a).sum(1))


@pytest.mark.parametrize("dtype", ["int32", "uint64", "float16", "bfloat16", "float32", "float64"])
def test_atomic_add_gives_each_thread_another_old_value(dtype):
    @T.function
    def main(Seen: T.Tensor((40,), "int32"), Total: T.Tensor((1,), "int32")):
        i = T.launch_thread("threadIdx.x", 40)
        cell = T.alloc_shared((1,), dtype)
        cell[0] = T.cast(0, dtype)
        T.cuda.cta_sync()
        Seen[i] = T.cast(T.cuda.atomic_add(T.address_of(cell[0]), T.cast(2, dtype)), "int32")
        T.gpu_storage_sync("shared")
        Total[0] = T.cast(cell[0], "int32")

    seen, total = np.zeros(40, np.int32), np.zeros(1, np.int32)
    run_and_assemble(main, seen, total, architecture="sm_80")
    assert sorted(seen) == list(range(0, 80, 2))
    assert total[0] == 80


@pytest.mark.parametrize(("scalar", "lanes"), [("float16", 2), ("float32", 4)])
def test_atomic_add_on_vectors_across_blocks(scalar, lanes):
    @T.function
    def main(A: T.Tensor((8, 16, lanes), scalar), Total: T.Tensor((lanes,), scalar)):
        block = T.launch_thread("blockIdx.x", 8)
        i = T.launch_thread("threadIdx.x", 16)
        T.cuda.atomic_add(T.address_of(Total[0]), A[block, i, T.Ramp(0, 1, lanes)])

    a, total = rng.integers(0, 9, (8, 16, lanes)).astype(scalar), np.zeros(lanes, scalar)
    run_and_assemble(main, a, total)
    np.testing.assert_array_equal(total, np.float64(a).sum((0, 1)))


def test_one_thread_wins_a_compare_and_swap():
    @T.function
    def main(Owner: T.Tensor((1,), "int64"), Seen: T.Tensor((4, 32), "int64")):
        block = T.launch_thread("blockIdx.x", 4)
        i = T.launch_thread("threadIdx.x", 32)
        mine = T.int64(block * 32 + i)
        Seen[block, i] = T.cuda.atomic_cas(T.address_of(Owner[0]), T.int64(-1), mine)
        T.cuda.thread_fence()

    owner, seen = np.int64([-1]), np.zeros((4, 32), np.int64)
    run_and_assemble(main, owner, seen)
    np.testing.assert_array_equal(seen.ravel(), np.where(np.arange(128) == owner, -1, owner))


def test_a_warp_sees_its_writes_after_a_sync_and_a_thread_may_return():
    @T.function
    def main(A: T.Tensor((64,), "int32")):
        i = T.launch_thread("threadIdx.x", 64)
        cell = T.alloc_shared((2, 64), "int32")
        cell[0, i] = i
        T.cuda.warp_sync()
        cell[1, i] = cell[0, i ^ 31]
        T.gpu_storage_sync("warp")
        T.cuda.nano_sleep(T.uint64(10))
        if i >= 50:
            T.gpu_thread_return()
        A[i] = cell[1, i ^ 1]

    a, n = np.full(64, -1, np.int32), np.arange(64)
    run_and_assemble(main, a)
    np.testing.assert_array_equal(a, np.where(n < 50, n ^ 30, -1))


def test_a_trap_raises_on_the_cpu():
    @T.function
    def main(limit: T.int32):
        i = T.launch_thread("threadIdx.x", 8)
        T.cuda.trap_when_assert_failed(i < limit)

    run_and_assemble(main, 8, holding="trap;")
    with pytest.raises(RuntimeError, match="trapped"):
        run(main, 7)


def test_printf_converts_each_argument_for_its_format(capfd):
    @T.function
    def main():
        i = T.launch_thread("threadIdx.x", 4)
        if i == 3:
            T.cuda.printf('"%d" %.1f %lld 100%%\n', T.int8(-2), T.float16(1.5), i)

    run_and_assemble(main, holding="vprintf")
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == '"-2" 1.5 3 100%\n'


def kernel_of(line):
    head = "@T.function\ndef main(A: T.Tensor((8,), 'int32')):\n"
    return define(f"{head}    i = T.launch_thread('threadIdx.x', 128)\n    {line}")


@pytest.mark.parametrize(
    ("line", "instruction"),
    [
        ("A[0] = T.cast(T.cuda.clock64(), 'int32')", "%clock64"),
        ("A[0] = T.cuda.mov_sreg(32, 'smid')", "%smid"),
        ("T.cuda.warpgroup_sync(1)", "bar.sync"),
        ("T.cuda.mbarrier_wait(T.uint32(0), 1); T.cuda.mbarrier_wait(T.uint32(8), 0)", "try_wait"),
    ],
)
def test_what_only_a_gpu_can_do_assembles_and_is_refused_on_the_cpu(line, instruction):
    assert instruction in assemble(kernel_of(line))
    with pytest.raises(tirx_mlir.CompileError, match=rf"written.py:5:.*{instruction}.* on a CPU"):
        run(kernel_of(line))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("A[0] = T.cuda.mov_sreg(32, 'smid; trap')", "no special register"),
        ("T.gpu_storage_sync('global')", "not for 'global'"),
        (f"A[0] = T.gpu_warp_shuffle({ALL}, i, 0, 12, 32)", "power of two"),
        (f"A[0] = T.gpu_warp_shuffle({ALL}, i, 0, 32, 64)", "a warp has 32 threads"),
        ("A[0] = T.cuda.warp_reduce(i, 'xor')", "sum, max or min"),
        ("T.cuda.printf('%s', i)", "only numbers"),
        ("T.cuda.printf('%d %d', i)", "takes 2 scalars"),
        ("T.cuda.cluster_sync()", "'tirx.cuda.cluster_sync' is not supported: .* clusters"),
        ("T.cuda.grid_sync()", "cooperatively"),
    ],
)
def test_a_misused_operator_is_refused_at_its_line(line, complaint):
    with pytest.raises(tirx_mlir.CompileError, match=rf"written.py:5:.*{complaint}"):
        tirx_mlir.from_tvm(kernel_of(line))


def test_a_thread_s_operator_is_refused_outside_a_kernel():
    @T.function
    def main():
        T.cuda.cta_sync()

    assert_refused(main, "'tirx.cuda.cta_sync' can only run inside a kernel", at="cta_sync")
