"""Relax operators with the inputs to try them on.

An input is a letter for its values and then its shape, in which `N` is 6 or else symbolic:
`x` any number, `p` positive, `u` between -1 and 1, `b` bool, `i` an int64 from 0 to 2.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tvm import relax
from tvm.relax import const, op
from tvm.relax.op import grad, image, nn, vision

FLOATS = ("float32", "float16", "float64", "bfloat16")
WIDE_FLOATS = ("float32", "float64")
INTEGERS = ("int32", "uint8", "int64", "int8")
NUMBERS = ("float32", "int32", "float16", "uint8", "float64", "int64")


@dataclass(frozen=True)
class Operator:
    build: Callable
    inputs: str
    dtypes: tuple[str, ...] = FLOATS


def like(number, tensor):
    return const(number, str(tensor.ty.dtype.dtype))


def each(names, inputs, dtypes=FLOATS, within=op, **options):
    return {
        name: Operator(lambda *xs, name=name: getattr(within, name)(*xs, **options), inputs, dtypes)
        for name in names.split()
    }


ELEMENTWISE = {
    **each("asinh atan ceil cos cosh erf exp floor round sigmoid sin sinh tanh trunc", "x:N,19"),
    **each("isfinite isinf isnan", "x:N,19", FLOATS[:3]),
    **each("acos asin atanh tan", "u:N,19"),
    **each("acosh log rsqrt sqrt", "p:N,19"),
    **each("abs negative sign square", "x:N,19", ("float32", "int32", "float16", "int64")),
    **each("gelu gelu_tanh leakyrelu relu selu silu softplus", "x:N,19", within=nn),
    **each("add subtract multiply maximum minimum", "x:N,1,5 x:3,5", NUMBERS),
    **each("equal not_equal less less_equal greater greater_equal", "x:N,9 x:9", NUMBERS),
    **each("divide", "x:N,9 p:9", NUMBERS),
    **each("floor_divide floor_mod mod", "x:N,9 p:9", ("int32", "float32", "uint8", "int64")),
    **each("atan2 log_add_exp", "x:N,9 x:9", FLOATS[:3]),
    **each("power", "p:N,9 u:9", FLOATS[:3]),
    **each("bitwise_and bitwise_or bitwise_xor", "x:N,9 x:9", INTEGERS),
    **each("left_shift right_shift", "x:N,9 p:9", INTEGERS),
    **each("bitwise_not", "x:N,9", INTEGERS),
    **each("logical_and logical_or logical_xor", "b:N,9 b:9", ("bool",)),
    **each("logical_not", "b:N,9", ("bool",)),
    **each("where", "b:N,9 x:N,9 x:9", NUMBERS),
    **each("prelu", "x:N,3,4 x:3", FLOATS[:3], within=nn),
    "astype": Operator(lambda x: op.astype(x, "int16"), "x:N,9", NUMBERS),
    "clip": Operator(lambda x: op.clip(x, 1, 2), "x:N,9", NUMBERS),
    "dropout": Operator(lambda x: nn.dropout(x)[0], "x:N,9"),
    "quantize": Operator(
        lambda x: op.quantize(x, const(0.1), const(3, "int8")), "x:N,9", ("float32",)
    ),
    "dequantize": Operator(
        lambda x: op.dequantize(x, const(0.1), const(3, "int8")), "x:N,9", ("int8", "uint8")
    ),
}

REDUCTIONS = {
    **each("sum max min argmax argmin", "x:3,N,17", NUMBERS, axis=1),
    **each("prod", "p:N,4", NUMBERS, axis=1),
    **each("mean variance std", "x:3,N,17", axis=[1, 2], keepdims=True),
    **each("median", "x:N,7", WIDE_FLOATS, axis=1),
    **each("cumsum cumprod", "p:3,N", ("float32", "int64", "float64"), axis=1),
    **each("softmax log_softmax", "x:2,N,N", within=nn),
    **each("cross_entropy_with_logits", "x:N,7 u:N,7", within=nn),
    **each("nll_loss", "x:N,3 i:N p:3", within=nn),
    **each("matmul", "x:2,N,19 x:19,21", NUMBERS),
    **each("outer", "x:N x:9", NUMBERS),
    **each("collapse_sum_like", "x:N,3,5 x:3,1", NUMBERS),
    "collapse_sum_to": Operator(lambda x: op.collapse_sum_to(x, (1, 5)), "x:N,3,5", NUMBERS),
    "einsum": Operator(lambda a, b: op.einsum((a, b), "bij,bkj->bik"), "x:N,3,5 x:N,4,5"),
    "linear": Operator(op.linear, "x:N,19 x:21,19 x:21"),
}

INDEXING = {
    **each("flatten tril triu ones_like zeros_like eye_like", "x:N,5", NUMBERS),
    **each("permute_dims", "x:2,N,5", NUMBERS, axes=[2, 0, 1]),
    **each("flip expand_dims", "x:N,5", NUMBERS, axis=0),
    **each("squeeze", "x:N,1,5", NUMBERS, axis=1),
    **each("repeat", "x:N,5", NUMBERS, repeats=3, axis=0),
    **each("tile", "x:N,5", NUMBERS, repeats=[2, 3]),
    **each("split", "x:N,9", NUMBERS, indices_or_sections=[2, 5], axis=1),
    **each("take", "x:4,N i:N,2", NUMBERS, axis=0),
    **each("gather_elements", "x:N,4 i:N,2", NUMBERS, axis=1),
    **each("gather_nd", "x:3,4,5 i:N,2", NUMBERS),
    **each("reverse_sequence", "x:4,N,2 i:N", NUMBERS, seq_axis=0, batch_axis=1),
    **each("strided_slice", "x:N,9", NUMBERS, axes=[1], begin=[7], end=[0], strides=[-2]),
    **each("batch_flatten", "x:N,3,4", within=nn),
    **each("pad", "x:N,5", NUMBERS, within=nn, pad_width=[1, 2, 0, 3]),
    "pad_reflect": Operator(lambda x: nn.pad(x, [1, 2, 0, 3], "reflect"), "x:N,5"),
    "reshape": Operator(lambda x: op.exp(op.reshape(x, (-1, 2, 3))), "u:N,12"),
    "concat": Operator(lambda *xs: op.concat(xs, 0), "x:N,5 x:2,5 x:N,5", NUMBERS),
    "stack": Operator(lambda *xs: op.stack(xs, 1), "x:N,5 x:N,5", NUMBERS),
    "meshgrid": Operator(lambda *xs: op.meshgrid(xs), "x:N x:4", NUMBERS),
    "broadcast_to": Operator(lambda x, y: op.broadcast_to(x, y.ty.shape), "x:5 x:N,5", NUMBERS),
    "full": Operator(lambda x: op.full(x.ty.shape, like(3, x)), "x:N,5", NUMBERS),
    "full_like": Operator(lambda x: op.full_like(x, like(3, x)), "x:N,5", NUMBERS),
    "arange": Operator(lambda x: op.arange(1, x.ty.shape[0] * 3, 2, "int64"), "x:N", ("int64",)),
    "one_hot": Operator(
        lambda i: op.one_hot(i, relax.prim_value(1.0), relax.prim_value(0.0), 4),
        "i:N,2",
        ("int64",),
    ),
    "index_tensor": Operator(lambda x, *i: op.index_tensor(x, i), "x:3,4,5 i:N i:N", NUMBERS),
    "layout_transform": Operator(
        lambda x: op.layout_transform(x, lambda i, j: (j // 4, i, j % 4)), "x:N,8", NUMBERS
    ),
    "dynamic_strided_slice": Operator(
        lambda x, i: op.dynamic_strided_slice(x, i, const([5, 7], "int64"), const([1, 2], "int64")),
        "x:N,9 i:2",
        NUMBERS,
    ),
    "shape_to_tensor": Operator(lambda x: op.shape_to_tensor(op.shape_of(x)), "x:N,5", ("int8",)),
    "bucketize": Operator(
        lambda x: op.bucketize(x, like([-1, 0, 1], x)), "x:N,5", ("float32", "int32")
    ),
}

SCATTER_AND_SORT = {
    **each("scatter_elements", "x:N,4 i:N,3 x:N,3", NUMBERS, axis=1, reduction="add"),
    **each("scatter_nd", "x:3,5 i:N,1 x:N,5", NUMBERS, reduction="max"),
    **each("slice_scatter", "x:N,9 x:N,3", NUMBERS, start=1, end=7, step=2, axis=1),
    "index_put": Operator(
        lambda x, i, j, y: op.index_put(x, (i, j), y, True), "x:N,4 i:5 i:5 x:5", NUMBERS
    ),
    **each("sort argsort", "x:N,11", ("float32", "int32", "float64", "int64"), descending=True),
    **each("topk", "x:N,11", ("float32", "int32", "float64", "int64"), k=3),
    **each("take_backward", "x:N,5 x:3,5 i:N", within=grad, axis=0),
}

WINDOWS = {
    **each("max_pool1d avg_pool1d", "x:N,2,9", within=nn, pool_size=3, strides=2, padding=1),
    **each("max_pool2d avg_pool2d", "x:1,2,N,9", within=nn, pool_size=3, padding=1, ceil_mode=True),
    **each("max_pool3d avg_pool3d", "x:N,2,4,4,5", within=nn, pool_size=2, strides=2),
    **each("adaptive_avg_pool1d", "x:N,2,9", within=nn, output_size=4),
    **each("adaptive_avg_pool2d", "x:1,2,N,9", within=nn, output_size=(2, 4)),
    **each("adaptive_avg_pool3d", "x:N,2,4,4,5", within=nn, output_size=2),
    **each(
        "max_pool2d_backward avg_pool2d_backward",
        "x:N,2,3,3 x:N,2,4,4",
        within=grad,
        pool_size=(2, 2),
    ),
    **each("conv1d", "x:2,3,N x:4,3,3", within=nn, padding=2, dilation=2),
    **each("conv2d", "x:1,4,N,9 x:6,2,3,3", NUMBERS, within=nn, padding=1, strides=2, groups=2),
    **each("conv3d", "x:N,2,4,4,4 x:3,2,2,2,2", within=nn),
    **each("conv1d_transpose", "x:N,3,5 x:3,4,3", within=nn, strides=2),
    **each("conv2d_transpose", "x:N,3,4,4 x:3,2,3,3", within=nn, strides=2, padding=1),
    **each("conv3d_transpose", "x:N,2,3,3,3 x:2,2,2,2,2", within=nn),
    "conv2d_nhwc": Operator(
        lambda x, w: nn.conv2d(x, w, data_layout="NHWC", kernel_layout="HWIO"),
        "x:N,5,5,3 x:2,2,3,9",
    ),
    **each("resize2d", "x:1,2,N,5", WIDE_FLOATS, within=image, size=(9, 8), method="cubic"),
    **each("resize3d", "x:N,2,3,3,3", within=image, size=(4, 5, 6), method="nearest_neighbor"),
    **each("grid_sample", "x:N,2,4,4 u:N,2,3,3", WIDE_FLOATS, within=image),
    **each("affine_grid", "x:N,2,3", WIDE_FLOATS, within=image, size=(3, 4)),
    **each(
        "roi_align roi_pool",
        "x:4,2,8,8 p:N,5",
        ("float32",),
        within=vision,
        pooled_size=(2, 2),
        spatial_scale=1.5,
    ),
}

NORMALISATION_AND_ATTENTION = {
    **each("layer_norm", "x:2,N,19 x:19 x:19", FLOATS[:2], within=nn, axes=-1),
    **each("rms_norm", "x:2,N,19 x:19", within=nn),
    **each("batch_norm", "x:N,3,4,4 x:3 x:3 x:3 p:3", within=nn, axis=1),
    **each(
        "group_norm",
        "x:N,4,5 x:4 x:4",
        FLOATS[:2],
        within=nn,
        num_groups=2,
        channel_axis=1,
        axes=[2],
    ),
    **each("instance_norm", "x:N,4,5 x:4 x:4", FLOATS[:2], within=nn, channel_axis=1, axes=[2]),
    **each("attention", "u:1,N,2,8 u:1,N,2,8 x:1,N,2,8", within=nn, causal_mask="TopLeft"),
    "attention_bias": Operator(nn.attention, "u:1,N,2,8 u:1,5,2,8 x:1,5,2,8 u:1,2,N,5"),
}

OPERATORS = {
    **ELEMENTWISE,
    **REDUCTIONS,
    **INDEXING,
    **SCATTER_AND_SORT,
    **WINDOWS,
    **NORMALISATION_AND_ATTENTION,
}
