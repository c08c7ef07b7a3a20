"""Random control flow: loops of every kind and counter, early exits, teams, views and overlap.

A program in which the reference evaluator finds undefined behaviour is drawn again.
"""

import dataclasses
import random
from dataclasses import dataclass

import numpy as np

from cases import case_source
from reference_evaluator import evaluate
from reference_numbers import UndefinedError
from scripts import define

LENGTH, ROWS, SHARES = 160, 9, 3
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@dataclass(frozen=True)
class Code:
    text: str
    dtype: str = ""

    def __str__(self):
        return self.text


ZERO = Code("zero", "int32")


def constant(dtype, number):
    return Code(f"T.{dtype}({number})", dtype)


def cast(dtype, x):
    return x if x.dtype == dtype else Code(f'T.Cast("{dtype}", {x})', dtype)


def arithmetic(left, sign, right):
    right = constant(left.dtype, right) if isinstance(right, int) else cast(left.dtype, right)
    return Code(f"({left} {sign} {right})", left.dtype)


@dataclass(frozen=True)
class Tensor:
    """`prefix` is the text up to the indices that are still free, whose extents are `shape`."""

    prefix: str
    shape: tuple


@dataclass(frozen=True)
class Scope:
    """What a statement may use. A counter is an expression and a bound that it stays below.

    `lane` is the counter of the vectorized loop around the statement.
    """

    readable: tuple
    writable: tuple
    counters: tuple = ()
    exits: tuple = ("return",)
    shared: Tensor | None = None
    depth: int = 0
    lane: tuple | None = None

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    def owning(self, tensor):
        return self.but(readable=(*self.readable, tensor), writable=(*self.writable, tensor))


def indented(lines):
    return [f"    {line}" for line in lines]


class Generator:
    def __init__(self, rng):
        self.rng, self.names = rng, 0
        self.dtype = rng.choice([*INTEGERS, "int32", "float32", "float32", "float64"])
        self.counter_dtype = rng.choice([*INTEGERS, "int32", "int32", "int32", "int32", "int64"])
        # Wholly random accesses nearly always have a dependence that keeps a loop scalar.
        self.order = rng.choice([0, 0.8, 0.95, 1])
        self.exit_rate = rng.choice([0, 0, 0, 0.1, 0.35])

    def chance(self, probability):
        return self.rng.random() < probability

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def counter(self, scope):
        known = (ZERO, 1), *scope.counters
        return known[-1] if self.chance(0.75) else self.rng.choice(known)

    def index(self, scope, extent):
        rng, (value, bound) = self.rng, self.counter(scope)
        if extent == 1 or self.chance(0.07):
            return constant("int32", rng.randrange(extent))
        if self.chance(0.07):
            value, bound = Code(f"picks[{self.index(scope, LENGTH)}]", "int32"), LENGTH
        if (value.dtype.endswith("int8") and bound > 20) or self.chance(0.15):
            value = cast(rng.choice(["int16", "int32", "int64", "uint32", "uint64"]), value)
        if not value.dtype.endswith("int8") and self.chance(0.35):
            (other, limit), factor = rng.choice(scope.counters or [(value, bound)]), min(bound, 16)
            value = arithmetic(arithmetic(cast(value.dtype, other), "*", factor), "+", value)
            bound += (limit - 1) * factor
        if self.chance(0.15):
            factor = rng.choice([2, 2, 3, 4, 5])
            value, bound = arithmetic(value, "*", factor), (bound - 1) * factor + 1
        while self.chance(0.2):
            sign, divisor = rng.choice(["//", "%"]), rng.choice([2, 3, 4, 8, 16, 24])
            if sign == "%":
                value = arithmetic(value, "-", rng.choice([0, 1, 8]))
            value = arithmetic(value, sign, divisor)
            bound = divisor if sign == "%" else (bound - 1) // divisor + 1
        if bound < 100 and self.chance(0.12):
            value = arithmetic(constant(value.dtype, bound - 1), "-", value)
        if bound > extent:
            return arithmetic(value, "%", min(extent, 100))
        return arithmetic(value, "+", min(extent - bound, rng.choice([0, 0, 0, 1, 2, 3, 4, 8, 17])))

    def element(self, scope, tensors):
        tensor = self.rng.choice(tensors)
        indices = [self.index(scope, extent) for extent in tensor.shape]
        if scope.lane and tensor in scope.writable and indices and self.chance(self.order):
            (value, bound), shift = scope.lane, self.rng.choice([0] * 8 + [1, 2, 4, 9])
            if bound + shift <= tensor.shape[-1]:
                indices[-1] = arithmetic(value, "+", shift)
        if not indices:
            return Code(tensor.prefix, self.dtype)
        return Code(f"{tensor.prefix}{', '.join(map(str, indices))}]", self.dtype)

    def condition(self, scope):
        relation = self.rng.choice(["<", "<", ">=", "!=", "=="])
        if self.chance(0.4):
            sides = self.element(scope, scope.readable), self.value(scope, 0)
        else:
            value, bound = self.counter(scope)
            limit = constant("int32", self.rng.randrange(bound + 1))
            sides = cast("int32", value), "n" if self.chance(0.3) else limit
        return f"{sides[0]} {relation} {sides[1]}"

    def choice(self, condition, chosen, otherwise):
        return Code(f"({chosen} if {condition} else {otherwise})", self.dtype)

    def value(self, scope, depth=2):
        kind = self.rng.randrange(11 if depth else 4)
        if kind < 3:
            return self.element(scope, scope.readable)
        if kind == 3:
            return cast(self.dtype, self.counter(scope)[0])
        left, right = self.value(scope, depth - 1), self.value(scope, depth - 1)
        if kind == 4:
            return self.choice(self.condition(scope), left, right)
        if kind == 5:
            (value, _), shift = self.counter(scope), self.rng.randrange(1, 5)
            at = arithmetic(cast("int32", value), "-", shift)
            return self.choice(f"0 <= {at} and {at} < {LENGTH}", f"source[{at}]", left)
        if kind == 6 and "int" in self.dtype:
            quotient = arithmetic(left, self.rng.choice(["//", "%"]), right)
            return self.choice(f"{right} != {constant(self.dtype, 0)}", quotient, left)
        if kind == 7 and self.chance(self.exit_rate):
            return Code(f"Module.larger_{self.dtype}({left}, {right})", self.dtype)
        return arithmetic(left, self.rng.choice("+-"), right)

    def block(self, scope):
        scope, lines = scope.but(depth=scope.depth + 1), []
        while self.chance(0.25):
            declared, scope = self.declaration(scope)
            lines += declared
        for _ in range(self.rng.choice([1, 1, 2, 2, 3] if scope.depth < 3 else [1, 1, 2])):
            lines += self.statement(scope)
        return indented(lines)

    def declaration(self, scope):
        name, kind = self.fresh("t"), self.rng.randrange(4)
        if kind == 0:
            value = self.index(scope, 40)
            line = f"{name}: T.{value.dtype} = {value}"
            return [line], scope.but(counters=(*scope.counters, (Code(name, value.dtype), 40)))
        first = self.value(scope, 1)
        if kind == 1:
            return [f"{name}: T.{self.dtype} = {first}"], scope.owning(Tensor(name, ()))
        size = self.rng.choice([3, "n + 3", 40000]) if self.exit_rate else 3
        allocation = f"T.alloc_tensor(ty_args=[T.Tensor(({size},), '{self.dtype}')])"
        lines = [f"{name} = {allocation}", *(f"{name}[{at}] = {first}" for at in range(3))]
        return lines, scope.owning(Tensor(f"{name}[", (3,)))

    def statement(self, scope):
        if self.chance(self.exit_rate):
            return self.exit(scope)
        if scope.depth > 4 or self.chance((0, 0.05, 0.45, 0.6, 0.7)[scope.depth]):
            target, value = self.element(scope, scope.writable), self.value(scope)
            value = arithmetic(target, "+", value) if self.chance(0.25) else value
            return [f"{target} = {value}"]
        if scope.depth > 1 and self.chance(0.5):
            lines = [f"if {self.condition(scope)}:", *self.block(scope)]
            return [*lines, "else:", *self.block(scope)] if self.chance(0.4) else lines
        if self.chance(self.exit_rate):
            return self.while_loop(scope)
        if not scope.lane and self.chance(0.1):
            return ["with T.compute_scope('part'):", *self.block(scope)]
        if scope.shared and not scope.lane and self.chance(0.2):
            return self.parallel_loops(scope)
        kinds = ["serial", "unroll"] + ["vectorized"] * (0 if scope.lane else 5)
        return self.for_loop(scope, self.rng.choice(kinds))

    def exit(self, scope):
        kind, condition = self.rng.choice([*scope.exits, "assert"]), self.condition(scope)
        if kind in ("assert", "return"):
            condition = f"({condition}) and {self.condition(scope)}"
        if kind == "assert":
            return [f"assert not ({condition}), 'checked'"]
        leave = f"return {self.rng.randrange(1, 99)}" if kind == "return" else kind
        return [f"if {condition}:", f"    {leave}"]

    def header(self, kind, count):
        """A loop's first line, and an expression that counts its iterations."""
        rng, name = self.rng, self.fresh("i")
        dtype = self.counter_dtype if self.chance(0.8) else "int32"
        step, limits = rng.choice([1, 1, 1, 1, 1, 2, 3]), np.iinfo(dtype)
        span = max(0, (count - 1) * step + 1)
        highest = limits.max - span - (step - 1) * (limits.bits == 64)
        begin = rng.choice([0] * 9 + [1, 5, highest, limits.min, limits.max // 2 - 2])
        begin = min(begin, highest, 2**63 - 1 - span)
        bounds = [constant(dtype, number) for number in (begin, begin + span, step)]
        for at in range(3):
            if self.chance((0.1, 0.3, 0.05)[at]):
                bounds[at] = arithmetic(cast(dtype, ZERO), "+", bounds[at])
        counter = arithmetic(Code(name, dtype), "-", begin)
        if kind == "parallel" or self.chance(0.3):
            counter, span = arithmetic(counter, "//", step), count
        line = f"for {name} in T.{kind}({bounds[0]}, {bounds[1]}, step={bounds[2]}):"
        return line, (counter, max(span, 1))

    def for_loop(self, scope, kind):
        is_vector = kind == "vectorized"
        counts = [0, 1, 2, 3, 4] + [4, 7, 8, 8, 8, 13, 16, 16, 33, 65, 70] * is_vector
        line, counter = self.header(kind, self.rng.choice(counts))
        inner = scope.but(
            counters=(*scope.counters, counter),
            exits=(*scope.exits, "break", "continue"),
            lane=counter if is_vector else scope.lane,
        )
        return [line, *self.block(inner)]

    def while_loop(self, scope):
        name, limit = self.fresh("w"), cast("int32", self.index(scope, 4))
        counters = (*scope.counters, (Code(name, "int32"), 4))
        inner = scope.but(counters=counters, exits=(*scope.exits, "break", "continue"))
        start = [f"{name}: T.int32 = 0", f"while {name} < {limit}:"]
        return [*start, f"    {name} = {name} + 1", *self.block(inner)]

    def parallel_loop(self, scope):
        """Each iteration writes only its own part of `shares`."""
        line, counter = self.header("parallel", self.rng.randint(0, SHARES))
        own = Tensor(f"{scope.shared.prefix}{counter[0]}, ", scope.shared.shape[1:])
        inner = scope.but(
            readable=tuple(t for t in scope.readable if t != scope.shared),
            writable=(),
            counters=(*scope.counters, counter),
            exits=("continue", *[kind for kind in scope.exits if kind == "return"]),
            shared=own if len(own.shape) > 1 else None,
        )
        return [line, *self.block(inner.owning(own))]

    def parallel_loops(self, scope):
        if self.chance(0.7):
            return self.parallel_loop(scope)
        barrier = "T.cpu_parallel_barrier()"
        scope = scope.but(depth=scope.depth + 1)
        body = [*self.parallel_loop(scope), barrier, *self.parallel_loop(scope)]
        return ["with T.parallel_launch():", *indented(body)]


@dataclass
class Program:
    """One function. `overlap` is how far into `first` the argument `second` starts, if it does."""

    name: str
    dtype: str
    script: str
    overlap: int | None
    seed: int

    def arguments(self):
        rng = np.random.default_rng(self.seed)

        def data(*shape):
            scale = 1 if "int" in self.dtype else 0.1
            return (rng.integers(-4, 9, shape) * scale).astype(self.dtype)

        both_halves, start = data(2 * LENGTH), LENGTH if self.overlap is None else self.overlap
        halves = both_halves[:LENGTH], both_halves[start : start + LENGTH]
        others = data(LENGTH), data(ROWS, LENGTH), data(SHARES, SHARES, LENGTH)
        return [*halves, *others, rng.integers(0, LENGTH, LENGTH, np.int32), self.seed % 11, 0]


def _draw(name, rng):
    generator = Generator(rng)
    dtype, no_alias = generator.dtype, generator.chance(0.5)
    shapes = {
        **dict.fromkeys(("first", "second", "source"), (LENGTH,)),
        "matrix": (ROWS, LENGTH),
        "shares": (SHARES, SHARES, LENGTH),
    }
    tensors = {key: Tensor(f"{key}[", shape) for key, shape in shapes.items()}
    lines = ["T.func_attr({'tirx.noalias': True})"] * no_alias
    if generator.chance(0.2):
        offset, size = rng.randrange(5), LENGTH - 4
        type_ = f"T.Tensor(({size},), '{dtype}')"
        view = f"T.decl_tensor(T.address_of(first[{offset}]), ty_args=[{type_}])"
        lines.append(f"view = {view}")
        tensors["view"] = Tensor("view[", (size,))
    writable = tuple(tensor for key, tensor in tensors.items() if key != "source")
    scope = Scope((*writable, *[tensors["source"]] * 4), writable, shared=tensors["shares"])
    body = [*indented(lines), *generator.block(scope), "    return 0"]
    parameters = [f"{key}: T.Tensor({shape}, '{dtype}')" for key, shape in shapes.items()]
    parameters += [f"picks: T.Tensor(({LENGTH},), 'int32')", "n: T.int32", "zero: T.int32"]
    head = f"@T.function\ndef {name}({', '.join(parameters)}) -> T.int32:"
    script = "".join(f"{line}\n" for line in (head, *body))
    overlap = None if no_alias else rng.choice([None, None, None, 0, 1, 3, LENGTH - 1])
    return Program(name, dtype, script, overlap, rng.randrange(1 << 30))


def well_defined_program(seed):
    """A program, with the result and the arguments that the reference evaluator leaves."""
    rng = random.Random(seed)
    while True:
        program = _draw(f"program_{seed}", rng)
        module, arguments = define(module_source([program]), "Module"), program.arguments()
        try:
            return program, evaluate(module, arguments, program.name), arguments
        except UndefinedError:
            continue


def module_source(programs):
    """The programs as one TVM-script module named `Module`, with the functions that they call."""
    functions = [
        f"@T.function(private=True)\n"
        f"def larger_{dtype}(a: T.{dtype}, b: T.{dtype}) -> T.{dtype}:\n"
        f"    assert a != T.{dtype}(7) or b != T.{dtype}(7), 'checked'\n"
        f"    if a < b:\n        return b\n    return a\n"
        for dtype in sorted({program.dtype for program in programs})
    ]
    lines = "".join([*functions, *(program.script for program in programs)]).splitlines()
    return "@I.ir_module\nclass Module:\n" + "".join(f"    {line}\n" for line in lines)


def control_case(seed):
    program = _draw("main", random.Random(seed))
    small = (-4, 9) if program.dtype.startswith("int") else (0, 9)
    ranges = dict.fromkeys(("first", "second", "source", "matrix", "shares"), small)
    return case_source(
        module_source([program]),
        "Module",
        seed=seed,
        values={"n": program.seed % 11, "zero": 0},
        ranges={"picks": (0, LENGTH), **(ranges if "int" in program.dtype else {})},
        overlaps={} if program.overlap is None else {"second": ("first", program.overlap)},
    )
