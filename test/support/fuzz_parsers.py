"""Feed damaged and awkward text to the parsers that this project wrote."""

import argparse
import contextlib
import ctypes
import functools
import json
import random
import re
import sys
import warnings

import numpy as np
import tvm_tirx

import tirx_mlir
from cases import Case
from differential import in_child
from fuzz import GENERATORS
from tirx_dialect.context import in_context
from tirx_lowering.codegen import objects, targets
from tirx_lowering.pass_manager import parse_pipeline
from tirx_lowering.pipeline_text import elements
from tirx_lowering.registry import PipelineError
from tirx_mlir import jit
from tirx_mlir.diagnostics import Diagnostic
from tirx_mlir.expectations import mismatches

_AWKWARD = [*"\0\n\r\t\\\"' é٣\u2028\udc80", "-1", "9" * 30, "9" * 5000]


def damaged(rng, text, tokens):
    """A few spans of a text dropped, repeated or replaced."""
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(text))
        end = min(start + rng.choice([0, 0, 1, 1, 3, 20]), len(text))
        middle = rng.choice(["", text[start:end] * rng.choice([2, 1500]), rng.choice(_AWKWARD)])
        text = text[:start] + rng.choice([middle, rng.choice(tokens)]) + text[end:]
    return text


def _pipeline(rng, depth=0):
    passes = ["cse", "canonicalize{max-iterations=3 top-down=false}", "tirx-fuse-multiply-add"]
    passes += ["tirx-inline{max-ops=9}", "tirx-to-core{opt-level=2 fma=false}"] * (depth == 0)
    passes += ["print-ir{label='a, (b'}", 'print-ir{label="}"}']
    parts = [rng.choice(passes) for _ in range(rng.randint(1, 3))]
    if depth == 0 and rng.random() < 0.5:
        parts.append(f"func.func({','.join(_pipeline(rng, 1))})")
    return parts


def pipelines(rng):
    """A good pipeline splits into its parts. Any other text plans, or raises `PipelineError`."""
    text = " , ".join(parts := _pipeline(rng))
    assert [element.text for element in elements(text)] == parts
    tokens = [*"(){},= ", "any(", "builtin.module(", "builtin.module(" * 2000 + ")" * 2000]
    with contextlib.suppress(PipelineError):
        parse_pipeline(damaged(rng, text, tokens))


@functools.cache
def _saved(generator, seed):
    return tvm_tirx.ir.save_json(Case(GENERATORS[generator](seed)).program)


def _slots(held):
    """Each container below a piece of JSON, with each of its keys."""
    if isinstance(held, dict | list):
        for key in held if isinstance(held, dict) else range(len(held)):
            yield held, key
            yield from _slots(held[key])


def saved_programs(rng):
    """A damaged graph gives a verified module, or raises `CompileError`."""
    text = _saved(rng.choice(list(GENERATORS)), rng.randrange(4))
    graph = json.loads(text)
    slots, kinds = list(_slots(graph)), [node["type"] for node in graph["nodes"]]
    for _ in range(rng.choice([1, 1, 2, 5])):
        (holder, key), (other, other_key) = rng.choice(slots), rng.choice(slots)
        odd = [None, True, -1, 0, 2**63, 10**400, 1e308, float("nan"), [], {}, *_AWKWARD]
        nearby = holder[key] + rng.randint(-4, 4) if type(holder[key]) is int else rng.choice(kinds)
        holder[key] = json.loads(
            json.dumps(rng.choice([nearby, nearby, other[other_key], rng.choice(odd)]))
        )
    text = (
        json.dumps(graph)
        if rng.random() < 0.9
        else "{" + damaged(rng, text[1:], [*"[]{},:", "[" * 10**5])
    )
    with contextlib.suppress(tirx_mlir.CompileError), in_context():
        assert tirx_mlir.from_tvm(text).operation.verify()


def expected_diagnostics(rng):
    """A comment meets the diagnostic that it describes. Any other text gives only mismatches."""
    severity = rng.choice(["error", "warning", "note", "remark"])
    where, line = rng.choice([("", 2), ("@+1", 3), ("@-1", 1), (" @below", 3), (" @above", 1)])
    kind, text = rng.choice([("", "a (b"), ("-re", "a {{[[:punct:]]+}}b {{[0-9]{2}}}")])
    end = rng.choice(["\n", " \n", "\r\n"])
    source = f"op{end}// expected-{severity}{kind}{where} {{{{{text}}}}}{end}op{end}"
    given = [Diagnostic(severity, "see a (b 42", "f", line, 1)]
    assert mismatches(source, "f", given) == ([], [])
    tokens = [
        "{{",
        "}}",
        "@",
        "(",
        "(" * 2000,
        "[",
        "*",
        "(?",
        "(?i)",
        "[[",
        "--",
        "{4294967296}",
        "\\1",
    ]
    with warnings.catch_warnings(action="error"):
        for problems in mismatches(damaged(rng, source, tokens), "f", given):
            assert all(problem.severity == "error" for problem in problems)


_LOOK_ALIKES = [
    "float",
    "half ",
    "double 1.5",
    "+inf",
    "-qnan",
    "f0x3F80",
    "1.0e+00",
    " ",
    '"',
    "\\",
]
_LOOK_ALIKES += [
    "\n",
    ";",
    "  %1 = add nuw",
    '!0 = !{!"llvm.loop.vectorize.disable"}',
    "@",
    "é",
    ".",
]


def _quoted(text):
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode()) + '"'


def _float_bits(rng, name):
    """Often a short decimal, or a number at the edge of the format."""
    dtype = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}[name]
    size = np.dtype(dtype).itemsize
    with np.errstate(over="ignore"):
        number = np.array(rng.randint(-99, 99) * 10.0 ** rng.randint(-40, 40)).astype(dtype)
    edge = rng.choice([0, (1 << 8 * size) - 1]) ^ rng.getrandbits(3) << rng.randrange(8 * size - 2)
    bits = rng.choice([int(number.view(f"u{size}")), edge, rng.getrandbits(8 * size)])
    return bits.to_bytes(size, "little")


def llvm_text(rng):
    """Constants keep their bytes through LLVM's text, whatever the symbols are called."""
    lines, copies, wanted = [], [], b""
    for number in range(8):
        noise = "".join(rng.choices(_LOOK_ALIKES, k=rng.randint(1, 4)))
        symbol, name = (
            _quoted(f"{noise}{'.' * number}"),
            rng.choice(["f16", "bf16", "f32", "f64", "text"]),
        )
        lanes = (
            [_float_bits(rng, name) for _ in range(rng.choice([1, 1, 2, 4]))]
            if name != "text"
            else []
        )
        lanes = lanes[:1] * len(lanes) if rng.random() < 0.2 else lanes
        spelled = ", ".join(f"0x{lane[::-1].hex()}" for lane in lanes)
        if not lanes:
            value, type_ = _quoted(noise), f"!llvm.array<{len(noise.encode())} x i8>"
        elif len(lanes) == 1:
            value, type_ = f"{spelled} : {name}", name
        else:
            type_ = rng.choice(
                [f"vector<{len(lanes)}x{name}>", f"!llvm.array<{len(lanes)} x {name}>"]
            )
            shaped = "vector" if "vector" in type_ else "tensor"
            value = f"dense<[{spelled}]> : {shaped}<{len(lanes)}x{name}>"
        if any(symbol in line for line in lines):
            continue
        lines.append(f"llvm.mlir.global internal constant @{symbol}({value}) : {type_}")
        content = b"".join(lanes) or noise.encode()
        copies.append(f"""%from{number} = llvm.mlir.addressof @{symbol} : !llvm.ptr
          %to{number} = llvm.getelementptr %out[{len(wanted)}] : (!llvm.ptr) -> !llvm.ptr, i8
          "llvm.intr.memcpy.inline"(%to{number}, %from{number})
            {{isVolatile = false, len = {len(content)} : i64}} : (!llvm.ptr, !llvm.ptr) -> ()""")
        wanted += content
    lines += ["llvm.func @fill(%out: !llvm.ptr) {", *copies, "llvm.return }"]
    module = tirx_mlir.parse("\n".join(lines))
    loaded = jit.LoadedCode(
        objects.emit_code(module.operation.opview, targets.host().machine, 0), [], ["fill"]
    )
    ctypes.CFUNCTYPE(None, ctypes.c_char_p)(loaded.addresses["fill"])(
        out := ctypes.create_string_buffer(len(wanted))
    )
    assert out.raw == wanted


PARSERS = {
    check.__name__: check for check in (pipelines, saved_programs, expected_diagnostics, llvm_text)
}


def first_failure(parser, seeds):
    """The first seed that fails, crashes or hangs, as a `Failure`."""

    def job(announce):
        for seed in seeds:
            announce(f"{parser} {seed}")
            PARSERS[parser](random.Random(seed))

    return in_child(job, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="+", choices=PARSERS)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="inputs for each parser")
    flags, seen = parser.parse_args(), set()
    for name in flags.parsers:
        first, end = flags.first, flags.first + flags.count
        while failure := first_failure(name, range(first, end)):
            if (name, failure.symptom) not in seen:
                print(re.sub(r"(.{200}).+", r"\1...", str(failure)), flush=True)
            seen.add((name, failure.symptom))
            first = int(failure.way.split()[1]) + 1
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main())
