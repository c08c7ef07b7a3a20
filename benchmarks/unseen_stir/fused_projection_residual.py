"""A projection, bias and residual fused by Relax, on 150 tokens."""

import numpy as np
import tvm
from tvm import relax

SHAPES = [(2, 75, 640), (640, 320), (320,), (2, 75, 320), (2, 75, 320)]
x, w, b, r = (relax.Var(n, relax.TensorType(SHAPES[i], "float32")) for i, n in enumerate("xwbr"))
builder = relax.BlockBuilder()
with builder.function("model", [x, w, b, r]):
    with builder.dataflow():
        y = builder.emit_output(relax.op.add(relax.op.add(relax.op.matmul(x, w), b), r))
    builder.emit_func_output(y)
module = builder.get()
for step in ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR"):
    module = getattr(relax.transform, step)()(module)
(function,) = (f for f in module.functions.values() if isinstance(f, tvm.tirx.PrimFunc))
program = tvm.IRModule({"main": function.with_attr("global_symbol", "main")})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(shape, np.float32) for shape in SHAPES]


def expected(x, w, b, r, out):
    return {4: x.astype(np.float64) @ w + b + r}
