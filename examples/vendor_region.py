"""A vendor's region op, with its hook, lowered by its own pattern.

`acme.stream` runs its body once for each element of a tensor, with the position and the value.
Run this file, or load it into a tool: `tirx-opt --load-plugin examples/vendor_region.py ...`.
"""

from pathlib import Path
from typing import Any

import numpy as np

import tirx_mlir
from tirx_dialect import emit
from tirx_dialect.traversal import body_of, inline_body, terminator
from tirx_mlir import passes
from tirx_mlir.passes import ext, ir


class Acme(passes.Dialect, name="acme"):
    """The vendor's dialect."""


class StreamOp(passes.RegionOp, dialect=Acme, name="stream"):
    tensor: ext.Operand[Any]
    body: ext.Region

    @staticmethod
    def body_parameters(operands, attributes):
        """The hook. The builder and the verifier both ask it what the body takes."""
        tensor = operands[0].type
        if not isinstance(tensor, ir.MemRefType) or tensor.rank != 1:
            raise passes.InvalidOpError(f"expects a tensor of one dimension, got {tensor}")
        return [
            passes.BodyParameter(ir.IndexType.get(), "position"),
            passes.BodyParameter(tensor.element_type, "value"),
        ]


passes.load_dialect(Acme)


@passes.register_pattern("acme.stream")
def lower_stream(op):
    """A vectorized loop that loads each element and then runs the body."""
    tensor, zero = op.tensor, emit.index(0)
    count = emit.value("memref.dim", [tensor, zero], zero.type)
    with emit.loop([zero, count, emit.index(1)], {"kind": "vectorized"}) as position:
        value = emit.value("tirx.load", [tensor, position], tensor.type.element_type)
    inline_body(body_of(op), terminator(position.owner), position, value)
    return []


if __name__ == "__main__":
    library = tirx_mlir.compile(Path(__file__).with_suffix(".mlir"))
    x, y = np.arange(5, dtype="float32"), np.zeros(5, "float32")
    library["square"](x, y)
    np.testing.assert_array_equal(y, x * x)
    print(y)
