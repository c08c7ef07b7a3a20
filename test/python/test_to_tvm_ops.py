"""Upstream ops, exported, compute under TVM's compiler what they do under ours."""

import itertools

import numpy as np
import pytest

import tirx_mlir
from elementwise import assert_same, edge_values
from kernels import run
from tvm_compiler import run_in_tvm

DTYPES = {"i8": "int8", "i32": "int32", "i64": "int64", "f16": "float16", "f32": "float32"}


def check(scalar, snippets, keep=lambda a, b: True):
    """Each snippet computes `%r` from `%a` and `%b`, for all pairs of awkward values."""
    values = edge_values(DTYPES[scalar])
    pairs = [(a, b) for a, b in itertools.product(values, values) if keep(a.item(), b.item())]
    given, outputs = np.array(pairs).T.copy(), (len(snippets), len(pairs))
    inputs, results = (f"memref<{r}x{len(pairs)}x{scalar}>" for r in (2, len(snippets)))
    loops = "".join(
        f"""scf.for %i = %0 to %n step %1 {{
          %a = memref.load %in[%0, %i] : {inputs}
          %b = memref.load %in[%1, %i] : {inputs}
          {snippet.replace("$T", scalar)}
          %row = arith.constant {row} : index
          memref.store %r, %out[%row, %i] : {results}
        }}\n"""
        for row, snippet in enumerate(snippets)
    )
    module = tirx_mlir.parse(f"""func.func @main(%in: {inputs}, %out: {results}) {{
      %0 = arith.constant 0 : index
      %1 = arith.constant 1 : index
      %n = arith.constant {len(pairs)} : index
      {loops} return
    }}""")
    wanted, under_tvm, reimported = np.zeros((3, *outputs), given.dtype)
    run(module, given, wanted, opt_level=0)
    run_in_tvm(tirx_mlir.to_tvm(module), given, under_tvm)
    run(tirx_mlir.to_tvm(module), given, reimported, opt_level=0)
    assert_same(under_tvm, wanted)
    assert_same(reimported, wanted)


def binary(*names):
    return [f"%r = arith.{name} %a, %b : $T" for name in names]


def comparisons(op, predicates, widen):
    return [f"%c = {op} {p}, %a, %b : $T\n%r = {widen} %c : i1 to $T" for p in predicates.split()]


@pytest.mark.parametrize("scalar", ["i8", "i32", "i64"])
def test_integer_ops_take_their_sign_from_the_op_and_wrap(scalar):
    snippets = binary("addi", "subi", "muli", "minsi", "minui", "maxsi", "maxui", "andi", "xori")
    snippets += comparisons("arith.cmpi", "eq ne slt sle sgt sge ult ule ugt uge", "arith.extsi")
    snippets += [f"%r = math.{name} %a : $T" for name in ("ctlz", "ctpop")]
    snippets += [
        f"%m = arith.constant 7 : $T\n%s = arith.andi %b, %m : $T\n%r = arith.{name} %a, %s : $T"
        for name in ("shli", "shrsi", "shrui")
    ]
    # TVM would fold this to true if it were told that the sum cannot overflow.
    snippets.append(
        "%one = arith.constant 1 : $T\n%s = arith.addi %a, %one : $T\n"
        "%c = arith.cmpi sgt, %s, %a : $T\n%r = arith.extui %c : i1 to $T"
    )
    check(scalar, snippets)


@pytest.mark.parametrize("scalar", ["i8", "i32", "i64"])
def test_divisions(scalar):
    names = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
    least = np.iinfo(DTYPES[scalar]).min
    check(scalar, [*binary(*names), "%r = math.absi %a : $T"], lambda a, b: b and a != least)


def test_one_bit_integers():
    bits = "%x = arith.trunci %a : $T to i1\n%y = arith.trunci %b : $T to i1\n"
    ops = [f"arith.{name}" for name in ("addi", "subi", "muli", "minsi", "maxui", "ori", "xori")]
    ops += [f"arith.cmpi {predicate}," for predicate in ("eq", "slt", "ult")]
    check("i8", [f"{bits}%c = {op} %x, %y : i1\n%r = arith.extsi %c : i1 to $T" for op in ops])


@pytest.mark.parametrize("scalar", ["f16", "f32"])
def test_float_comparisons_and_their_negations_are_right_for_nan(scalar):
    predicates = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
    snippets = comparisons("arith.cmpf", predicates, "arith.uitofp")
    snippets += [snippet.replace("%a, %b", "%a, %a") for snippet in snippets]
    snippets.append(
        "%c = arith.cmpf olt, %a, %b : $T\n%t = arith.constant true\n"
        "%d = arith.xori %c, %t : i1\n%r = arith.sitofp %d : i1 to $T"
    )
    check(scalar, [*snippets, "%c = math.isnan %a : $T\n%r = arith.uitofp %c : i1 to $T"])


def test_float_algebra_is_kept_from_tvms_simplifier():
    snippets = [*binary("remf", "minnumf", "maximumf"), "%r = arith.negf %a : $T"]
    snippets += ["%r = arith.subf %a, %a : $T", "%r = math.roundeven %a : $T"]
    snippets += ["%s = arith.addf %a, %b : $T\n%r = arith.subf %s, %b : $T"]
    snippets += ["%s = arith.subf %a, %b : $T\n%r = arith.addf %s, %b : $T"]
    check("f32", snippets, lambda a, b: a or b)


def test_vector_ops():
    start = """%k = arith.constant dense<[5, 1, 4, 9]> : vector<4x$T>
      %ramp = arith.constant dense<[3, 5, 7, 9]> : vector<4x$T>
      %u = vector.from_elements %a, %b, %b, %a : vector<4x$T>
      %w = arith.xori %u, %k : vector<4x$T>
      %three = arith.constant 3 : $T
      %low = arith.andi %b, %three : $T
      %at = arith.index_cast %low : $T to index\n"""
    made = [
        "vector.insert %a, %w[2] : $T into vector<4x$T>",
        "vector.insert %a, %ramp[%at] : $T into vector<4x$T>",
        "vector.shuffle %w, %ramp [7, 0, 5, 2] : vector<4x$T>, vector<4x$T>",
    ]
    snippets = [
        f"{start}%v = {op}\n%r = vector.extract %v[%at] : $T from vector<4x$T>" for op in made
    ]
    snippets.append(f"""{start}%z = vector.interleave %w, %ramp : vector<4x$T> -> vector<8x$T>
      %p = vector.extract_strided_slice %z {{offsets = [2], sizes = [4], strides = [1]}}
        : vector<8x$T> to vector<4x$T>
      %even, %odd = vector.deinterleave %p : vector<4x$T> -> vector<2x$T>
      %r = vector.extract %even[1] : $T from vector<2x$T>""")
    check("i32", snippets)


def test_loops_that_carry_values():
    swapping = """%five = arith.constant 5 : index
      %r, %other = scf.for %j = %0 to %five step %1 iter_args(%x = %a, %y = %b) -> ($T, $T) {
        %z = arith.addi %x, %y : $T
        scf.yield %z, %x : $T, $T
      }"""
    euclid = """%zero = arith.constant 0 : $T
      %r, %rest = scf.while (%x = %a, %y = %b) : ($T, $T) -> ($T, $T) {
        %c = arith.cmpi ne, %y, %zero : $T
        scf.condition(%c) %x, %y : $T, $T
      } do {
      ^bb0(%x: $T, %y: $T):
        %z = arith.remui %x, %y : $T
        scf.yield %y, %z : $T, $T
      }"""
    check("i32", [swapping, euclid])


def test_a_guarded_division_stays_behind_its_guard():
    guarded = """%{0} = scf.if %c -> $T {{
        %q = arith.divui %a, %b : $T
        scf.yield %q : $T
      }} else {{
        scf.yield %a : $T
      }}\n"""
    test = "%zero = arith.constant 0 : $T\n%c = arith.cmpi ne, %b, %zero : $T\n"
    check("i32", [test + guarded.format("x") + guarded.format("y") + "%r = arith.ori %x, %y : $T"])
