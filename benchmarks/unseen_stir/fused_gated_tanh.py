"""A gated activation, tanh(a) * sigmoid(b), fused by Relax."""

import numpy as np
import tvm
from tvm import relax

SHAPE = (1, 128, 1500)
a, b = (relax.Var(name, relax.TensorType(SHAPE, "float32")) for name in "ab")
builder = relax.BlockBuilder()
with builder.function("model", [a, b]):
    with builder.dataflow():
        y = builder.emit_output(relax.op.multiply(relax.op.tanh(a), relax.op.sigmoid(b)))
    builder.emit_func_output(y)
module = builder.get()
for step in ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR"):
    module = getattr(relax.transform, step)()(module)
(function,) = (f for f in module.functions.values() if isinstance(f, tvm.tirx.PrimFunc))
program = tvm.IRModule({"main": function.with_attr("global_symbol", "main")})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(SHAPE, np.float32) for _ in range(3)]


def expected(a, b, out):
    return {2: np.tanh(a.astype(np.float64)) / (1 + np.exp(-b.astype(np.float64)))}
