"""Random loops of the shapes that particular passes of the optimiser look for.

python test/support/random_idioms.py FIRST COUNT
"""

import random
import sys
import textwrap

from optimised import Builds, Nest

LENGTHS = (0, 3, 16, 33, 64, 99)


def indented(lines):
    return textwrap.indent("\n".join(lines), "    ").split("\n")


def nested(headers, body):
    for header in reversed(headers):
        body = [header, *indented(body)]
    return body


def _split_axis(rng, name):
    """An index, and its loops from the outermost. Its tiles may overlap or leave gaps."""
    count, size = rng.choice([2, 3, 4]), rng.choice([2, 4, 8, 16])
    pitch, high, low = size + rng.choice([0, 0, 0, 0, -1, 1]), f"{name}o", f"{name}i"
    return rng.choice(
        [
            (name, [(name, rng.choice([2, 3, 16, 64]))]),
            (f"({high} * {pitch} + {low})", [(high, count), (low, size)]),
            (f"({high} * {pitch} + {low})", [(low, size), (high, count)]),
            (f"({high} + {low})", [(high, f"0, {count * pitch}, {pitch}"), (low, size)]),
            (name, [(high, count), (name, f"{high} * {pitch}, {high} * {pitch} + {size}")]),
        ]
    )


def tiles(rng):
    axes, waiting = zip(*(_split_axis(rng, name) for name in "ijk"), strict=True)
    loops = []
    while any(waiting):
        loops.append(rng.choice([each for each in waiting if each]).pop(0))
    (i, j, k), variables = axes, [variable for variable, _ in loops]

    def index():
        return rng.choice([*axes * 4, f"{i} + 1", f"70 - {j}", rng.choice(variables), "0"])

    def element(tensor):
        return f"{tensor}[{index()}, {index()}]"

    result = rng.choice([f"C[{i}, {j}]"] * 4 + [f"C[{j}, {i}]", f"C[0, {i}]", element("C")])
    term = rng.choice([f"A[{i}, {k}] * B[{k}, {j}]", element("A"), f"{element('C')} * 0.25"])
    body = [f"{result} = {result} * 0.5 + {term}"]
    if rng.random() < 0.4:
        tests = [f"{variable} == 0" for variable in variables if variable[0] == "k"]
        tests += rng.choice([[], [], [f"{element('C')} > 0"]])
        body = [f"if {' and '.join(tests)}:", f"    {result} = {element('B')}", *body]
    headers = [f"for {variable} in range({bounds}):" for variable, bounds in loops]
    headers += rng.choice([[]] * 6 + [[f"if A[{index()}, 0] > 0:"], [f"if {index()} != 1:"]])
    parameters = "A: tensor(80, 80), B: tensor(80, 80), C: tensor(80, 80)"
    return parameters, nested(headers, body), "float32"


def branches(rng):
    dtype = rng.choice(["uint8", "int16", "int32", "float16", "float32"])

    def element(tensors="ABC"):
        row = rng.choice(["i"] * 5 + ["0", "i + 1"])
        return f"{rng.choice(tensors)}[{row}, {rng.choice(['j'] * 8 + ['j + 1', 'i', '2 * j'])}]"

    def value():
        return rng.choice(
            [element(), element("A"), f"{element()} + {element()}", "T.cast(j, dtype)"]
        )

    def condition():
        by_data = f"{element('A')} > T.cast({0 if 'float' in dtype else 50}, dtype)"
        edge = f"j {rng.choice(['==', '!=', '<', '>='])} {rng.choice([0, 1, 'n', 96])}"
        return rng.choice([by_data, by_data, edge, "i == 1", f"{element()} > {element()}"])

    results = [rng.choice(["C[i, j]", "C[0, j]", "C[i, 0]", element()]), element("AB")]

    def block(depth):
        if depth and rng.random() < 0.7:
            otherwise = ["else:", *indented(block(depth - 1))] if rng.random() < 0.8 else []
            return [f"if {condition()}:", *indented(block(depth - 1)), *otherwise]
        stored = rng.choice([results[:1], results[:1], results, results[::-1]])
        return [f"{result} {rng.choice(['=', '=', '+='])} {value()}" for result in stored]

    count = [f"if {condition()}:", f"    N[{rng.randrange(2)}] {rng.choice(['+= 1', '= j'])}"]
    scan = [f"C[i, j + 1] = C[i, j] - {value()}"]
    body = rng.choice([block(2)] * 5 + [count, scan, ["N[0] += T.cast(A[i, j], 'int32')"]])
    row = f"for j in range({rng.choice(['n', 'n', '2, n', 5, 20, 32, 50, 97])}):"
    lines = ["N[0] = 0"] * rng.randrange(2) + nested(["for i in range(4):", row], body)
    tensors = ", ".join(f"{name}: tensor(5, 200)" for name in "ABC")
    return f"{tensors}, N: tensor(2, of='int32')", lines, dtype


def byte_filters(rng):
    def expression(depth):
        if depth == 0 or rng.random() < 0.15:
            return f"T.cast({rng.choice('SU')}[i + {rng.randrange(3)}], 'int32')"
        left, right = expression(depth - 1), expression(depth - 1)
        constant = rng.choice([1, 3, 15, 64, 127, 128, 129, 256, -3, -128, 32767, -32768, 32768])
        either = rng.choice([right, constant])
        return rng.choice(
            [
                f"({left} {rng.choice('+-')} {right})",
                f"({left} {rng.choice('+-*&|^')} {either})",
                f"({left} >> {rng.choice([1, 7, 15, 16])})",
                f"({left} {rng.choice(['//', '%'])} {abs(constant)})",
                f"T.{rng.choice(['min', 'max'])}({left}, {either})",
                f"T.Select(T.cast({left}, 'uint32') < T.cast({right}, 'uint32'), {left}, {either})",
            ]
        )

    fill = ["S[i] = T.cast(i * 77, 'int8')", "U[i] = T.cast(i * 91 + i // 7, 'uint8')"]
    lines = nested(["for i in range(262):"], fill)
    lines += nested(["for i in range(260):"], [f"C[i] = T.cast({expression(3)}, dtype)"])
    parameters = "S: tensor(262, of='int8'), U: tensor(262, of='uint8'), C: tensor(260)"
    return parameters, lines, rng.choice(["uint8", "int8", "int16"])


IDIOMS = (tiles, branches, byte_filters)


def check(idiom, seed):
    """Raises unless the optimised builds leave the bits that the plain one does."""
    rng = random.Random(seed)
    parameters, lines, dtype = idiom(rng)
    nest = Nest(f"{parameters}, n: T.int32", "\n".join(lines), noalias=rng.random() < 0.8)
    try:
        builds = Builds(nest.program(dtype))
        builds.run(lambda at_end: nest.tensors(dtype, at_end), rng.choice(LENGTHS))
    except Exception as error:
        error.add_note(f"{idiom.__name__} {seed}, of {dtype}:\n{nest.body}")
        raise


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        for idiom in IDIOMS:
            check(idiom, seed)
    print(f"{count * len(IDIOMS)} passed")
