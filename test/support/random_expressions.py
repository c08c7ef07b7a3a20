"""Random expressions of every dtype and operator, on scalars and vectors, through views."""

import random

import numpy as np

from cases import case_source
from elementwise import INTEGERS
from reference_numbers import INEXACT, limits

FLOATS = ["float16", "bfloat16", "float32", "float64"]
FLOAT8 = ["float8_e4m3fn", "float8_e5m2"]
_EXACT = ("abs", "ceil", "floor", "nearbyint", "round", "sqrt", "trunc")
_FLOAT_CONSTANTS = (0.5, -1.0, 2.0, 0.1, 3.0, -0.375, 100.0, 1e-3)


def _bits(dtype):
    return 8 * np.dtype(dtype).itemsize


class _Expressions:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.dtypes = self.rng.sample([*INTEGERS, *FLOATS, *FLOATS, "float32", "bool"], 3)
        self.lanes = self.pick(1, 1, 1, 2, 4, 8)
        self.count = (
            self.pick(1, 4, 8, 11, 16, 19, 33, 70) if self.lanes == 1 else self.pick(1, 2, 3)
        )
        self.size = self.count * self.lanes
        self.tensors, self.views, self.lines, self.names = {}, [], [], []

    def pick(self, *choices):
        return self.rng.choice(choices)

    def wide(self, dtype):
        return dtype if self.lanes == 1 else f"{dtype}x{self.lanes}"

    def spread(self, scalar):
        return scalar if self.lanes == 1 else f"T.broadcast({scalar}, {self.lanes})"

    def cast(self, dtype, value):
        return f'T.Cast("{self.wide(dtype)}", {value})'

    def constant(self, dtype, number=None):
        if number is None and "float" in dtype:
            number = self.pick(*_FLOAT_CONSTANTS)
        elif number is None:
            least, greatest = limits(dtype)
            number = min(
                max(self.pick(least, -7, -1, 1, 2, 3, 8, 10, 100, greatest), least),
                greatest,
                2**63 - 1,
            )
        return self.spread(f"T.{dtype}({number})")

    def index(self, stride=1, first=0):
        start = f"i * {self.lanes * stride} + {first}"
        return start if self.lanes == 1 else f"T.ramp({start}, {stride}, {self.lanes})"

    def tensor(self, stem, dtype, size):
        self.tensors[name := f"{stem}{len(self.tensors)}"] = dtype, size
        return name

    def load(self, dtype):
        """From an argument, from a view of one of another dtype, or through a strided layout."""
        stride, first = self.pick((1, 0), (1, 0), (1, 1), (2, 1), (3, 0), (-1, self.size - 1))
        # No element to spare, so that a read past the last one meets a guard page.
        size, form = first + max(stride, 0) * (self.size - 1) + 1, self.rng.random()
        if form > 0.25 or dtype == "bool":
            return f"{self.tensor('X', dtype, size)}[{self.index(stride, first)}]"
        if form > 0.1:
            held = self.pick("uint8", "int16", "int64")
            name, layout = self.tensor("X", held, size * 8), ""
        else:
            name = self.tensor("X", dtype, size * 3 + 2)
            layout = f", layout=T.TileLayout(T.S[({size},) : (3,)] + 2)"
        type_ = f'T.Tensor(({size},), "{dtype}"{layout})'
        self.views.append(f"View{name} = T.decl_tensor({name}.data, ty_args=[{type_}])")
        return f"View{name}[{self.index(stride, first)}]"

    def named(self, dtype, depth):
        """An operand that is used more than once."""
        value = self.value(dtype, depth)
        if dtype != "bool":
            self.lines.append(f"{(name := f'v{len(self.lines)}')}: T.let = {value}")
            self.names.append((dtype, value := name))
        return value

    def converted(self, dtype, depth):
        source = self.pick(*self.dtypes, self.pick(*INTEGERS, *FLOATS, *FLOAT8, "bool"))
        if source in FLOAT8:
            if "float" not in dtype or self.rng.random() < 0.5:
                value = self.load(source)
            else:
                value = self.cast(source, self.within(self.pick(*FLOATS), -400, 400, depth))
            return self.cast(dtype, value) if "int" not in dtype else self.load(dtype)
        if "float" in source and "int" in dtype:
            least, greatest = (max(min(end, 30000), -30000) for end in limits(dtype))
            return self.cast(dtype, self.within(source, least, greatest // 2, depth))
        return self.cast(dtype, self.value(source, depth))

    def within(self, dtype, least, greatest, depth):
        """A float between two bounds, and so no NaN."""
        value = self.named(dtype, depth)
        scaled = f"({value} * {self.constant(dtype, 100.0)})"
        bounds = self.constant(dtype, float(least)), self.constant(dtype, float(greatest))
        inside = f"T.And({scaled} >= {bounds[0]}, {scaled} <= {bounds[1]})"
        return f"T.Select({inside}, {scaled}, {self.constant(dtype, 1.5)})"

    def truth(self, depth):
        form = self.rng.randrange(7)
        if form < 4:
            dtype = self.pick(*(each for each in (*self.dtypes, "int32") if each != "bool"))
            relation = self.pick("<", "<=", ">", ">=", "==", "!=")
            return f"({self.value(dtype, depth)} {relation} {self.operand(dtype, depth)})"
        if form == 4:
            return f"T.Not({self.value('bool', depth)})"
        return (
            f"T.{self.pick('And', 'Or')}({self.value('bool', depth)}, {self.value('bool', depth)})"
        )

    def operand(self, dtype, depth):
        return self.constant(dtype) if self.rng.random() < 0.35 else self.value(dtype, depth)

    def integer(self, dtype, depth):
        form, bits, left = self.rng.randrange(8), _bits(dtype), self.value(dtype, depth)
        if form < 2:
            right = self.operand(dtype, depth)
            if dtype in ("int32", "int64"):
                half = self.constant(dtype, bits // 2 + 1)
                left, right = f"({left} >> {half})", f"({right} >> {half})"
            return f"({left} {self.pick('+', '-', '*')} {right})"
        if form == 2:
            return f"({left} {self.pick('&', '|', '^')} {self.operand(dtype, depth)})"
        if form == 3:
            count = f"({self.value(dtype, depth)} & {self.constant(dtype, bits - 1)})"
            count = self.pick(count, self.constant(dtype, self.rng.randrange(bits)))
            return f"({left} {self.pick('<<', '>>')} {count})"
        if form in (4, 5):
            divisor = (
                f"({self.value(dtype, depth)} >> {self.constant(dtype, self.rng.randrange(bits))})"
            )
            divisor = f"(({divisor} | {self.constant(dtype, 2)}) & ~{self.constant(dtype, 1)})"
            sign = self.pick(1, -1) if limits(dtype)[0] else 1
            divisor = self.pick(
                divisor, self.constant(dtype, sign * self.pick(2, 3, 7, 8, 64, 100))
            )
            return (
                f"T.{self.pick('floordiv', 'floormod', 'truncdiv', 'truncmod')}({left}, {divisor})"
            )
        if form == 6 and bits >= 32:
            name = self.pick("popcount", "clz") if self.lanes == 1 else "popcount"
            return self.cast(dtype, f"T.{name}({left})")
        return self.pick(
            f"(~{left})", f"T.{self.pick('min', 'max')}({left}, {self.operand(dtype, depth)})"
        )

    def real(self, dtype, depth):
        form, left = self.rng.randrange(10), self.value(dtype, depth)
        if form < 4:
            return f"({left} {self.pick('+', '-', '*', '*', '/')} {self.operand(dtype, depth)})"
        if form == 4:
            sides = [f"{left} * {self.operand(dtype, depth)}", self.operand(dtype, depth)]
            return "(" + self.pick(" + ", " - ").join(self.rng.sample(sides, 2)) + ")"
        if form == 5:
            return f"T.{self.pick('min', 'max')}({left}, {self.operand(dtype, depth)})"
        if form == 6:
            return f"T.{self.pick(*_EXACT)}({left})"
        if form == 7:
            return f"T.{self.pick('pow', 'fmod')}({left}, {self.operand(dtype, depth)})"
        scale = self.constant(dtype, self.pick(1.0, 1.0, 10.0, 100.0))
        return f"T.{self.pick(*(name for name in INEXACT if name != 'pow'))}({left} * {scale})"

    def value(self, dtype, depth):
        form, depth = self.rng.randrange(12) if depth else 0, depth - 1
        known = [name for held, name in self.names if held == dtype]
        if form < 2:
            return self.pick(*known) if known and self.rng.random() < 0.4 else self.load(dtype)
        if form < 4:
            return self.converted(dtype, depth)
        if form == 4:
            choose = "Select" if self.lanes > 1 else self.pick("Select", "if_then_else")
            sides = f"{self.value(dtype, depth)}, {self.operand(dtype, depth)}"
            return f"T.{choose}({self.truth(depth)}, {sides})"
        if dtype == "bool":
            return self.truth(depth)
        if form == 5 and self.lanes > 1:
            picks = [self.rng.randrange(2 * self.lanes) for _ in range(self.lanes)]
            return f"T.Shuffle([{self.value(dtype, depth)}, {self.operand(dtype, depth)}], {picks})"
        if form == 5 and "float" in dtype:
            return f'T.reinterpret({self.value(f"uint{_bits(dtype)}", depth)}, ty="{dtype}")'
        if form == 6:
            return self.named(dtype, depth + 1)
        return self.real(dtype, depth) if "float" in dtype else self.integer(dtype, depth)


def expression_case(seed):
    made = _Expressions(seed)
    for dtype in made.dtypes[: made.pick(1, 2, 3)]:
        value = made.value(dtype, made.pick(2, 3, 3))
        guard = f"if {made.truth(0)}: " if made.lanes == 1 and made.rng.random() < 0.25 else ""
        made.lines.append(f"{guard}{made.tensor('Y', dtype, made.size)}[{made.index()}] = {value}")
    kind = made.pick("serial", "vectorized", "vectorized") if made.lanes == 1 else "serial"
    lines = ["@T.function", "def main("]
    lines += [
        f'    {name}: T.Tensor(({size},), "{dtype}"),'
        for name, (dtype, size) in made.tensors.items()
    ]
    lines += [
        "    n: T.int32,",
        "):",
        '    T.func_attr({"tirx.noalias": True})',
        *(f"    {view}" for view in made.views),
    ]
    lines += [
        f"    for i in T.{kind}({made.pick(made.count, 'n')}):",
        *(f"        {line}" for line in made.lines),
    ]
    return case_source("\n".join(lines), seed=seed, values={"n": made.count})
