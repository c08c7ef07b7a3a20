"""Runs a TVM program one statement at a time, and notices undefined behaviour.

It shares nothing with the compiler but TVM's parser. Each node becomes a closure over a dictionary
of the variables' values. A vector is a tuple, and parallel loops run in order.
"""

import collections
import functools

import numpy as np

import reference_numbers as numbers
from reference_memory import Tensor, split_dtype
from tirx_lowering.codegen import targets
from tirx_mlir.importer.nodes import identity, kind

FAILED = "an assert failed"


class TooLongError(Exception):
    """The program has used up its steps."""


class _Leave(Exception):
    """A `Break`, a `Continue`, a `Return` with its value, or a failed assert."""


def _lanewise(function, operands, lanes):
    if lanes > 1:
        return lambda env: tuple(map(function, *(operand(env) for operand in operands)))
    if len(operands) == 2:
        first, second = operands
        return lambda env: function(first(env), second(env))
    return lambda env: function(*[operand(env) for operand in operands])


def _each_lane(indices):
    *leading, last = indices
    return [(*leading, index) for index in last]


class _Translator:
    def __init__(self, functions, steps):
        self._functions, self._steps, self._bodies = functions, steps, {}
        self._uses, self._products, self._block = collections.Counter(), {}, None

    def call(self, name, arguments):
        function = self._functions[name]
        if name not in self._bodies:
            self._bodies[name] = self.block(function.body)
        env = dict(zip(map(identity, function.params), arguments, strict=True))
        for parameter, argument in zip(function.params, arguments, strict=True):
            if isinstance(argument, Tensor):
                extents = zip(parameter.ty.shape, argument.shape, strict=True)
                env |= {identity(size): n for size, n in extents if kind(size) == "ir.Var"}
        try:
            return self._bodies[name](env)
        except _Leave as leaving:
            if leaving.args[0] != "Return":
                raise
            declared = function.ret_type
            is_declared = kind(declared) == "ir.PrimType"
            return (
                numbers.cast(str(declared.dtype), leaving.args[1])
                if is_declared
                else leaving.args[1]
            )

    def node(self, node):
        name = kind(node).partition(".")[2]
        return self._binary(name, node) if name in numbers.BINARY else getattr(self, name)(node)

    def nodes(self, listed):
        parts = [self.node(node) for node in listed]
        return lambda env: tuple([part(env) for part in parts])

    def block(self, node):
        outer, self._block = self._block, object()
        run = self.node(node)
        self._block = outer
        return run

    def Var(self, node):
        self._uses[key := identity(node)] += 1
        return lambda env: env[key]

    def IntImm(self, node):
        number = numbers.cast(str(node.ty.dtype), node.value)
        return lambda _: number

    FloatImm = IntImm

    def _factors(self, node):
        """The two factors of a product of this block, and whether it has no other use."""
        if kind(node) == "prim.Mul":
            return self.nodes([node.a, node.b]), lambda: True
        if kind(node) == "ir.Var" and self._products.get(key := identity(node)) is self._block:
            self._uses[key] += 1
            return lambda env: env[key, "factors"], lambda: self._uses[key] == 1
        return None

    def _binary(self, name, node):
        dtype, lanes = split_dtype(node.a.ty)
        plain = numbers.binary(name, dtype)
        if name not in ("Add", "Sub") or dtype not in numbers.FUSING or not targets.host().has_fma:
            return _lanewise(plain, [self.node(node.a), self.node(node.b)], lanes)
        sides = [
            self._factors(side) or (self.nodes([side]), lambda: False) for side in (node.a, node.b)
        ]
        sign, times = -1.0 if name == "Sub" else 1.0, numbers.binary("Mul", dtype)

        def one_lane(left, right):
            if sides[0][1]():
                return numbers.multiply_add(dtype, *left, sign * functools.reduce(times, right))
            if sides[1][1]():
                return numbers.multiply_add(
                    dtype, sign * right[0], right[1], functools.reduce(times, left)
                )
            return plain(functools.reduce(times, left), functools.reduce(times, right))

        factors = [part for part, _ in sides]
        if lanes > 1:
            factors = [lambda env, part=part: zip(*part(env), strict=True) for part in factors]
        return _lanewise(one_lane, factors, lanes)

    def _unary(self, function, operand):
        return _lanewise(function, [self.node(operand)], split_dtype(operand.ty)[1])

    def Not(self, node):
        return self._unary(lambda truth: not truth, node.a)

    def BitwiseNot(self, node):
        dtype = split_dtype(node.ty)[0]
        return self._unary(lambda a: not a if dtype == "bool" else numbers.cast(dtype, ~a), node.a)

    def Cast(self, node):
        return self._unary(functools.partial(numbers.cast, split_dtype(node.ty)[0]), node.value)

    def Select(self, node):
        parts = [self.node(part) for part in (node.condition, node.true_value, node.false_value)]
        return _lanewise(lambda c, a, b: a if c else b, parts, split_dtype(node.condition.ty)[1])

    def Broadcast(self, node):
        value, lanes = self.node(node.value), split_dtype(node.ty)[1]
        return lambda env: (value(env),) * lanes

    def Ramp(self, node):
        (dtype, lanes), base, stride = (
            split_dtype(node.ty),
            self.node(node.base),
            self.node(node.stride),
        )
        return lambda env: tuple(
            numbers.cast(dtype, base(env) + n * stride(env)) for n in range(lanes)
        )

    def Shuffle(self, node):
        parts, picks = self.nodes(node.vectors), [pick.value for pick in node.indices]

        def run(env):
            joined = [
                x for part in parts(env) for x in (part if isinstance(part, tuple) else [part])
            ]
            return joined[picks[0]] if len(picks) == 1 else tuple(joined[pick] for pick in picks)

        return run

    def TensorLoad(self, node):
        tensor, indices = self.node(node.source), self.nodes(node.indices)
        if split_dtype(node.ty)[1] > 1:
            return lambda env: tuple(map(tensor(env).load, _each_lane(indices(env))))
        return lambda env: tensor(env).load(indices(env))

    def TensorStore(self, node):
        tensor, indices, value = (
            self.node(node.dest),
            self.nodes(node.indices),
            self.node(node.value),
        )
        if split_dtype(node.value.ty)[1] > 1:
            return lambda env: list(map(tensor(env).store, _each_lane(indices(env)), value(env)))
        return lambda env: tensor(env).store(indices(env), value(env))

    def Call(self, node):
        if kind(node.op) == "ir.GlobalVar":
            arguments, name = self.nodes(node.args), str(node.op.name_hint)
            return lambda env: self.call(name, arguments(env))
        name = str(node.op.name).partition(".")[2]
        if hasattr(self, name):
            return getattr(self, name)(node)
        dtype, lanes = split_dtype(node.args[0].ty)
        return _lanewise(numbers.function(name, dtype), list(map(self.node, node.args)), lanes)

    def if_then_else(self, call):
        choice, chosen, otherwise = self.node(call.args[0]), *map(self.block, list(call.args)[1:])
        return lambda env: chosen(env) if choice(env) else otherwise(env)

    def reinterpret(self, call):
        source, dtype = split_dtype(call.args[0].ty)[0], split_dtype(call.ty)[0]

        def same_bits(number):
            if number != number:
                raise numbers.UndefinedError("the bits of a NaN")
            return Tensor.of(np.array([number], source).view(dtype)).load([0])

        return self._unary(same_bits, call.args[0])

    def masked_store(self, call):
        parts = self.nodes(call.args)

        def run(env):
            tensor, values, *indices, mask = parts(env)
            for at, value, is_active in zip(_each_lane(indices), values, mask, strict=True):
                if is_active:
                    tensor.store(at, value)

        return run

    def alloc_tensor(self, call):
        dtype, shape = str(call.ty.dtype.dtype), self.nodes(call.ty.shape)
        return lambda env: Tensor.allocated(dtype, shape(env))

    def decl_tensor(self, call):
        dtype, layout = str(call.ty.dtype.dtype), call.ty.layout
        data, shape = self.node(call.args[0]), self.nodes(call.ty.shape)
        tiles = [
            self.nodes([tile.extent, tile.stride]) for tile in (layout.shard if layout else ())
        ]
        offsets = self.nodes(layout.offset.values() if layout else ())
        return lambda env: Tensor(
            data(env), dtype, shape(env), [t(env) for t in tiles], sum(offsets(env))
        )

    def tensor_data_ptr(self, call):
        tensor = self.node(call.args[0])
        return lambda env: tensor(env).data

    def address_of(self, call):
        tensor, indices = self.node(call.args[0].source), self.nodes(call.args[0].indices)
        return lambda env: tensor(env).address(indices(env))

    def cpu_parallel_barrier(self, _call):
        return lambda _: None

    def SeqStmt(self, node):
        statements = [self.node(statement) for statement in node.seq]

        def run(env):
            self._steps -= len(statements)
            if self._steps < 0:
                raise TooLongError
            for statement in statements:
                statement(env)

        return run

    def Evaluate(self, node):
        return self.node(node.value)

    def RegionStmt(self, node):
        return self.block(node.body)

    def Bind(self, node):
        key = identity(node.var)
        if kind(node.value) != "prim.Mul":
            value = self.node(node.value)
            return lambda env: env.update({key: value(env)})
        self._products[key], (factors, _) = self._block, self._factors(node.value)
        dtype, lanes = split_dtype(node.value.ty)
        parts = [lambda env, side=side: env[key, "factors"][side] for side in (0, 1)]
        product = _lanewise(numbers.binary("Mul", dtype), parts, lanes)

        def run(env):
            env[key, "factors"] = factors(env)
            env[key] = product(env)

        return run

    def If(self, node):
        choice, chosen = self.node(node.condition), self.block(node.then_case)
        otherwise = (lambda _: None) if node.else_case is None else self.block(node.else_case)
        return lambda env: chosen(env) if choice(env) else otherwise(env)

    def _loop(self, node, rounds):
        body = self.block(node.body)

        def run(env):
            for _ in rounds(env):
                try:
                    body(env)
                except _Leave as leaving:
                    if leaving.args[0] == "Break":
                        break
                    if leaving.args[0] != "Continue":
                        raise

        return run

    def For(self, node):
        key, bounds = identity(node.var), self.nodes([node.begin, node.end, node.step])

        def rounds(env):
            begin, end, step = bounds(env)
            if step <= 0 and begin < end:
                raise numbers.UndefinedError(f"a step of {step}")
            for value in range(begin, end, max(step, 1)):
                env[key] = value
                yield

        return self._loop(node, rounds)

    def While(self, node):
        test = self.block(node.condition)
        return self._loop(node, lambda env: iter(lambda: bool(test(env)), False))

    def _leaving(self, how, value=lambda _: None):
        def run(env):
            raise _Leave(how, value(env))

        return run

    def Break(self, _node):
        return self._leaving("Break")

    def Continue(self, _node):
        return self._leaving("Continue")

    def Return(self, node):
        return self._leaving("Return", self.node(node.value))

    def AssertStmt(self, node):
        holds, fail = self.node(node.condition), self._leaving(FAILED)
        return lambda env: holds(env) or fail(env)


def functions_of(program):
    """The functions of a module by name. A function alone is named `main`."""
    if kind(program) != "ir.IRModule":
        return {"main": program}
    return {str(name.name_hint): function for name, function in program.functions.items()}


def extent(node, symbols):
    """The value of a tensor's extent, given those of the shape symbols by name."""
    translator = _Translator({}, 0)
    translator.Var = lambda variable: lambda _: symbols[str(variable.name)]
    return translator.node(node)({})


def evaluate(program, arguments, name="main", steps=10**6):
    """What a function returns, or `FAILED`. The arrays among the arguments are changed in place."""
    held = [Tensor.of(each) if isinstance(each, np.ndarray) else each for each in arguments]
    try:
        return _Translator(functions_of(program), steps).call(name, held)
    except _Leave:
        return FAILED
