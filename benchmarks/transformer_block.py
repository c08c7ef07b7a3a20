"""Time a GPT-2 block, as a whole Relax model, beside TVM's default build. Needs apache-tvm."""

import argparse
import os
import time

os.environ |= {"TIRX_CACHE": "0", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import tvm
from tvm import relax, te
from tvm.relax import op

import harness
import tirx_mlir
from tirx_mlir.trial.timing import duration_text, measure

HEAD_WIDTH = 64


def transformer_block(length, width):
    rng, builder = np.random.default_rng(0), relax.BlockBuilder()

    def weights(*shape):
        return relax.const(rng.standard_normal(shape, np.float32) / shape[-1] ** 0.5, "float32")

    def normalised(x):
        return op.nn.layer_norm(x, weights(width) + relax.const(1.0), weights(width), axes=-1)

    def linear(x, inputs, outputs):
        return builder.emit(op.linear(x, weights(outputs, inputs), weights(outputs)))

    def heads(x):
        return op.reshape(linear(x, width, width), (1, length, width // HEAD_WIDTH, HEAD_WIDTH))

    tokens = relax.Var("tokens", relax.TensorType((1, length, width), "float32"))
    with builder.function("main", [tokens]):
        with builder.dataflow():
            x = builder.emit(normalised(tokens))
            attended = op.nn.attention(heads(x), heads(x), heads(x), causal_mask="TopLeft")
            merged = op.reshape(builder.emit(attended), (1, length, width))
            x = builder.emit(tokens + linear(merged, width, width))
            hidden = op.nn.gelu(linear(normalised(x), width, 4 * width))
            output = builder.emit_output(x + linear(hidden, 4 * width, width))
        builder.emit_func_output(output)
    return builder.get()


def run(is_ours, options, is_symbolic):
    model = transformer_block(
        te.var("n", "int64") if is_symbolic else options.length, options.width
    )
    start = time.perf_counter()
    executable = (
        tirx_mlir.compile_relax(model) if is_ours else tvm.compile(model, harness.tvm_target())
    )
    main = relax.VirtualMachine(executable, tvm.cpu())["main"]
    build = time.perf_counter() - start
    shape = 1, options.length, options.width
    tokens = tvm.runtime.tensor(np.random.default_rng(1).standard_normal(shape, np.float32))
    return main(tokens).numpy(), measure(lambda: main(tokens), options.seconds).best, build


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length", type=int, default=128, help="the number of tokens")
    parser.add_argument("--width", type=int, default=768, help=f"a multiple of {HEAD_WIDTH}")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1, help="of calls for each figure")
    options = parser.parse_args()
    title = (
        f"A transformer block, {options.length} x {options.width}, on {options.threads} thread(s)"
    )
    harness.print_heading(title, "length", "run", "TVM", "speedup", "compile", "TVM", "speedup")
    for label, is_symbolic in (("constant", False), ("symbolic", True)):
        (output, *ours), (expected, *theirs) = (
            harness.isolated(options.threads, run, is_ours, options, is_symbolic)
            for is_ours in (True, False)
        )
        np.testing.assert_allclose(output, expected, atol=1e-4)
        cells = [
            (duration_text(a), duration_text(b), f"{b / a:.2f}x")
            for a, b in zip(ours, theirs, strict=True)
        ]
        harness.print_row(label, *cells[0], *cells[1])


if __name__ == "__main__":
    main()
