"""The parts that a random tensor program is assembled from: sizes, tensors, loops and values.

Every access is in bounds and reads written memory, and no signed integer overflows.
"""

import contextlib
import math
import random
import textwrap

from cases import case_source
from random_tensors import Axis, Size, Tensor

MARGIN = 2
"""How much longer a padded axis is than the loop over it."""

_SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 47, 48, 63, 64, 65, 96, 128, 200)
# The dtype in which a stage computes, and those in which its operands may be stored.
_STORED = {
    "float32": ["float32"] * 12 + ["float16", "float16", "bfloat16", "int8", "uint8", "float64"],
    "float64": ["float64"] * 5 + ["float32"],
    "float16": ["float16"] * 5 + ["float32"],
    "bfloat16": ["bfloat16"],
    "int32": ["int8", "int8", "uint8", "int16", "int32", "int32"],
    "int64": ["int64", "int32"],
    "int16": ["int8", "int16"],
    "uint8": ["uint8"],
    "uint32": ["uint8", "uint32"],
}
_HELPER = """@T.function(private=True)
def {name}(x: T.{dtype}, limit: T.{dtype}) -> T.{dtype}:
    if x > limit:
        return limit
    return x
"""
_FUNCTIONS = ("exp", "tanh", "sigmoid", "erf", "sin", "cos", "abs", "floor")
_COMPUTED = ["float32"] * 20 + ["int32"] * 4 + ["float64"] * 2 + list(_STORED)


class Nest:
    """One function under construction. `dtype` is what the current stage computes in."""

    def __init__(self, seed):
        self.seed, self.rng = seed, random.Random(seed)
        self.dtype = self.pick(*_COMPUTED)
        self.work = self.pick(600, 20_000, 20_000, 200_000, 200_000, 1_500_000, 1_500_000)
        self.symbolic = self.pick(0, 0, 0, 0.3, 1)
        self.index_dtype = self.pick("int32", "int32", "int64")
        self.hazard = self.pick(0, 0, 0, 0.05, 0.15, 0.3)
        self.untidy = self.pick(0, 0, 0.1, 0.3)
        self.noalias = self.chance(0.6)
        self.overlaps = not self.noalias and self.chance(0.5)
        self.last = None
        self._hoists_scalars = not self.untidy and self.chance(0.25)
        self._helpers, self._disorder = {}, self.pick(0, 0, 0.3, 0.5)
        self._head, self._lines, self._depth, self._count = [], [], 1, 0
        self._tensors, self._values, self._ranges = [], {}, {}

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def shuffled(self, items):
        return self.rng.sample(items, len(items))

    def fresh(self, stem):
        self._count += 1
        return f"{stem}{self._count}"

    def put(self, *lines):
        self._lines += ["    " * self._depth + line for line in lines]

    @contextlib.contextmanager
    def block(self, head):
        self.put(f"{head}:")
        self._depth += 1
        yield
        self._depth -= 1

    def next_stage(self):
        if self.chance(0.15):
            self.dtype = self.pick(*_COMPUTED)

    @property
    def is_float(self):
        return "float" in self.dtype

    def size(self, most, least=1):
        fitting = [size for size in _SIZES if least <= size <= most] or [least]
        value = max(self.pick(*fitting), self.pick(*fitting))
        value = self.rng.randint(least, value) if self.chance(0.3) else value
        if most >= 300 and self.chance(0.4):
            value = self.rng.randint(257, min(int(most), self.pick(600, 1100, 5000)))
        return self.exact_size(value)

    def exact_size(self, *choices):
        value = self.pick(*choices)
        if self.chance(self.symbolic):
            name = self.fresh("n")
            self._head.append(f'{name} = T.dynamic("{name}", "{self.index_dtype}")')
            self._values[name] = value
            # A size must stand alone in some shape, which this argument sees to.
            self._tensors.append(Tensor(self.fresh("Size"), "bool", [Size(name, value)], [0]))
        else:
            name = self.fresh("N")
            self._head.append(f"{name} = {value}")
        return Size(name, value)

    def sizes(self, count, besides=()):
        """New sizes whose product with `besides` stays within the program's work."""
        room, made = self.work / math.prod(max(size.value, 1) for size in besides), []
        for left in range(count, 0, -1):
            share = room ** (1 / left) * self.pick(1, 1, 2, 0.4)
            made.append(self.size(share if left > 1 else room))
            room /= made[-1].value
        return self.shuffled(made)

    def space(self, *ranks):
        """The sizes for a stage to run over: often those of what the last stage made."""
        if self.last is not None and len(self.last.sizes) in ranks and self.chance(0.85):
            return list(self.last.sizes)
        return self.sizes(self.pick(*ranks))

    def _tensor(self, stem, dtype, sizes, **traits):
        order = list(range(len(sizes)))
        order = self.shuffled(order) if self.chance(self._disorder) else order
        tensor = Tensor(self.fresh(stem), dtype, list(sizes), order, **traits)
        tensor.is_flat = len(sizes) > 1 and self.chance(self.untidy / 2)
        tensor.is_viewed = tensor.is_argument and len(sizes) > 0 and self.chance(self.untidy / 2)
        if tensor.is_argument and self.chance(max(self.untidy, 3 * self.hazard)):
            tensor.pad, tensor.shift = MARGIN, self.rng.randint(0, MARGIN)
        self._tensors.append(tensor)
        return tensor

    def input(self, sizes, dtype=None, bounds=None):
        tensor = self._tensor(
            "P" if bounds else "X", dtype or self.pick(*_STORED[self.dtype]), sizes
        )
        if bounds or tensor.dtype in ("int32", "int64", "int16"):
            self._ranges[tensor.name] = bounds or (-100, 100)
        return tensor

    def positions(self, sizes, within):
        """A tensor of indices below a size."""
        return self.input(sizes, self.pick("int32", "int32", "int64"), (0, within.value))

    def operand(self, sizes):
        """A tensor to read: the last result if it fits, or else perhaps an earlier one."""
        known = [t for t in self._tensors if t.sizes == list(sizes) and t.name[0] in "XYW"]
        if self.last in known and self.chance(0.8):
            return self.last
        return self.pick(*known) if known and self.chance(0.3) else self.input(sizes)

    def output(self, sizes, dtype=None, *, is_temporary=False):
        """A tensor that a stage fills. It is readable by others once `done` has been called."""
        dtype = dtype or (self.dtype if self.chance(0.85) else self.pick(*_STORED[self.dtype]))
        tensor = self._tensor(
            "W" if is_temporary else "Y", dtype, sizes, is_argument=not is_temporary
        )
        self._tensors.remove(tensor)
        tensor.is_written = True
        if is_temporary:
            self.put(f"{tensor.name} = T.alloc_tensor(ty_args=[{tensor.type}])")
        return tensor

    def done(self, *tensors):
        self._tensors += [tensor for tensor in tensors if tensor not in self._tensors]
        self.last = tensors[0]

    def constant(self, number=None):
        if number is None:
            number = (
                self.pick(0.5, 0.25, -1.5, 0.1, 3.0) if self.is_float else self.pick(1, 2, 3, 7)
            )
        return f"T.{self.dtype}({number})"

    def converted(self, text, have, want):
        if have == want:
            return text
        if "float" in have and "float" not in want:
            text = (
                f"T.Select(T.abs({text}) < T.{have}(2), T.abs({text}) * T.{have}(50), T.{have}(1))"
            )
        return f'T.Cast("{want}", {text})'

    def small(self, text, dtype):
        """A value of the stage's dtype from one that may be any number of `dtype`."""
        if dtype in ("int16", "int32", "int64", "uint32") and self.dtype in ("int32", "int64"):
            return f'T.Cast("{self.dtype}", T.Cast("int8", {text}))'
        return self.converted(text, dtype, self.dtype)

    def _astray(self, axis):
        index, size = axis.index, axis.size.text
        return self.pick(
            f"{size} - 1 - ({index})",
            f"({index}) // 2",
            f"({index} + 1) % ({size})",
            f"T.max({index} - 1, 0)",
            f"T.min({index} + 1, {size} - 1)",
            "0",
        )

    def read(self, tensor, axes, *, astray=None):
        """An element in the stage's dtype. `astray` is the chance that it is another one."""
        indices, shifts = [axis.index for axis in axes], [tensor.shift] * len(axes)
        is_whole = tensor.is_argument or tensor in self._tensors
        if axes and is_whole and self.chance(self.hazard / 2 if astray is None else astray):
            at = self.rng.randrange(len(axes))
            if tensor.pad and self.chance(0.8):
                shifts = [self.rng.randint(0, tensor.pad) for _ in axes]
            elif axes[at].size == axes[-1].size and at != len(axes) - 1:
                indices[at], indices[-1] = indices[-1], indices[at]
            else:
                indices[at] = self._astray(axes[at])
        text = tensor.at(indices, shifts)
        if tensor.is_written or self.overlaps or tensor.dtype == "uint32":
            return self.small(text, tensor.dtype)
        return self.converted(text, tensor.dtype, self.dtype)

    def element(self, axes):
        return self.read(self.operand([axis.size for axis in axes]), axes)

    def some_of(self, axes):
        """An element of a tensor over some of the axes, which is broadcast along the others."""
        return self.element([axis for axis in axes if self.chance(0.6)])

    def with_feedback(self, value, output, axes):
        """At times, a value that also depends on another element of what is being written."""
        if not (output.is_argument and self.chance(2 * self.hazard)):
            return value
        return f"({value} + {self.read(output, axes, astray=0.9)})"

    def store(self, tensor, axes, value):
        place = tensor.at([axis.index for axis in axes])
        self.put(f"{place} = {self.converted(value, self.dtype, tensor.dtype)}")

    def scalar(self, first, dtype=None):
        name, dtype = self.fresh("s"), dtype or self.dtype
        if self._hoists_scalars:
            self._lines.insert(0, f'    {name} = T.alloc_local((1,), "{dtype}")')
            name += "[0]"
            self.put(f"{name} = {first}")
        else:
            self.put(f"{name}: T.{dtype} = {first}")
        return name

    def function_of(self, value):
        """A function that keeps ordinary numbers of an ordinary size."""
        constant = self.constant()
        if self.chance(0.08):
            name = f"clipped_{self.dtype}"
            self._helpers[name] = _HELPER.format(name=name, dtype=self.dtype)
            return f"Module.{name}({value}, {constant})"
        forms = [
            f"T.max({value}, {constant})",
            f"T.min({value}, {constant})",
            f"({value} + {constant})",
        ]
        if not self.is_float:
            return self.pick(*forms, f"({value} >> {self.constant(1)})", f"({value} // {constant})")
        positive = f"T.abs({value}) + {self.constant(0.5)}"
        return self.pick(
            *forms,
            f"({value} * {constant})",
            f"({value} / {constant})",
            f"T.{self.pick(*_FUNCTIONS)}({value})",
            f"T.{self.pick('log', 'sqrt', 'rsqrt')}({positive})",
            f"T.if_then_else({value} > {constant}, {value}, {value} * {constant})",
        )

    def epilogue(self, value, axes):
        while self.chance(0.4):
            if len(value) > 60:
                name, bound = self.fresh("v"), value
                self.put(f"{(value := name)}: T.let = {bound}")
            other = f"({value} {self.pick('+', '+', '-', '*' if self.is_float else '^')} {{}})"
            value = (
                self.function_of(value) if self.chance(0.6) else other.format(self.some_of(axes))
            )
        return value

    @contextlib.contextmanager
    def loop(self, size, *, begin=None, end=None, is_free=False):
        """A loop over an axis, in one of the ways that people write one.

        `is_free` says that the iterations are independent, unless the program has hazards.
        """
        name, limit = self.fresh("i"), end or size.text
        with contextlib.ExitStack() as blocks:
            form = self.rng.randrange(5) if begin is None and self.chance(self.untidy) else None
            if form == 0:
                factor, inner = self.pick(2, 4, 8, 16), self.fresh("i")
                blocks.enter_context(
                    self.block(f"for {name} in range(T.ceildiv({limit}, {factor}))")
                )
                kind = self.pick("serial", "vectorized", "unroll" if factor < 16 else "vectorized")
                blocks.enter_context(self.block(f"for {inner} in T.{kind}({factor})"))
                blocks.enter_context(
                    self.block(f"if {(name := f'{name} * {factor} + {inner}')} < {limit}")
                )
            elif form == 1:
                blocks.enter_context(self.block(f"for {name} in range({limit})"))
                name = f"{limit} - 1 - {name}" if is_free else name
            elif form == 2:
                blocks.enter_context(self.block(f"for {name} in range(3, {limit} + 3)"))
                name = f"{name} - 3"
            elif form == 3:
                blocks.enter_context(self.block(f"for {name} in range(0, 2 * ({limit}), 2)"))
                name = f"{name} // 2"
            else:
                is_parallel = form == 4 and is_free and not (self.hazard or self.overlaps)
                kind, bounds = (
                    "T.parallel" if is_parallel else "range",
                    f"{begin}, " * (begin is not None),
                )
                blocks.enter_context(self.block(f"for {name} in {kind}({bounds}{limit})"))
            yield Axis(f"({name})" if " " in name else name, size)

    @contextlib.contextmanager
    def loops(self, sizes, *, is_free=True):
        """Loops over several axes, at times in another order than theirs, or two as one."""
        if len(sizes) > 1 and self.chance(self.untidy / 2):
            *outer, last = sizes
            text = f"({outer[-1].text}) * ({last.text})"
            flat = Size(text, outer[-1].value * last.value)
            with self.loops([*outer[:-1], flat], is_free=is_free) as (*axes, both):
                row, column = (f"({both.index} {sign} ({last.text}))" for sign in ("//", "%"))
                yield [*axes, Axis(row, outer[-1]), Axis(column, last)]
            return
        order, axes = list(range(len(sizes))), {}
        with contextlib.ExitStack() as nest:
            for at in self.shuffled(order) if self.chance(self._disorder) else order:
                axes[at] = nest.enter_context(self.loop(sizes[at], is_free=is_free))
            yield [axes[at] for at in order]

    def _overlapping(self):
        """Where one written argument starts inside another of its dtype, or that one inside it."""
        data = [tensor for tensor in self._tensors if tensor.is_argument and tensor.name[0] in "XY"]
        pairs = [(a, b) for a in data for b in data if a != b and a.dtype == b.dtype]
        pairs = [(a, b) for a, b in pairs if a.is_written or b.is_written]
        if not (self.overlaps and pairs):
            return {}
        inner, outer = self.pick(*pairs)
        count = math.prod(size.value + outer.pad for size in outer.sizes)
        row = outer.sizes[-1].value if outer.sizes else 1
        return {
            inner.name: (outer.name, self.pick(0, 0, 1, 3, 8, row, count // 2, count - 1, count))
        }

    def source(self):
        arguments = [tensor for tensor in self._tensors if tensor.is_argument]
        lines = [*self._helpers.values(), "@T.function", "def main("]
        lines += [f"    {tensor.name}: {tensor.type}," for tensor in arguments]
        lines += ["):", *['    T.func_attr({"tirx.noalias": True})'] * self.noalias]
        lines += [
            f"    {t.view.name} = T.decl_tensor({t.name}.data, ty_args=[{t.view.type}])"
            for t in arguments
            if t.is_viewed
        ]
        lines += self._lines
        call = {"values": self._values, "ranges": self._ranges, "overlaps": self._overlapping()}
        module = "@I.ir_module\nclass Module:\n" + textwrap.indent("\n".join(lines), "    ")
        return case_source(
            "\n".join([*self._head, "", "", module]), "Module", seed=self.seed, **call
        )
