"""A sentence encoder's masked sum of 16x256 float16 tokens in float32, fused by Relax."""

import numpy as np
import tvm
from tvm import relax

x = relax.Var("x", relax.TensorType((16, 256, 384), "float16"))
weight = relax.Var("weight", relax.TensorType((16, 256, 1), "float32"))
builder = relax.BlockBuilder()
with builder.function("model", [x, weight]):
    with builder.dataflow():
        h = relax.op.multiply(relax.op.astype(x, "float32"), weight)
        y = builder.emit_output(relax.op.sum(h, axis=1))
    builder.emit_func_output(y)
module = builder.get()
for step in ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR"):
    module = getattr(relax.transform, step)()(module)
(function,) = (f for f in module.functions.values() if isinstance(f, tvm.tirx.PrimFunc))
program = tvm.IRModule({"main": function.with_attr("global_symbol", "main")})
TOLERANCE = 1e-5


def arguments(rng):
    x = rng.standard_normal((16, 256, 384)).astype(np.float16)
    length = rng.integers(1, 257, (16, 1, 1))
    weight = ((np.arange(256)[:, None] < length) / length).astype(np.float32)
    return [x, weight, np.full((16, 384), 7, np.float32)]


def expected(x, weight, out):
    return {2: (x.astype(np.float64) * weight).sum(1)}
