"""Loop nests written as text, and what the optimiser says of them and makes of them."""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import tirx_mlir
from cases import fenced
from tirx_lowering.codegen import targets
from tirx_lowering.reporting import listening
from tirx_mlir.script import from_source
from tirx_mlir.script import tirx as T

# These differ in vector width and registers, and round alike.
TARGETS = ["cpu"]
if targets.host().is_x86 and not targets.resolve("cpu:haswell").missing_here:
    TARGETS.append("cpu:haswell")


@dataclass(frozen=True)
class Nest:
    """A function's text, in which `tensor(m, n)` is a tensor type whose dtype is `dtype`."""

    parameters: str
    body: str
    noalias: bool = True
    helpers: str = ""

    def program(self, dtype="float32", **sizes):
        """A size that is None is symbolic."""
        names = {name: T.dynamic(name) if size is None else size for name, size in sizes.items()}
        names |= {"dtype": dtype, "tensor": lambda *shape, of=dtype: T.Tensor(shape, of)}
        promise = 'T.func_attr({"tirx.noalias": True})\n' * self.noalias
        body = textwrap.indent(promise + textwrap.dedent(self.body), "    ")
        head = f"{textwrap.dedent(self.helpers)}\n@T.function\ndef main({self.parameters}):\n"
        return from_source(head + body, names)

    def tensors(self, dtype="float32", at_end=True, **sizes):
        """The same random tensors at each call, by name, each with a guard page at one end."""
        names = {**sizes, "T": T, "tensor": lambda *shape, of=dtype: (shape, of)}
        exec(f"def main({self.parameters}): pass", names)
        rng = np.random.default_rng(0)
        return {
            name: _random_tensor(rng, *described, at_end)
            for name, described in names["main"].__annotations__.items()
            if isinstance(described, tuple)
        }


@dataclass(frozen=True)
class Case:
    """`reference` takes the tensors, and gives what the last one becomes."""

    remark: str
    parameters: str
    body: str
    reference: Callable
    sizes: dict
    dtypes: tuple = ("float32",)
    symbolic: str = "mnp"
    """The sizes that need not be constants for the remark to be made."""
    noalias: bool = True

    @property
    def nest(self):
        return Nest(self.parameters, self.body, self.noalias)


def _random_tensor(rng, shape, dtype, at_end):
    memory, _ = fenced(math.prod(shape) * np.dtype(dtype).itemsize, at_end)
    tensor = memory.view(dtype).reshape(shape)
    if "float" in dtype:
        tensor[...] = rng.uniform(-1, 1, shape)
    else:
        tensor[...] = rng.integers(0 if dtype == "bool" else 1, 2 if dtype == "bool" else 99, shape)
    return tensor


def explained(program, target="cpu"):
    """The optimised library, and the optimiser's remarks."""
    remarks = []
    with listening(remarks.append), tirx_mlir.PassContext(required=["tirx-explain"]):
        return tirx_mlir.compile(program, target), "\n".join(remarks)


class Builds:
    """One program, compiled as written and optimised for each target."""

    def __init__(self, program):
        self._plain = tirx_mlir.compile(program, opt_level=0)["main"]
        libraries, self.remarks = zip(*(explained(program, t) for t in TARGETS), strict=True)
        self._optimised = [library["main"] for library in libraries]

    def run(self, make_tensors, *scalars):
        """The tensors after a call, which every build must leave with the same bits."""
        wanted = make_tensors(at_end=True)
        self._plain(*wanted.values(), *scalars)
        for function in self._optimised:
            for at_end in (False, True):
                actual = make_tensors(at_end=at_end)
                function(*actual.values(), *scalars)
                for name, tensor in actual.items():
                    bits = f"u{tensor.itemsize}"
                    np.testing.assert_array_equal(tensor.view(bits), wanted[name].view(bits), name)
        return wanted
