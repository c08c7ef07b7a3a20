"""Random loop nests around float reductions, whose iterations may or may not depend on each other.

Every access is in bounds and reads written memory, so all optimisation levels must agree.
"""

import random
import textwrap

import ml_dtypes
import numpy as np

from cases import case_source

SIZE = 144
_MARGIN = 4
_DTYPES = {"float32": np.float32, "float64": np.float64, "float16": np.float16}
_DTYPES["bfloat16"] = ml_dtypes.bfloat16
_SHAPES = [(SIZE, SIZE)] * 3 + [(SIZE,)] * 3


def _indent(lines):
    return ["    " + line for line in lines]


class ReductionNest:
    """A, B and X are inputs, and C, Y and Z outputs, except where a hazard mixes them up."""

    def __init__(self, seed):
        self.seed, self.name = seed, f"nest_{seed}"
        self._random = random.Random(seed)
        self.dtype = self._pick(*["float32"] * 5, *_DTYPES)
        self._index = self._pick("int32", "int32", "int64")
        self._is_parallel = self._chance(0.12)
        self._hazard = 0 if self._is_parallel else self._pick(0, 0.03, 0.08, 0.2)
        self._is_contiguous = self._chance(0.6)
        self._noalias = self._chance(0.6)
        self._first = self._pick(0, 0, 1, -5, -300, (1 << int(self._index[3:]) - 2) - 200)
        counts = (64, 67, 128, 131) if self._is_parallel else (0, 1, 3, 7, 8, 9, 16, 21, 37, 64, 70)
        self._count, self._steps = self._pick(*counts), self._pick(0, 1, 5, 33, 33, 40, 40)
        self._names = 0
        self.script = "\n".join(self._function()) + "\n"

    def _pick(self, *choices):
        return self._random.choice(choices)

    def _chance(self, probability):
        return self._random.random() < probability

    def _fresh(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def _integer(self, number):
        return f"T.{self._index}({number})"

    def _float(self, number):
        return f"T.{self.dtype}({number})"

    def _row(self):
        """An index that follows the outer loop."""
        own = f"i - {self._integer(self._first - _MARGIN)}"
        if not self._chance(self._hazard * 2):
            return own
        shifted = f"{own} + {self._pick(-4, -3, -1, -1, 1, 1, 2, 8)}"
        return self._pick(shifted, shifted, f"({own}) // 2", f"P[{own}]", f"{SIZE - 1} - ({own})")

    def _place(self, matrices, vectors, k):
        if k is None:
            column = self._pick(0, 5)
            return self._pick(
                f"{self._pick(*vectors)}[{self._row()}]",
                f"{self._pick(*matrices)}[{self._row()}, {column}]"
                if not self._is_contiguous
                else f"{self._pick(*matrices)}[{column}, {self._row()}]",
            )
        pair = (k, self._row()) if self._is_contiguous else (self._row(), k)
        if self._chance(self._hazard):
            pair = self._pick(pair[::-1], (k, k), (k, 3))
        return f"{self._pick(*matrices)}[{pair[0]}, {pair[1]}]"

    def _output(self, k=None):
        if self._chance(self._hazard):
            return self._pick("carried[0]", "Z[7]", self._place("AB", "X", k), "Again[3, 4]")
        return self._place("C", "YZ", k)

    def _input(self, k, values):
        if self._chance(self._hazard * 2):
            return self._pick(self._output(k), f"Y[{k or 2}]", f"Again[{self._row()}, 1]")
        place, own = self._place("AB", "X", k), self._row()
        choices = [place] * 5 + [self._place("AB", "X", None), *values]
        if k is not None:
            choices += [f"X[{k}]"]
            if not self._is_contiguous or self._chance(0.2):
                choices += [f"X[P[{k}]]", f"X[({own}) // 2 + ({k}) // 2]"]
            if self._count < 60:
                choices += [f"B[{k}, ({own}) * 2]"]
            # `steps` is zero only if the loop over `k` does not run.
            if "m" in k:
                choices += [f"X[{SIZE - 1} // steps]", "X[(steps - 1) * 3]"]
            choices += [f"T.if_then_else({own} > {k}, {place}, {self._float(0.5)})"]
        return self._pick(*choices)

    def _term(self, k, values):
        a, b = self._input(k, values), self._input(k, values)
        return self._pick(
            a, f"{a} * {b}", f"{a} * {b}", f"({a} - {b})", f"T.abs({a})", f"T.max({a}, {b})"
        )

    def _loop(self):
        """The heads of the loops of a reduction, and the index that they sweep."""
        k, inner = self._fresh("k"), self._fresh("k")
        long, m = self._integer(self._pick(35, 64, 70)), self._fresh("m")
        own = f"i - {self._integer(self._first)}"
        if self._chance(self._hazard):
            return [f"for {k} in range({self._pick(own, f'P[{own}]', 'P[3]')}):"], k
        return self._pick(
            ([f"for {k} in range({long}):"], k),
            ([f"for {k} in range({long}):"], f"80 - {k}"),
            ([f"for {k} in T.serial(2, 140, step=2):"], k),
            ([f"for {m} in range(steps):"], m),
            ([f"for {k} in range(steps + i - i):"], k),
            ([f"for {k} in range(8):", f"for {inner} in range(8):"], f"{k} * 8 + {inner}"),
            ([f"for {k} in range(9):", f"for {inner} in range({k}, steps):"], inner),
            ([f"for {k} in range(64):", f"for {inner} in T.unroll(2):"], f"{k} * 2 + {inner}"),
        )

    def _accumulator(self):
        """Its declaration, the element that is updated, and the one that is read at the end."""
        name, dtype = self._fresh("sum"), self.dtype
        if self._chance(0.3):
            return [], *[self._output()] * 2
        allocate = f'{name} = T.alloc_tensor(ty_args=[T.Tensor((3,), "{dtype}")])'
        view = f'{name}_view = T.decl_tensor({name}.data, ty_args=[T.Tensor((1, 3), "{dtype}")])'
        return self._pick(
            ([f"{name}: T.{dtype} = {self._float(0)}"], name, name),
            ([f"{name}: T.{dtype} = {self._float(0)}"], name, name),
            ([allocate], f"{name}[1]", f"{name}[1]"),
            ([allocate, view], f"{name}_view[0, 2]", f"{name}[2]"),
        )

    def _scalar_reduction(self, values):
        lines, target, result = self._accumulator()
        if lines or self._chance(0.6):
            lines.append(f"{target} = {self._input(None, values)}")
        heads, k = self._loop()
        term = self._term(k, values)
        body = [
            self._pick(
                *[f"{target} = {target} + {term}"] * 3,
                f"{target} = T.max({target}, {term})",
                f"{target} = {target} * {self._float(0.5)} + {term}",
            )
        ]
        if self._chance(0.15):
            body = [f"if {k} == 2:", f"    {target} = {self._float(0)}", *body]
        if self._chance(0.15):
            body = [f"if {self._input(k, values)} > {self._float(0)}:", *_indent(body)]
        if self._chance(0.2):
            body.insert(self._pick(0, len(body)), f"{self._output(k)} = {result}")
        for head in reversed(heads):
            body = [head, *_indent(body)]
        return lines + body, result

    def _vector_reduction(self, values):
        name, k, v = self._fresh("sums"), self._fresh("k"), self._fresh("v")
        lanes = self._pick(2, 3, 4, 8)
        lines = [f'{name} = T.alloc_tensor(ty_args=[T.Tensor(({lanes},), "{self.dtype}")])']
        lines += [f"for {v} in range({lanes}):", f"    {name}[{v}] = {self._input(None, values)}"]
        lines += [f"for {k} in range(64):"]
        if self._chance(0.5):
            kind, term = self._pick("vectorized", "unroll"), self._term(f"{k} + {v}", values)
            body = [f"for {v} in T.{kind}({lanes}):", f"    {name}[{v}] = {name}[{v}] + {term}"]
        else:
            whole, ramp = (
                f"{name}[T.ramp(0, 1, {lanes})]",
                f"T.ramp({k}, {self._pick(1, 2)}, {lanes})",
            )
            source = "C" if self._chance(self._hazard * 2) else "A"
            loaded = f"{source}[{self._row()}, {ramp}]"
            body = [f"{whole} = {whole} + {loaded}"]
            if not self._is_parallel and self._chance(0.3):
                mask = f"T.ramp(0, 1, {lanes}) < T.broadcast(T.int32(i % 3), {lanes})"
                body += [f"T.masked_store(C, {whole}, {self._row()}, {ramp}, {mask})"]
            if self._chance(self._hazard * 2):
                body += [f"Y[T.ramp(T.int32({self._row()}) // 2, 1, {lanes})] = {whole}"]
        return lines + _indent(body), f"({name}[0] - {name}[{lanes - 1}])"

    def _other_statement(self, values):
        k = self._fresh("k")
        store = f"{self._output()} = {self._term(None, values)}"
        sweep = [f"for {k} in range(9):", f"    {self._output(k)} = {self._term(k, values)}"]
        guarded = [f"if i % 3 == {self._pick(0, 1)}:", *_indent([store])]
        total = [f"carried[0] = carried[0] + {self._input(None, values)}"]
        return self._pick([store], sweep, guarded, [store] if self._is_parallel else total)

    def _body(self):
        lines, values = [], []
        for _ in range(self._pick(1, 1, 1, 2)):
            if self._chance(0.3):
                values.append(self._fresh("bound"))
                lines.append(f"{values[-1]}: T.let = {self._input(None, values[:-1])}")
            if self._chance(0.25):
                lines += self._other_statement(values)
            is_vector = self._chance(0.08 if self._is_contiguous else 0.35)
            build = self._vector_reduction if is_vector else self._scalar_reduction
            reduction, result = build(values)
            lines += [*reduction, f"{self._output()} = {result}"]
            values.append(result)
        return lines + (self._other_statement(values) if self._chance(0.3) else [])

    def _function(self):
        tensors = [
            f'{name}: T.Tensor({shape}, "{self.dtype}")'
            for name, shape in zip("ABCXYZ", _SHAPES, strict=True)
        ]
        scalars = f"count: T.{self._index}, steps: T.{self._index}"
        first = self._integer(self._first)
        count = "count" if not self._is_parallel and self._chance(0.4) else self._count
        kind = "parallel" if self._is_parallel else "serial"
        nest = [f"for i in T.{kind}({first}, {first} + {count}):", *_indent(self._body())]
        if self._is_parallel and self._chance(0.15):
            nest = ["with T.parallel_launch():", *_indent(nest)]
        elif self._chance(0.15):
            nest = ["for again in range(2):", *_indent(nest)]
        body = ['T.func_attr({"tirx.noalias": True})'] * self._noalias + [
            f'Again = T.decl_tensor(C.data, ty_args=[T.Tensor(({SIZE}, 8), "{self.dtype}")])',
            f'carried = T.alloc_tensor(ty_args=[T.Tensor((1,), "{self.dtype}")])',
            f"carried[0] = {self._float(0)}",
            *nest,
            "Z[0] = carried[0]",
        ]
        head = f'def {self.name}({", ".join(tensors)}, P: T.Tensor(({SIZE},), "int32"), {scalars}):'
        return ["@T.function", head, *_indent(body)]

    def case(self):
        overlaps = {}
        if not self._noalias and not self._is_parallel and self._chance(0.5):
            output, other = self._pick("CA", "CB", "YX", "YA", "ZY")
            overlaps[output] = other, self._pick(0, 1, 3, SIZE)
        return case_source(
            module_source([self]),
            "Module",
            seed=self.seed,
            values={"count": self._count, "steps": self._steps},
            ranges={"P": (0, 40), **dict.fromkeys("ABCXYZ", (-0.3, 0.3))},
            overlaps=overlaps,
            entry=self.name,
        )

    def run(self, function):
        """The bits of all the tensors after a call, with one pattern for every NaN."""
        rng = np.random.default_rng(self.seed)
        sizes = [int(np.prod(shape)) for shape in _SHAPES]
        memory = rng.uniform(-0.3, 0.3, sum(sizes)).astype(_DTYPES[self.dtype])
        starts = np.cumsum([0, *sizes[:-1]])
        if not self._noalias and not self._is_parallel and rng.random() < 0.5:
            output, other = rng.choice([(2, 0), (2, 1), (4, 3), (4, 0), (5, 4)])
            starts[output] = starts[other] + rng.choice([0, 1, 3, SIZE])
        tensors = [
            memory[start : start + size].reshape(shape)
            for start, size, shape in zip(starts, sizes, _SHAPES, strict=True)
        ]
        function(*tensors, rng.integers(0, 40, SIZE, np.int32), self._count, self._steps)
        wide = memory.astype(np.float64)
        return np.where(np.isnan(wide), np.nan, wide).view(np.uint64)


def module_source(nests):
    scripts = "\n".join(nest.script for nest in nests)
    return "@I.ir_module\nclass Module:\n" + textwrap.indent(scripts, "    ")


def reduction_case(seed):
    return ReductionNest(seed).case()
