"""Seeded GPU kernels, as TVM script, that have no data race.

Between two barriers one shared array may be read anywhere, and the other only at a thread's own
slot. Barriers stand only where all live threads of a block agree on the path. A warp op names the
lanes that a ballot found on its path. Values stay small, so that nothing overflows.
"""

import dataclasses
import math
import random
from dataclasses import dataclass

import numpy as np

from cases import case_source

BLOCKS = [(1, 1, 1), (3, 1, 1), (8, 1, 1), (32, 1, 1), (48, 1, 1), (64, 1, 1), (100, 1, 1)]
BLOCKS += [(5, 7, 3), (32, 2, 1), (1, 32, 2), (16, 3, 1), (1, 1, 5), (4, 4, 2)]
GRIDS = [(1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2), (3, 1, 1), (2, 1, 2)]
BARRIER = 'T.gpu_storage_sync("shared")'
ALL_LANES = "T.uint32(0xFFFFFFFF)"
SLOTS = 4

HELPERS = f"""
@T.function(private=True)
def first_multiple(start: T.int32, of: T.int32) -> T.int32:
    for k in range(start, start + 3):
        if k % of == 0:
            return k
    return -1

@T.function(private=True)
def exchange(at: T.Ptr("int32"), count: T.int32, me: T.int32, value: T.int32) -> T.int32:
    slots = T.decl_tensor(at, ty_args=[T.Tensor((count,), "int32")])
    {BARRIER}
    slots[me] = value
    {BARRIER}
    return slots[(me + 1) % count]

@T.function(private=True)
def stop_if(value: T.int32):
    if value % 11 == 3:
        T.gpu_thread_return()

@T.function(private=True)
def half_of(at: T.Ptr("int32"), which: T.int32) -> T.Ptr("int32"):
    whole = T.decl_tensor(at, ty_args=[T.Tensor((8,), "int32")])
    if which % 2 == 0:
        return T.address_of(whole[0])
    return T.address_of(whole[4])
"""


@dataclass
class Scope:
    """What may be written at one place. A uniform name is the same throughout a block."""

    uniform: list
    varying: list
    views: list
    depth: int = 0
    together: bool = True
    lanes: str | None = ALL_LANES
    loop_side: int | None = None
    """Set where a loop may be left: the shared array that was readable when the loop began."""

    def inner(self, **changes):
        copies = {name: list(getattr(self, name)) for name in ("uniform", "varying", "views")}
        return dataclasses.replace(self, **copies, depth=self.depth + 1, **changes)


class Kernel:
    def __init__(self, seed):
        self.seed, self.name, self.rng = seed, f"kernel{seed}", random.Random(seed)
        self.block, self.grid = self.rng.choice(BLOCKS), self.rng.choice(GRIDS)
        self.virtual = self.rng.choice([1, 1, 1, 2, 3]) if math.prod(self.block) <= 64 else 1
        self.count = math.prod(self.block) * self.virtual
        self.features = {
            feature
            for feature in ("warps", "returns", "vectors", "atomics", "helpers", "floats")
            if self.chance(0.5)
        }
        self.lines, self.names, self.side = [], 0, 0
        self.write_kernel()
        self.script = "\n".join(self.lines)

    def arguments(self):
        """The last is the block's width, for the kernels that take it at run time."""
        x = np.random.default_rng(self.seed).integers(-99, 99, 64, dtype=np.int32)
        out = np.full((math.prod(self.grid), self.count, SLOTS + 4), 7, np.int32)
        return [x, out, np.zeros(8, np.int32), self.seed % 7, self.block[0]]

    def chance(self, probability):
        return self.rng.random() < probability

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def put(self, scope, *lines):
        self.lines += ["    " * (scope.depth + 1) + line for line in lines]

    def value(self, scope, uniform=False, depth=2):
        pick, number = self.rng.choice, self.rng.randint
        if depth == 0 or self.chance(0.2):
            return pick(scope.uniform if uniform or self.chance(0.3) else scope.varying)
        a, b = (self.value(scope, uniform, depth - 1) for _ in range(2))
        near = f"{self.value(scope, uniform, 0)} * {number(-2, 2)} + {self.value(scope, True, 0)}"
        forms = [
            f"({a} {pick('+-^')} {b})",
            f"({a} * {number(2, 5)} + {number(-9, 9)})",
            f"({a} {pick(['//', '%'])} {number(2, 9)})",
            f"T.min({a}, {b})",
            f"({a} // {b} if {b} != 0 else {number(0, 9)})",
            f"X[{a} & 63]",
            f"(X[{near}] if {near} >= 0 and {near} < 64 else 1)",
            f"S{self.side}[{a} % {self.count}]",
        ]
        if not uniform:
            forms += [f"L[{a} & 7]", f"L[{number(0, 7)}]", f"S{1 - self.side}[me]"]
            forms += [f"{view}[{a} & 3]" for view in scope.views]
            if "helpers" in self.features:
                forms.append(f"Module.first_multiple({a}, {number(2, 5)})")
            if "floats" in self.features:
                narrow = pick(["float16", "bfloat16", "float32", "float64", "int8", "int64"])
                forms.append(f'T.Cast("int32", T.Cast("{narrow}", {a} % 50) * T.{narrow}(2))')
        return pick(forms)

    def small(self, scope, uniform=False):
        return f"{self.value(scope, uniform)} % 1009"

    def condition(self, scope, uniform=False):
        a, b = self.value(scope, uniform), self.value(scope, uniform, 1)
        forms = [f"{a} < {b}", f"{a} % 3 != 1", f"{a} % 2 == 0", f"{a} % 4 < 3 and {b} != 2"]
        return self.rng.choice(forms if uniform else [*forms, f"me < {self.rng.randint(1, 40)}"])

    def write_kernel(self):
        out = (math.prod(self.grid), self.count, SLOTS + 4)
        self.lines += [
            "@T.function",
            f'def {self.name}(X: T.Tensor((64,), "int32"), Out: T.Tensor({out}, "int32"), '
            'Sum: T.Tensor((8,), "int32"), p: T.int32, width: T.int32):',
        ]
        scope = Scope(["p", "block", "u"], ["me", "tx", "a", "b"], [])
        if self.chance(0.6):
            self.put(scope, 'T.func_attr({"tirx.noalias": True})')
        self.write_launch(scope)
        self.put(
            scope,
            f"block = (bz * {self.grid[1]} + by) * {self.grid[0]} + bx",
            f"rank = (tz * {self.block[1]} + ty) * {self.block[0]} + tx",
            f"me = v * {math.prod(self.block)} + rank",
            'L = T.alloc_local((8,), "int32")',
            *("u: T.int32 = p + block", "a: T.int32 = X[me & 63]", "b: T.int32 = me"),
            *("for i in range(8):", "    L[i] = me + i"),
            *(
                "S0[me] = a",
                "S1[me] = b",
                "Spare[me] = 0",
                "Near[me] = 0",
                "if me == 0:",
                "    Tally[0] = 0",
            ),
            BARRIER,
        )
        self.write_statements(scope, self.rng.randint(5, 10))
        self.put(scope, BARRIER)
        ends = ("a + u", "b + Tally[0]", "S0[me] - S1[me]", "L[me & 7] + L[3]")
        self.put(scope, *(f"Out[block, me, {SLOTS + at}] = {end}" for at, end in enumerate(ends)))

    def write_launch(self, scope):
        block = ("width" if self.chance(0.2) else self.block[0], *self.block[1:])
        if self.chance(0.25):
            config = f"grid={self.grid}, block=({', '.join(map(str, block))})"
            self.put(scope, f"T.device_entry(launch=T.cuda.LaunchConfig({config}))")
            lines = [f'b{axis} = T.cuda.block_idx("{axis}")' for axis in "xyz"]
            lines += [f't{axis} = T.cuda.thread_idx("{axis}")' for axis in "xyz"]
        else:
            lines = [
                f'{level[0]}{axis} = T.launch_thread("{level}.{axis}", {extent})'
                for level, extents in (("blockIdx", self.grid), ("threadIdx", block))
                for axis, extent in zip("xyz", extents, strict=True)
            ]
            self.rng.shuffle(lines)
        for name in ("S0", "S1", "Spare", "Near", "Tally"):
            size = 1 if name == "Tally" else self.count
            kind = self.rng.choice(["shared", "shared.dyn"])
            tensor = f'T.Tensor(({size},), "int32", scope="{kind}")'
            lines.append(f"{name} = T.alloc_tensor(ty_args=[{tensor}])")
        virtual = f'T.launch_thread("vthread", {self.virtual})' if self.virtual > 1 else "0"
        self.put(scope, *lines, f"v = {virtual}")

    def write_statements(self, scope, count):
        for _ in range(count):
            writers = [self.write_store] * 5 + [self.write_binding, self.write_local]
            writers += [self.write_barrier] * 3 * scope.together
            writers += [self.write_branch, self.write_loop] * 2 * (scope.depth < 3)
            writers += [self.write_warp_op] * 3 * ("warps" in self.features and bool(scope.lanes))
            writers += [self.write_loop_exit] * 2 * (scope.loop_side == self.side)
            writers += [self.write_return] * ("returns" in self.features)
            writers += [self.write_vector_op] * ("vectors" in self.features)
            writers += [self.write_atomic] * ("atomics" in self.features)
            writers += [self.write_call] * ("helpers" in self.features)
            writers += [self.write_float_sum] * ("floats" in self.features)
            self.rng.choice(writers)(scope)

    def write_body(self, scope):
        side = self.side
        self.write_statements(scope, self.rng.randint(1, 4))
        if self.side != side:
            self.write_barrier(scope)

    def write_barrier(self, scope):
        if self.virtual == 1 and self.chance(0.15):
            vote = self.fresh("k")
            self.put(scope, f"{vote} = T.cuda.syncthreads_or({self.value(scope)} % 23 == 1)")
            self.put(scope, f'u = u % 1009 + T.Cast("int32", {vote} != 0)')
        else:
            self.put(scope, BARRIER)
        self.side = 1 - self.side

    def write_store(self, scope):
        if scope.together and self.chance(0.15):
            self.put(scope, f"u = {self.small(scope, uniform=True)}")
            return
        index = self.value(scope, depth=1)
        places = ["a", "b", f"S{1 - self.side}[me]", f"L[{index} & 7]", "L[3]"]
        places += [
            f"Out[block, me, {index} % {SLOTS}]",
            *(f"{v}[{index} & 3]" for v in scope.views),
        ]
        place = self.rng.choice(places)
        self.put(scope, f"{place} = ({place} + {self.value(scope)}) % 1009")

    def write_binding(self, scope):
        name, uniform = self.fresh("k"), self.chance(0.3)
        self.put(scope, f"{name}: T.let = {self.small(scope, uniform)}")
        (scope.uniform if uniform else scope.varying).append(name)

    def write_local(self, scope):
        name, first = self.fresh("P"), self.small(scope)
        if self.chance(0.2):
            self.put(scope, f'assert {first} >= 0, ("ValueError", ["negative"])')
            return
        self.put(
            scope,
            f'{name} = T.alloc_local((4,), "int32")',
            f"for {name}j in {self.rng.choice(['range', 'T.unroll', 'T.vectorized'])}(4):",
            f"    {name}[{name}j] = {first} + {name}j",
        )
        scope.views.append(name)

    def write_float_sum(self, scope):
        total, body = self.fresh("f"), scope.inner()
        body.uniform.append(f"{total}i")
        count = self.rng.choice(["9", f"{self.value(scope, self.chance(0.5), 1)} % 9"])
        self.put(scope, f"{total}: T.float32 = 0.0", f"for {total}i in range({count}):")
        self.put(body, f'{total} += T.Cast("float32", {self.small(body)}) * 2.0')
        self.put(scope, f'b = T.Cast("int32", {total}) % 1009')

    def write_branch(self, scope):
        if self.chance(0.5):
            test, sides = self.condition(scope, uniform=True), [scope.inner(), scope.inner()]
        else:
            test, masks = self.fresh("c"), [None, None]
            self.put(scope, f"{test}: T.let = {self.condition(scope)}")
            if scope.lanes and "warps" in self.features:
                masks = [self.write_ballot(scope, side) for side in (test, f"not {test}")]
            leaves = None if scope.together or scope.lanes else scope.loop_side
            sides = [scope.inner(together=False, lanes=mask, loop_side=leaves) for mask in masks]
        for opening, side in zip(
            (f"if {test}:", "else:"), sides[: self.rng.randint(1, 2)], strict=False
        ):
            self.put(scope, opening)
            self.write_body(side)

    def write_loop(self, scope):
        uniform, name = self.chance(0.6), self.fresh("i")
        body = scope.inner(loop_side=self.side)
        if not uniform:
            body.together, body.lanes = False, None
        first, last = (f"{self.value(scope, uniform, 1)} % {limit}" for limit in (2, 5))
        if self.chance(0.35):
            self.put(scope, f"{name}: T.int32 = {first}", f"while {name} < 4 and {name} != {last}:")
            self.put(body, f"{name} = {name} + 1")
        else:
            forms = [f"range({last})", f"range({first}, {last} + 1, 2)", "range(2)", "T.unroll(2)"]
            self.put(scope, f"for {name} in {self.rng.choice(forms)}:")
        (body.uniform if uniform else body.varying).append(name)
        self.write_body(body)

    def write_loop_exit(self, scope):
        test = self.condition(scope, uniform=scope.together or bool(scope.lanes))
        self.put(scope, f"if {test}:", f"    {self.rng.choice(['break', 'continue'])}")

    def write_return(self, scope):
        if "helpers" in self.features and self.chance(0.5):
            self.put(scope, f"Module.stop_if({self.value(scope)})")
        else:
            test = f"{self.value(scope)} % 7 == 3"
            self.put(scope, f"if {test}:", "    Out[block, me, 0] = a", "    T.gpu_thread_return()")

    def write_ballot(self, scope, test):
        name = self.fresh("m")
        self.put(scope, f"{name} = T.cuda.ballot_sync({scope.lanes}, {test})")
        return name

    def write_warp_op(self, scope):
        if scope.together and self.chance(0.2):
            neighbour = f"me - rank + T.min(rank ^ 1, {math.prod(self.block) - 1})"
            self.put(scope, f"Near[me] = {self.small(scope)}", "T.cuda.warp_sync()")
            self.put(scope, f"b = Near[{neighbour}]", "T.cuda.warp_sync()")
            return
        if scope.depth < 3 and self.chance(0.15):
            left, busy = self.fresh("i"), self.fresh("m")
            self.put(scope, f"{left}: T.int32 = {self.value(scope)} % 4", "while True:")
            body = scope.inner(together=False, loop_side=None)
            self.put(body, f"{busy} = T.cuda.ballot_sync({scope.lanes}, {left} > 0)")
            self.put(body, f"if {busy} == T.uint32(0):", "    break", f"{left} = {left} - 1")
            self.write_body(body)
            return
        if self.chance(0.25):
            votes = self.write_ballot(scope, self.condition(scope))
            self.put(scope, f'b = T.Cast("int32", {votes} % T.uint32(1009))')
            return
        mode = self.rng.choice(["", "_up", "_down", "_xor"])
        width = self.rng.choice([32, 32, 16, 4])
        selector, got, source = self.fresh("s"), self.fresh("w"), self.fresh("w")
        choices = [str(self.rng.randrange(width)), f"(rank + 3) % {width}"]
        choices += [f"{self.value(scope, uniform, 1)} % {width}" for uniform in (False, True)]
        present = self.write_ballot(scope, "me >= 0")
        shuffle = f"T.gpu_warp_shuffle{mode}({present}, {{}}, {selector}, {width}, 32)"
        lane, first = "(rank % 32)", f"(rank % 32 // {width} * {width})"
        wanted = {
            "": f"{first} + {selector}",
            "_up": f"{lane} - {selector} if {lane} - {selector} >= {first} else {lane}",
            "_down": f"{lane} + {selector} if {lane} + {selector} < {first} + {width} else {lane}",
            "_xor": f"{lane} ^ {selector}",
        }
        self.put(
            scope,
            f"{selector} = {self.rng.choice(choices)}",
            f"{got} = {shuffle.format(self.small(scope))}",
            f"{source} = {wanted[mode]}",
            f'if ({present} >> T.Cast("uint32", {source})) & T.uint32(1) == T.uint32(1):',
            f"    a = {got}",
        )

    def write_vector_op(self, scope):
        first, second = (f"{self.value(scope, depth=1)} % 2 * 4" for _ in range(2))
        kind, name = self.rng.randrange(3), self.fresh("q")
        if kind == 0:
            self.put(scope, f"{name} = L[T.ramp({first}, 1, 4)] ^ X[T.ramp({second}, 1, 4)]")
            if scope.together and self.chance(0.5):
                self.write_barrier(scope)
            self.put(scope, f"L[T.ramp({second}, 1, 4)] = {name}")
        elif kind == 1:
            self.put(scope, f"{name} = {first}", f"for {name}j in T.vectorized(4):")
            self.put(scope, f"    L[{name} + {name}j] = L[{name} + {name}j] ^ X[{name}j + 8]")
        else:
            self.write_view(scope, f"T.address_of(L[{first}])")

    def write_view(self, scope, pointer):
        scope.views.append(name := self.fresh("V"))
        self.put(
            scope,
            f"{name}p = {pointer}",
            f'{name} = T.decl_tensor({name}p, ty_args=[T.Tensor((4,), "int32")])',
        )

    def write_atomic(self, scope):
        place = self.rng.choice(["Tally[0]", f"Sum[{self.value(scope, depth=1)} & 7]"])
        self.put(scope, f"T.cuda.atomic_add(T.address_of({place}), {self.value(scope)} % 5)")

    def write_call(self, scope):
        if scope.together and self.chance(0.6):
            self.put(
                scope, f"a = Module.exchange(Spare.data, {self.count}, me, {self.small(scope)})"
            )
        else:
            self.write_view(scope, f"Module.half_of(L.data, {self.value(scope)})")


def module_source(scripts):
    lines = "\n".join([HELPERS, *scripts]).splitlines()
    return "@I.ir_module\nclass Module:\n" + "".join(f"    {line}\n" for line in lines)


def kernel_case(seed):
    kernel = Kernel(seed)
    return case_source(
        module_source([kernel.script]),
        "Module",
        seed=seed,
        values={"p": seed % 7, "width": kernel.block[0]},
        ranges={"X": (-99, 99), "Out": (7, 8), "Sum": (0, 1)},
        entry=kernel.name,
        threads=(kernel.grid, kernel.block, kernel.virtual),
    )
