"""A program with its arguments, as one piece of TVM script that can be saved, shrunk and rerun.

The script binds `program`, and `call`, a dictionary that describes the arguments:

- `seed`: of the tensors' contents and of their places in memory;
- `values`: of the scalar parameters and the shape symbols, by name;
- `ranges`: for some tensors, the least element and a bound on the elements;
- `overlaps`: for some tensors, another one and the element of it at which they start;
- `entry`: the function to call, if not `main`;
- `threads`: for a GPU kernel, its grid, its block and its number of virtual threads.
"""

import ctypes
import functools
import math
import mmap

import ml_dtypes
import numpy as np

import tirx_mlir
from reference_evaluator import extent, functions_of
from scripts import define
from tirx_mlir.importer.nodes import kind

_CANARY = 0xA5
_GUARD_BYTES = 16 * mmap.PAGESIZE
_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def case_source(script, program="main", **call):
    described = {key: value for key, value in call.items() if value not in ({}, None)}
    return f"{script.rstrip()}\n\n\nprogram = {program}\ncall = {described}\n"


def fenced(size, at_end):
    """`size` bytes with a guard page at one end and canaries at the other, and those canaries."""
    inner = -(-max(size, 1) // mmap.PAGESIZE) * mmap.PAGESIZE
    whole = np.frombuffer(mmap.mmap(-1, inner + 2 * _GUARD_BYTES, mmap.MAP_PRIVATE), np.uint8)
    for start in (0, _GUARD_BYTES + inner):
        assert _protect(whole.ctypes.data + start, _GUARD_BYTES, 0) == 0
    usable = whole[_GUARD_BYTES : _GUARD_BYTES + inner]
    usable[:] = _CANARY
    return (
        (usable[inner - size :], usable[: inner - size])
        if at_end
        else (usable[:size], usable[size:])
    )


def _floats(rng, dtype, shape):
    """Mostly ordinary numbers; at times many ties; at times a few special values."""
    style, values = rng.random(), rng.uniform(-1, 1, shape)
    if style < 0.15:
        values = (np.floor(values * 4) + 0.5) / 2
    elif style < 0.21 and "float8" not in dtype:
        limits = ml_dtypes.finfo(dtype)
        special = [np.nan, np.inf, -np.inf, 0, float(limits.smallest_subnormal), float(limits.max)]
        values = np.where(rng.random(shape) < 0.02, rng.choice(special, shape), values)
    return values.astype(dtype)


def _contents(rng, dtype, shape, bounds):
    if bounds is not None and "float" in dtype:
        return rng.uniform(*bounds, shape).astype(dtype)
    if "float" in dtype:
        return _floats(rng, dtype, shape)
    if dtype == "bool":
        return rng.random(shape) < 0.5
    return rng.integers(
        *(bounds or (np.iinfo(dtype).min, int(np.iinfo(dtype).max) + 1)), shape, dtype
    )


class Case:
    def __init__(self, source):
        self.source = source
        self.program, self.call = define(f"{source}\ncase = program, call\n", "case")
        self.entry = self.call.get("entry", "main")
        self.parameters = {str(p.name): p.ty for p in functions_of(self.program)[self.entry].params}

    @functools.cached_property
    def module(self):
        return tirx_mlir.from_tvm(self.program)


class Arguments:
    """Fresh arguments for a case. Which end of each tensor meets a guard page depends on `flip`."""

    def __init__(self, case, flip=False):
        values, overlaps = case.call.get("values", {}), case.call.get("overlaps", {})
        tensors = {
            name: (str(type_.dtype.dtype), [extent(size, values) for size in type_.shape])
            for name, type_ in case.parameters.items()
            if kind(type_) == "tirx.TensorType"
        }
        spans = {}
        for name, (dtype, shape) in tensors.items():
            owner, first = overlaps.get(name, (name, 0))
            size = np.dtype(dtype).itemsize
            spans[name] = owner, first * size, (first + math.prod(shape)) * size
        memory, self._canaries, self.tensors = {}, [], {}
        for name, (dtype, shape) in tensors.items():
            rng = np.random.default_rng([case.call.get("seed", 0), *name.encode()])
            owner, start, end = spans[name]
            if owner not in memory:
                size = max(stop for holder, _, stop in spans.values() if holder == owner)
                memory[owner], canaries = fenced(size, (rng.random() < 0.5) != flip)
                memory[owner][:] = 0
                self._canaries.append(canaries)
            self.tensors[name] = memory[owner][start:end].view(dtype).reshape(shape)
            self.tensors[name][...] = _contents(
                rng, dtype, shape, case.call.get("ranges", {}).get(name)
            )
        self.values = [self.tensors[n] if n in tensors else values[n] for n in case.parameters]

    @property
    def canaries_are_whole(self):
        return all((canaries == _CANARY).all() for canaries in self._canaries)

    def difference(self, wanted):
        """Where the bits differ from those of `wanted`, if they do. Any NaN matches any other."""
        for name, actual in self.tensors.items():
            other, raw = wanted.tensors[name], f"u{actual.itemsize}"
            with np.errstate(invalid="ignore"):
                differ = (actual.view(raw) != other.view(raw)) & (
                    (actual == actual) | (other == other)
                )
            if differ.any():
                at = tuple(np.argwhere(differ)[0].tolist())
                return (
                    f"{name}{list(at)} is {actual[at]!s}, not {other[at]!s} ({differ.sum()} differ)"
                )
        return None
