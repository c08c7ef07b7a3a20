"""Continue a text with the pretrained distilgpt2, on kernels that tirx-mlir compiled.

Needs the `stir` extra, `torch` and `transformers`, and downloads the weights (350 MB) once.
The logits are checked against TVM's own build and against PyTorch.
"""

import argparse
import time

import numpy as np
import torch
import transformers
import tvm
from tvm import relax
from tvm.relax.frontend.torch import from_exported_program

import tirx_mlir


class NextTokenLogits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens):
        # Left to make its own mask, the model uses operators whose shapes Relax cannot infer.
        length = tokens.shape[1]
        mask = torch.full((1, 1, length, length), -1e30).triu(1)
        outputs = self.model.transformer(tokens, attention_mask=mask, use_cache=False)
        return self.model.lm_head(outputs.last_hidden_state[:, length - 1 :])


def to_relax(network, example):
    """One model for texts of any length."""
    length = torch.export.Dim("length", min=2, max=512)
    exported = torch.export.export(network, (example,), dynamic_shapes=({1: length},))
    return from_exported_program(exported, unwrap_unit_return_tuple=True)


def as_function(executable):
    main = relax.VirtualMachine(executable, tvm.cpu())["main"]
    return lambda tokens: main(tvm.runtime.tensor(tokens)).numpy()


def timed(action, *arguments):
    start = time.perf_counter()
    return action(*arguments), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to make a compiler fast is to")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--tokens", type=int, default=12, help="how many to add")
    options = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    pretrained = transformers.AutoModelForCausalLM.from_pretrained(
        options.model, attn_implementation="eager"
    )
    network = NextTokenLogits(pretrained).eval().requires_grad_(False)
    tokens = np.array([tokenizer.encode(options.prompt)], np.int64)
    model = to_relax(network, torch.zeros((1, 8), dtype=torch.int64))

    executable, seconds = timed(tirx_mlir.compile_relax, model)
    print(f"Compiled {len(executable.kernels)} kernels in {seconds:.1f} s")
    ours = as_function(executable)
    others = {
        "TVM": as_function(tvm.compile(model, "llvm")),
        "PyTorch": lambda tokens: network(torch.from_numpy(tokens)).numpy(),
    }
    logits = ours(tokens)
    print(f"tirx-mlir: {timed(ours, tokens)[1] * 1e3:.0f} ms")
    for name, other in others.items():
        expected = other(tokens)
        np.testing.assert_allclose(logits, expected, rtol=1e-4, atol=1e-3)
        difference = np.abs(logits - expected).max()
        print(f"{name}: {timed(other, tokens)[1] * 1e3:.0f} ms, logits within {difference:.1e}")

    for _ in range(options.tokens):
        tokens = np.append(tokens, [[ours(tokens).argmax()]], axis=1)
    print(tokenizer.decode(tokens[0]))


if __name__ == "__main__":
    main()
