"""Well-known GPU kernels, written as they would be for a GPU, give numpy's results on the CPU."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tvm_tirx.script import tirx as T

from thread_checks import check, floats, integers, sync

ALL = T.uint32(0xFFFFFFFF)
n = T.dynamic("n", "int32")
m = T.dynamic("m", "int32")


def test_bitonic_sort():
    @T.function
    def main(x: T.Tensor((n, 128), "int32"), out: T.Tensor((n, 128), "int32")):
        row = T.launch_thread("blockIdx.x", n)
        tx = T.launch_thread("threadIdx.x", 128)
        keys = T.alloc_shared((128,), "int32")
        keys[tx] = x[row, tx]
        size: T.int32 = 2
        while size <= 128:
            stride: T.int32 = size // 2
            while stride > 0:
                sync()
                other = tx ^ stride
                if other > tx:
                    mine: T.int32 = keys[tx]
                    if (mine > keys[other]) == (tx & size == 0):
                        keys[tx] = keys[other]
                        keys[other] = mine
                stride = stride // 2
            size *= 2
        sync()
        out[row, tx] = keys[tx]

    x = integers(3, 128)
    check(main, [x], np.sort(x))


def test_stencil_with_a_halo():
    @T.function
    def main(x: T.Tensor((n, m), "float32"), out: T.Tensor((n, m), "float32")):
        by = T.launch_thread("blockIdx.y", T.ceildiv(n, 6))
        bx = T.launch_thread("blockIdx.x", T.ceildiv(m, 10))
        ty = T.launch_thread("threadIdx.y", 6)
        tx = T.launch_thread("threadIdx.x", 10)
        tile = T.alloc_shared((8, 12), "float32")
        for at in range(ty * 10 + tx, 96, 60):
            i = by * 6 + at // 12 - 1
            j = bx * 10 + at % 12 - 1
            is_inside = i >= 0 and i < n and j >= 0 and j < m
            tile[at // 12, at % 12] = x[i, j] if is_inside else T.float32(0)
        sync()
        if by * 6 + ty >= n or bx * 10 + tx >= m:
            T.gpu_thread_return()
        around = tile[ty, tx + 1] + tile[ty + 2, tx + 1] + tile[ty + 1, tx] + tile[ty + 1, tx + 2]
        out[by * 6 + ty, bx * 10 + tx] = around - 4.0 * tile[ty + 1, tx + 1]

    x = floats(17, 23)
    p = np.pad(x, 1)
    around = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]
    check(main, [x], around - 4 * x, tolerance=1e-5)


def test_n_body_on_tiles_of_float4():
    @T.function
    def main(bodies: T.Tensor((96, 4), "float32"), out: T.Tensor((96, 3), "float32")):
        bx = T.launch_thread("blockIdx.x", 3)
        tx = T.launch_thread("threadIdx.x", 32)
        tile = T.alloc_shared((32, 4), "float32")
        pull = T.alloc_local((3,), "float32")
        apart = T.alloc_local((3,), "float32")
        for axis in T.unroll(3):
            pull[axis] = 0.0
        for first in range(0, 96, 32):
            tile[tx, T.ramp(0, 1, 4)] = bodies[first + tx, T.ramp(0, 1, 4)]
            sync()
            for other in range(32):
                squared: T.float32 = 0.1
                for axis in T.unroll(3):
                    apart[axis] = tile[other, axis] - bodies[bx * 32 + tx, axis]
                    squared += apart[axis] * apart[axis]
                weight = tile[other, 3] * T.rsqrt(squared * squared * squared)
                for axis in T.unroll(3):
                    pull[axis] += apart[axis] * weight
            sync()
        for axis in T.unroll(3):
            out[bx * 32 + tx, axis] = pull[axis]

    bodies = floats(96, 4)
    apart = bodies[None, :, :3] - bodies[:, None, :3]
    weight = bodies[:, 3] * ((apart**2).sum(axis=2) + 0.1) ** -1.5
    check(main, [bodies], np.einsum("ijk,ij->ik", apart, weight), tolerance=1e-4)


def test_convolution_on_shared_tiles_with_virtual_threads():
    @T.function
    def main(
        x: T.Tensor((3, 10, 18), "float16"),
        w: T.Tensor((4, 3, 3, 3), "float16"),
        out: T.Tensor((4, 8, 16), "float32"),
    ):
        bx = T.launch_thread("blockIdx.x", 2)
        tile = T.alloc_shared((10, 10), "float16")
        v = T.launch_thread("vthread", 2)
        tz = T.launch_thread("threadIdx.z", 2)
        ty = T.launch_thread("threadIdx.y", 8)
        tx = T.launch_thread("threadIdx.x", 8)
        total: T.float32 = 0.0
        for channel in range(3):
            sync()
            at = (tz * 8 + ty) * 8 + tx
            if v == 0 and at < 100:
                tile[at // 10, at % 10] = x[channel, at // 10, bx * 8 + at % 10]
            sync()
            for i, j in T.grid(3, 3):
                weight = T.Cast("float32", w[v * 2 + tz, channel, i, j])
                total += T.Cast("float32", tile[ty + i, tx + j]) * weight
        out[v * 2 + tz, ty, bx * 8 + tx] = total

    x, w = np.float16(floats(3, 10, 18)), np.float16(floats(4, 3, 3, 3))
    windows = sliding_window_view(np.float32(x), (3, 3), (1, 2))
    check(main, [x, w], np.einsum("cyxij,ocij->oyx", windows, np.float32(w)), tolerance=1e-4)


def test_causal_attention_with_an_online_softmax():
    @T.function
    def main(qkv: T.Tensor((3, n, 8), "float32"), out: T.Tensor((n, 8), "float32")):
        bx = T.launch_thread("blockIdx.x", T.ceildiv(n, 16))
        tx = T.launch_thread("threadIdx.x", 16)
        tiles = T.alloc_shared((2, 16, 8), "float32")
        mixed = T.alloc_local((8,), "float32")
        mixed[T.ramp(0, 1, 8)] = T.broadcast(T.float32(0), 8)
        row = T.min(bx * 16 + tx, n - 1)
        peak: T.float32 = -T.infinity(ty="float32")
        total: T.float32 = 0.0
        for step in range(bx + 1):
            for which in T.unroll(2):
                for d in T.vectorized(8):
                    tiles[which, tx, d] = qkv[1 + which, T.min(step * 16 + tx, n - 1), d]
            sync()
            for key in range(16):
                if step * 16 + key > row:
                    break
                score: T.float32 = 0.0
                for d in range(8):
                    score += qkv[0, row, d] * tiles[0, key, d]
                fade = T.exp(peak - T.max(peak, score))
                peak = T.max(peak, score)
                weight = T.exp(score - peak)
                total = total * fade + weight
                for d in T.vectorized(8):
                    mixed[d] = mixed[d] * fade + weight * tiles[1, key, d]
            sync()
        if bx * 16 + tx < n:
            for d in T.vectorized(8):
                out[row, d] = mixed[d] / total

    qkv = floats(3, 41, 8)
    weights = np.tril(np.exp(qkv[0] @ qkv[1].T))
    check(main, [qkv], weights @ qkv[2] / weights.sum(axis=1, keepdims=True), tolerance=1e-4)


@T.inline
def scan_warp(value, lane):
    for level in T.unroll(5):
        below = T.gpu_warp_shuffle_up(ALL, value[0], 1 << level, 32, 32)
        if lane >= 1 << level:
            value[0] += below


def test_scan_by_warps_and_then_across_blocks():
    @T.function
    def main(x: T.Tensor((n,), "int32"), out: T.Tensor((n,), "int32")):
        sums = T.alloc_tensor(ty_args=[T.Tensor((T.ceildiv(n, 96),), "int32")])
        with T.launch_thread("blockIdx.x", T.ceildiv(n, 96)) as bx:
            tx = T.launch_thread("threadIdx.x", 96)
            ends = T.alloc_shared((3,), "int32")
            value = T.alloc_local((1,), "int32")
            value[0] = x[bx * 96 + tx] if bx * 96 + tx < n else 0
            scan_warp(value, tx % 32)
            if tx % 32 == 31:
                ends[tx // 32] = value[0]
            sync()
            for warp in range(tx // 32):
                value[0] += ends[warp]
            if bx * 96 + tx < n:
                out[bx * 96 + tx] = value[0]
            if tx == 95:
                sums[bx] = value[0]
        with T.launch_thread("blockIdx.x", T.ceildiv(n, 96) - 1) as bx:
            tx = T.launch_thread("threadIdx.x", 96)
            if (bx + 1) * 96 + tx < n:
                for block in range(bx + 1):
                    out[(bx + 1) * 96 + tx] += sums[block]

    x = integers(333)
    check(main, [x], x.cumsum(dtype=np.int32))


def test_sparse_product_with_a_warp_for_each_row():
    @T.function
    def main(
        starts: T.Tensor((12,), "int32"),
        columns: T.Tensor((m,), "int32"),
        values: T.Tensor((m,), "float32"),
        x: T.Tensor((90,), "float32"),
        out: T.Tensor((11,), "float32"),
    ):
        T.device_entry(launch=T.cuda.LaunchConfig(grid=3, block=128))
        row = T.cuda.block_idx("x") * 4 + T.cuda.warp_id()
        if row >= 11:
            T.gpu_thread_return()
        total: T.float32 = 0.0
        for at in range(starts[row] + T.cuda.lane_id(), starts[row + 1], 32):
            total += values[at] * x[columns[at]]
        for level in range(5):
            total += T.gpu_warp_shuffle_down(ALL, total, 16 >> level, 32, 32)
        if T.cuda.lane_id() == 0:
            out[row] = total

    matrix, x = floats(11, 90) * (integers(11, 90) < np.arange(-100, 120, 20)[:, None]), floats(90)
    starts = np.int32([0, *np.count_nonzero(matrix, axis=1).cumsum()])
    inputs = [starts, np.int32(matrix.nonzero()[1]), matrix[matrix != 0], x]
    check(main, inputs, matrix @ x, tolerance=1e-4)


def test_top_k_by_repeated_warp_argmax():
    @T.function
    def main(x: T.Tensor((n, 128), "float32"), out: T.Tensor((n, 5), "int32")):
        row = T.launch_thread("blockIdx.x", n)
        lane = T.launch_thread("threadIdx.x", 32)
        held = T.alloc_local((4,), "float32")
        for j in T.vectorized(4):
            held[j] = x[row, lane * 4 + j]
        for rank in range(5):
            best: T.int32 = 0
            for j in range(1, 4):
                if held[j] > held[best]:
                    best = j
            peak: T.float32 = held[best]
            for level in T.unroll(5):
                peak = T.max(peak, T.gpu_warp_shuffle_xor(ALL, peak, 1 << level, 32, 32))
            winner = 31 - T.clz(T.cuda.ballot_sync(ALL, held[best] == peak))
            if lane == winner:
                out[row, rank] = lane * 4 + best
                held[best] = T.min_value(ty="float32")

    x = floats(3, 128)
    check(main, [x], np.int32(np.argsort(-x)[:, :5]))


def test_stream_compaction_by_ballots():
    @T.function
    def main(x: T.Tensor((n,), "int32"), out: T.Tensor((n,), "int32")):
        lane = T.launch_thread("threadIdx.x", 32)
        written: T.int32 = 0
        at: T.int32 = lane
        while T.cuda.any_sync(ALL, at < n) != 0:
            value = x[at] if at < n else 0
            kept = T.cuda.ballot_sync(ALL, value > 0)
            if value > 0:
                before = kept & ((T.uint32(1) << T.Cast("uint32", lane)) - T.uint32(1))
                out[written + T.Cast("int32", T.popcount(before))] = value
            written += T.Cast("int32", T.popcount(kept))
            at += 32

    x = integers(150)
    check(main, [x], np.int32([*x[x > 0], *[7] * np.count_nonzero(x <= 0)]))


def test_edit_distance_along_antidiagonals():
    @T.function
    def main(a: T.Tensor((n,), "int32"), b: T.Tensor((m,), "int32"), out: T.Tensor((1,), "int32")):
        i = T.launch_thread("threadIdx.x", n + 1)
        fronts = T.alloc_tensor(ty_args=[T.Tensor((3, n + 1), "int32", scope="shared.dyn")])
        for step in range(n + m + 1):
            j = step - i
            if j >= 0 and j <= m:
                cost: T.int32 = step
                if i > 0 and j > 0:
                    gap = T.min(fronts[(step - 1) % 3, i - 1], fronts[(step - 1) % 3, i]) + 1
                    swap = fronts[(step - 2) % 3, i - 1] + T.Cast("int32", a[i - 1] != b[j - 1])
                    cost = T.min(gap, swap)
                fronts[step % 3, i] = cost
            sync()
        if i == n:
            out[0] = fronts[(n + m) % 3, n]

    words = [np.int32(list(word * 5)) for word in (b"kitten;", b"sitting;")]
    check(main, words, np.int32([15]))


def test_relaxation_until_no_thread_changes():
    @T.function
    def main(lengths: T.Tensor((45, 45), "int32"), out: T.Tensor((2, 45), "int32")):
        source = T.launch_thread("blockIdx.x", 2)
        node = T.launch_thread("threadIdx.x", 45)
        distance = T.alloc_shared((45,), "int32")
        distance[node] = T.Select(node == source, 0, 1 << 20)
        while True:
            sync()
            best: T.int32 = distance[node]
            for other in range(45):
                best = T.min(best, distance[other] + lengths[other, node])
            if T.cuda.syncthreads_or(best < distance[node]) == 0:
                break
            distance[node] = best
        out[source, node] = distance[node]

    lengths = integers(45, 45, low=1, high=500)
    shortest = lengths * (1 - np.eye(45, dtype=np.int32))
    for via in range(45):
        shortest = np.minimum(shortest, shortest[:, via, None] + shortest[via])
    check(main, [lengths], shortest[:2])


def test_fast_fourier_transform_in_shared_memory():
    @T.function
    def main(x: T.Tensor((64,), "float32"), out: T.Tensor((2, 64), "float32")):
        tx = T.launch_thread("threadIdx.x", 32)
        parts = T.alloc_shared((2, 2, 64), "float32")
        for at in range(tx, 64, 32):
            parts[0, 0, at] = x[at]
            parts[0, 1, at] = 0.0
        for level in range(6):
            sync()
            old = parts.sub[level % 2]
            span = 1 << level
            angle = T.Cast("float32", tx % span) * T.float32(-np.pi) / T.Cast("float32", span)
            real = old[0, tx + 32] * T.cos(angle) - old[1, tx + 32] * T.sin(angle)
            imaginary = old[0, tx + 32] * T.sin(angle) + old[1, tx + 32] * T.cos(angle)
            at = tx * 2 - tx % span
            for part in T.unroll(2):
                turned = T.Select(part == 0, real, imaginary)
                parts[1 - level % 2, part, at] = old[part, tx] + turned
                parts[1 - level % 2, part, at + span] = old[part, tx] - turned
        sync()
        for part, half in T.grid(2, 2):
            out[part, half * 32 + tx] = parts[0, part, half * 32 + tx]

    x = floats(64)
    check(main, [x], np.float32([np.fft.fft(x).real, np.fft.fft(x).imag]), tolerance=1e-4)
