"""Views, layouts, vectors and foreign calls, in a program for both front ends."""

from tvm_tirx.script import tirx as T

PADDED = T.TileLayout(T.S[(4, 8) : (12, 1)] + 2)
SWIZZLED = T.ComposeLayout(1, 2, 2, T.TileLayout(T.S[4, 8]))


@T.function
def main(
    A: T.Tensor((4, 8), "float32"),
    P: T.Tensor((4, 8), "float32", layout=PADDED, align=4),
    H: T.Tensor((16,), T.float16),
    Z: T.Tensor((), "float64"),
    k: T.int32,
):
    flat, words = A.view(-1), A.view("uint8")
    turned, deeper, halves = P.permute(1, 0), P.view(4, 2, 4), P.view("float16")
    row, columns = A.sub[k], P.sub[:, 2:6]
    swizzled = T.alloc_shared((4, 8), "float32", layout=SWIZZLED)
    flat[k : k + 4] = T.broadcast(turned[k, 1] + deeper[1, 1, k] + row[2] + columns[1, k], 4)
    swizzled[k, 1] = words[0, k] + halves[k, 3]
    lanes = T.ramp(k * 4, 1, 4)
    mask = T.get_active_lane_mask(k * 4, 15, ty="boolx4")
    loaded = T.masked_load(H, lanes, mask) * T.float16(2) + 1
    T.masked_store(H, T.Shuffle([loaded], [3, 2, 1, 0]), lanes, mask)
    A[0, T.ramp(0, 1, 2)] = T.vector_low(T.cast(loaded, "float32x4"))
    Z[()] = T.max(Z[()] * 0.1, T.min_value(ty="float64")) + T.isinf(A[0, 0]) + T.isfinite(H[0])
    other = T.decl_tensor(A.ptr_to([1, 0]), ty_args=[T.Tensor((8,), "int32")])
    one = T.decl_scalar("int32", other.data, "global")
    one += T.reinterpret(A[0, 1], ty="int32") + T.popcount(k)
    T.atomic_add(T.address_of(other[1]), 1, ty="int32")
    A[1, 1] = T.call_pure_extern("expm1f", A[1, 1], ty="float32")
    T.call_extern("puts", "text", ty="int32")
    T.call_packed("testing.nop", A, P, k, 1.5, "text", T.dtype("int8"))
    T.prefetch(A.data, 0, 3, 1)
