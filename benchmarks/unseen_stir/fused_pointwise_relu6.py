"""MobileNetV2's 1x1 expansion, bias and relu6 fused by Relax: NHWC, 32 to 192 channels."""

import numpy as np
import tvm
from tvm import relax

SHAPES = [(1, 56, 56, 32), (1, 1, 32, 192), (192,), (1, 56, 56, 192)]
x, w, b = (relax.Var(n, relax.TensorType(SHAPES[i], "float32")) for i, n in enumerate("xwb"))
builder = relax.BlockBuilder()
with builder.function("model", [x, w, b]):
    with builder.dataflow():
        h = relax.op.nn.conv2d(x, w, data_layout="NHWC", kernel_layout="HWIO")
        h = relax.op.nn.relu(relax.op.add(h, b))
        y = builder.emit_output(relax.op.minimum(h, relax.const(6.0, "float32")))
    builder.emit_func_output(y)
module = builder.get()
for step in ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR"):
    module = getattr(relax.transform, step)()(module)
(function,) = (f for f in module.functions.values() if isinstance(f, tvm.tirx.PrimFunc))
program = tvm.IRModule({"main": function.with_attr("global_symbol", "main")})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in SHAPES]


def expected(x, w, b, out):
    return {3: np.clip(x.astype(np.float64) @ w[0, 0] + b, 0, 6)}
