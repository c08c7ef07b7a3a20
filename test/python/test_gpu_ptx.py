"""`T.ptx` instructions: inline PTX for a GPU, and their emulation on the CPU."""

import re

import ml_dtypes
import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from both_targets import assemble, run_and_assemble
from refused import assert_refused
from scripts import define

rng = np.random.default_rng(7)
LANE = np.arange(32)[:, None]
GROUP, MEMBER = LANE // 4, LANE % 4
ALL = "T.uint32(0xFFFFFFFF)"
NUMPY = {"f16": "f2", "bf16": ml_dtypes.bfloat16, "tf32": "f4", "f32": "f4", "f64": "f8"}
NUMPY |= {"s8": "i1", "u8": "u1", "s32": "i4"}


def warp_kernel(lines, tensors):
    parameters = ", ".join(f"{n}: T.Tensor({a.shape}, '{a.dtype}')" for n, a in tensors.items())
    body = "\n    ".join(["i = T.launch_thread('threadIdx.x', 32)", *lines])
    return define(f"@T.function\ndef main({parameters}):\n    {body}")


def run_warp(lines, holding="", **tensors):
    run_and_assemble(warp_kernel(lines, tensors), *tensors.values(), holding=holding)


def registers(name, array):
    return ", ".join(f"{name}[i, {n}]" for n in range(array.shape[1]))


def in_registers(fragment, token):
    held = np.ascontiguousarray(fragment).astype(NUMPY[token])
    return held if token in ("f32", "f64") else held.view(np.uint32)


def check_mma(instruction, a, b, c, d):
    """Each lane's elements of A, B and C must give its elements of D."""
    tokens = instruction.split(".")[-4:]
    expected, a, b, c = map(in_registers, (d, a, b, c), tokens)
    tensors = {"D": np.zeros_like(expected), "A": a, "B": b, "C": c}
    operands = ", ".join(registers(name, array) for name, array in tensors.items())
    run_warp([f"T.ptx['{instruction}']({operands})"], holding=instruction, **tensors)
    np.testing.assert_array_equal(tensors["D"], expected)


@pytest.mark.parametrize(
    ("m", "k", "types"),
    [
        (16, 8, "f32.f16.f16.f32"),
        (16, 8, "f16.f16.f16.f16"),
        (16, 8, "f32.bf16.bf16.f32"),
        (16, 16, "f32.f16.f16.f32"),
        (16, 16, "f16.f16.f16.f16"),
        (16, 16, "f32.bf16.bf16.f32"),
        (16, 8, "f32.tf32.tf32.f32"),
        (16, 32, "s32.s8.u8.s32"),
        (8, 16, "s32.s8.u8.s32"),
        (8, 4, "f64.f64.f64.f64"),
    ],
)
def test_mma_follows_the_fragment_layouts_of_the_isa(m, k, types):
    a, b, c = rng.integers(-8, 8, (m, k)), rng.integers(0, 8, (k, 8)), rng.integers(-8, 8, (m, 8))
    run = max(1, 4 // np.dtype(NUMPY[types.split(".")[1]]).itemsize)
    ia, ib, ic = np.arange(m * k // 32), np.arange(k // 4), np.arange(m // 4)
    own_a = a[GROUP + ia // run % 2 * 8, MEMBER * run + ia % run + ia // (2 * run) * 4 * run]
    own_b = b[MEMBER * run + ib % run + ib // run * 4 * run, GROUP]
    at = GROUP + ic // 2 * 8, MEMBER * 2 + ic % 2
    check_mma(f"mma.sync.aligned.m{m}n8k{k}.row.col.{types}", own_a, own_b, c[at], (a @ b + c)[at])


@pytest.mark.parametrize(
    "form", ["row.col.f32.f16.f16.f32", "col.row.f16.f16.f16.f16", "col.col.f32.f16.f16.f16"]
)
def test_mma_m8n8k4_makes_four_products(form):
    a, b, c = (rng.integers(-8, 8, (4, *shape)) for shape in [(8, 4), (4, 8), (8, 8)])
    a_order, b_order, d_type, _, _, c_type = form.split(".")
    which, high, four, i = GROUP % 4, LANE // 16 * 4, np.arange(4), np.arange(8)
    own_a = a[which, MEMBER + high, four] if a_order == "row" else a[which, four + high, MEMBER]
    own_b = b[which, MEMBER, four + high] if b_order == "row" else b[which, four, MEMBER + high]
    at = {
        "f16": (which, MEMBER + high, i),
        "f32": (which, (LANE & 1) + (i & 2) + high, (i & 4) + (LANE & 2) + (i & 1)),
    }
    check_mma(
        f"mma.sync.aligned.m8n8k4.{form}", own_a, own_b, c[at[c_type]], (a @ b + c)[at[d_type]]
    )


@pytest.mark.parametrize("transposed", ["", ".trans"])
def test_a_tile_goes_through_cp_async_ldmatrix_and_stmatrix(transposed):
    a = rng.integers(0, 1 << 16, (32, 8), np.uint16)
    fragments, back = np.zeros((32, 4), np.uint32), np.zeros_like(a)
    shape, held = f"sync.aligned.m8n8.x4{transposed}.shared.b16", registers("F", fragments)
    lines = [
        "tile = T.alloc_shared((64, 8), 'uint16')",
        "T.ptx['cp.async.cg.shared.global'](T.address_of(tile[i, 0]), T.address_of(A[i, 0]), 16)",
        "T.ptx.cp.async_.commit_group()",
        "T.ptx.cp.async_.wait_group(0)",
        "T.ptx.bar.sync(0)",
        "row: T.uint32 = T.cuda.cvta_generic_to_shared(tile.data)",
        "row = row + T.uint32(16 * i)",
        f"T.ptx['ldmatrix.{shape}']({held}, row)",
        f"T.ptx['stmatrix.{shape}'](T.ptx.addr(row, 512), {held})",
        f"T.ptx.bar.warp.sync({ALL})",
        "for j in range(8): B[i, j] = tile[32 + i, j]",
    ]
    run_warp(lines, A=a, F=fragments, B=back)
    matrices = a.reshape(4, 8, 8).transpose((0, 2, 1) if transposed else (0, 1, 2))
    expected = matrices.reshape(4, 32, 2).transpose(1, 0, 2)
    np.testing.assert_array_equal(fragments.view(np.uint16).reshape(32, 4, 2), expected)
    np.testing.assert_array_equal(back, a)


def test_cp_async_fills_what_it_does_not_read_with_zeros():
    a = rng.integers(1, 256, (32, 16), np.uint8)
    b = np.ones((32, 32), np.uint8)
    copy = "T.ptx['cp.async.ca.shared.global'](T.address_of(tile[i, {}]), T.address_of(A[i, 0]), 16"
    lines = [
        "tile = T.alloc_shared((32, 32), 'uint8')",
        copy.format(0) + ", T.uint32(i % 17))",
        copy.format(16) + ", i % 2 == 0)",
        "T.ptx.cp.async_.wait_all()",
        "for j in range(32): B[i, j] = tile[i, j]",
    ]
    run_warp(lines, A=a, B=b)
    np.testing.assert_array_equal(b, np.hstack([a * (np.arange(16) < LANE % 17), a * (LANE % 2)]))


def check_results(cases, **inputs):
    """Each case is an instruction and its inputs, with the array that its result must equal."""
    outputs = {f"out{n}": np.zeros_like(expected) for n, (*_, expected) in enumerate(cases)}
    lines = [f"{name}: T.let = {name.upper()}[i]" for name in inputs]
    for name, (instruction, operands, _) in zip(outputs, cases, strict=True):
        lines.append(f"T.ptx['{instruction}']({name}[i], {operands})")
    run_warp(lines, **{name.upper(): array for name, array in inputs.items()}, **outputs)
    for (instruction, _, expected), actual in zip(cases, outputs.values(), strict=True):
        np.testing.assert_array_equal(actual, expected, err_msg=instruction)


def test_shuffles_votes_and_reductions():
    a, n = np.int32(rng.integers(-99, 99, 32)), np.arange(32)
    ones = np.ones(32, np.uint32)
    cases = [
        ("shfl_sync.bfly.b32", f"a, 6, 31, {ALL}", a[n ^ 6]),
        ("shfl_sync.idx.b32", f"a, 11, 0x181F, {ALL}", a[n // 8 * 8 + 3]),
        ("shfl_sync.up.b32", f"a, 2, 0x1800, {ALL}", a[np.where(n % 8 < 2, n, n - 2)]),
        ("shfl_sync.down.b32", f"a, 5, 20, {ALL}", a[np.where(n + 5 > 20, n, n + 5)]),
        ("vote_sync.ballot.b32", f"i % 4 == 1, {ALL}", ones * 0x22222222),
        ("vote_sync.any.pred", f"i == 9, {ALL}", ones),
        ("vote_sync.all.pred", f"i != 9, {ALL}", ones * 0),
        ("vote_sync.uni.pred", f"i > 99, {ALL}", ones),
        ("vote_sync.uni.pred", f"i > 9, {ALL}", ones * 0),
        ("redux_sync.min.s32", f"a, {ALL}", np.full(32, a.min())),
    ]
    check_results(cases, a=a)


def test_conversions_round_and_saturate_as_the_isa_says():
    x = np.float32([np.nan, np.inf, -np.inf, 3e9, -3e9, 2.5, 3.5, -2.5, *rng.normal(0, 200, 24)])
    a, y = np.int32(rng.integers(-400, 400, 32)), np.float32(rng.normal(0, 9, 32))
    finite, half = np.nan_to_num(np.float64(x)), np.float16(y)
    pair = np.stack([np.float16(a), half], 1).clip(0).view(np.uint32)[:, 0]
    cases = [
        ("cvt.rni.s32.f32", "x", np.int32(np.rint(finite).clip(-(2**31), 2**31 - 1))),
        ("cvt.rzi.u8.f32", "x", np.uint8(finite.clip(0, 255))),
        ("cvt.rmi.f32.f32", "x", np.floor(x)),
        ("cvt.rn.f16.f32", "y", half.view(np.uint16)),
        ("cvt.rn.bf16.f32", "y", y.astype(ml_dtypes.bfloat16).view(np.uint16)),
        ("cvt.f32.f16", "h", np.float32(half)),
        ("cvt.rn.relu.f16x2.f32", "y, T.float32(a)", pair),
        ("cvt.rn.f64.s32", "a", np.float64(a)),
        ("cvt.s64.s32", "a", np.int64(a)),
        ("cvt.sat.s8.s32", "a", np.int8(a.clip(-128, 127))),
        ("cvt.sat.u32.s32", "a", np.uint32(a.clip(0))),
    ]
    check_results(cases, x=x, y=y, a=a, h=half.view(np.uint16))


def test_arithmetic():
    a, b = np.int32(rng.integers(-(2**31), 2**31, (2, 32)))
    u, x, count = a.view(np.uint32), np.float32(rng.normal(0, 9, 32)), np.arange(32) * 2
    halves, wide = np.float16(rng.normal(size=(32, 2))), np.int64(a) * b
    cases = [
        ("add.s32", "a, b", a + b),
        ("mul.wide.s32", "a, b", wide),
        ("mul.hi.s32", "a, b", np.int32(wide >> 32)),
        ("mad.lo.s32", "a, b, a", a * b + a),
        ("max.u32", "u, 1 << 31", np.maximum(u, 1 << 31)),
        ("not.b32", "u", ~u),
        ("popc.b32", "u", np.uint32([n.bit_count() for n in u.tolist()])),
        ("shl.b32", "u, T.uint32(2 * i)", np.uint32(np.int64(u) << count)),
        ("shr.s32", "a, T.uint32(2 * i)", np.int32(np.int64(a) >> count)),
        ("setp.lt.s32", "a, b", np.uint32(a < b)),
        ("selp.f32", "x, 1.0, a < b", np.where(a < b, x, np.float32(1))),
        ("fma.rn.f32", "x, x, x", np.float32(np.float64(x) * x + x)),
        ("min.f32", "x, T.float32('nan')", x),
        ("min.NaN.f32", "x, T.float32('nan')", x * np.nan),
        (
            "ex2.approx.ftz.f32",
            "T.float32(i - 140)",
            np.float32(2.0 ** (count / 2 - 140) * (count > 26)),
        ),
        ("mul.f16x2", "h, h", (halves * halves).view(np.uint32)[:, 0]),
        ("mov.b64", "a, b", np.stack([a, b], 1).view(np.uint64)[:, 0]),
    ]
    check_results(cases, a=a, b=b, u=u, x=x, h=halves.view(np.uint32)[:, 0].copy())


def test_guards_sinks_and_second_destinations():
    a, b = rng.integers(0, 1 << 32, (32, 4), np.uint32), np.full((32, 8), 7, np.uint32)
    lines = [
        "T.ptx.ld.global_.nc.v2.u32(B[i, 0], B[i, 1], T.ptx.addr(T.address_of(A[i, 0]), 8))",
        "T.ptx.ld.global_.u32(B[i, 2], T.address_of(A[i, 0]), pred=i < 5, preserve_dst=True)",
        "T.ptx.st.release.gpu.global_.u32(T.address_of(B[i, 3]), A[i, 1], pred=i % 2)",
        "T.ptx.mov.b64(T.ptx.SINK, B[i, 4], T.uint64(5 << 32))",
        f"T.ptx.shfl_sync.down.b32(B[i, 5], B[i, 6], T.uint32(i), 30, 31, {ALL})",
        "T.ptx.setp.eq.s32(B[i, 7], i, 0, pred=i < 2, preserve_dst=True)",
    ]
    run_warp(lines, A=a, B=b)
    n = np.arange(32)
    columns = [a[:, 2], a[:, 3], np.where(n < 5, a[:, 0], 7), np.where(n % 2, a[:, 1], 7)]
    columns += [n * 0 + 5, np.where(n < 2, n + 30, n), n < 2, n != 1]
    np.testing.assert_array_equal(b, np.stack(columns, 1))


def test_atomics():
    words, seen = np.int32([0, 5, 0, 0, -1]), np.zeros((32, 2), np.int32)
    floats, halves = np.zeros(1, np.float32), np.zeros(2, np.float16)
    lines = [
        "T.ptx.atom.relaxed.gpu.global_.add.s32(Seen[i, 0], T.address_of(W[0]), 1)",
        "T.ptx.red.global_.min.s32(T.address_of(W[1]), 3 - i)",
        "T.ptx.red.global_.inc.u32(T.address_of(W[2]), 9)",
        "T.ptx.red.global_.or_.b32(T.address_of(W[3]), 1 << (i % 8))",
        "T.ptx.atom.acq_rel.gpu.global_.cas.b32(Seen[i, 1], T.address_of(W[4]), T.int32(-1), 44)",
        "T.ptx.red.global_.add.f32(F.data, 0.5)",
        "T.ptx.red.global_.add.noftz.f16x2(H.data, 0x40003C00)",
        "T.ptx.fence.acq_rel.gpu()",
    ]
    run_warp(lines, W=words, Seen=seen, F=floats, H=halves)
    assert [*words, *floats, *halves] == [32, -28, 2, 255, 44, 16, 32, 64]
    assert sorted(seen[:, 0]) == list(range(32))
    assert sorted(seen[:, 1]) == [-1] + [44] * 31


def test_an_mbarrier_assembles_and_is_refused_on_the_cpu():
    @T.function
    def main(A: T.Tensor((64,), "float32"), Done: T.Tensor((1,), "uint32")):
        i = T.launch_thread("threadIdx.x", 32)
        tile = T.alloc_shared((64,), "float32")
        barrier = T.alloc_shared((1,), "uint64")
        T.ptx.mbarrier.init.shared.b64(barrier.data, 1, pred=i == 0)
        T.ptx.mbarrier.arrive.expect_tx.shared.b64(barrier.data, 256)
        T.ptx["cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"](
            tile.data, A.data, 256, barrier.data
        )
        T.ptx.mbarrier.try_wait.parity.shared.b64(Done[0], barrier.data, 0)

    assert "mbarrier.try_wait.parity" in assemble(main)
    assert_refused(main, "'mbarrier.init.shared.b64' cannot run on a CPU", at="mbarrier.init")


def test_an_immediate_may_follow_an_unrolled_loop():
    ptx = assemble(warp_kernel(["for j in T.unroll(3): T.ptx.cp.async_.wait_group(4 - 2 * j)"], {}))
    assert re.findall(r"wait_group (\d+)", ptx) == ["4", "2", "0"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("T.ptx.cp.async_.wait_group(i)", "to be a constant once loops are unrolled"),
        ("T.ptx.add.rz.f32(X[0], X[0], X[1])", "'add.rz.f32' cannot run on a CPU"),
        ("T.ptx.ld.shared.f32(X[0], T.uint32(i))", "must derive from one visible tensor"),
    ],
)
def test_refusals_point_at_the_instruction(line, complaint):
    with pytest.raises(tirx_mlir.CompileError, match=f"written.py:5:.*{complaint}"):
        tirx_mlir.compile(warp_kernel([line], {"X": np.zeros(2, np.float32)}))


def test_a_modifier_that_is_not_in_the_table_never_reaches_the_ptx():
    @T.function
    def main():
        i = T.launch_thread("threadIdx.x", 1)
        T.call_intrin("tirx.ptx.fence", "sc", "gpu; trap", "", ty="")

    assert_refused(main, "cannot have 'gpu; trap' as its scope", at="call_intrin")
