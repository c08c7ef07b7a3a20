"""Long, deep and heavily shared programs compile, and those past a limit are refused."""

import numpy as np
import pytest
from tvm_tirx import ir, tirx
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run
from scripts import core_text, define

x = ir.Var("x", T.Tensor((8,), "uint32"))


def storing(value):
    return tirx.Function([x], ir.TensorStore(x, [0], value))


def repeated(step, count, start):
    for position in range(count):
        start = step(start, position)
    return start


def ones():
    return np.ones(8, np.uint32)


def test_an_expression_10000_deep_compiles():
    array = ones()
    run(storing(repeated(lambda total, at: total + x[at % 8], 10_000, x[0])), array)
    assert array[0] == 10_001


def let(value, _):
    variable = T.dynamic("v", "uint32")
    return T.Let(variable * variable, where={variable: value}) + value


SHARING = {
    "let": let,
    "arithmetic": lambda e, _: e * e + e,
    "conditional": lambda e, _: T.if_then_else(e > x[1], e, e + x[2]),
    "select": lambda e, _: T.Select(e > x[1], e, e + x[2]),
    "pure-call": lambda e, _: T.call_pure_extern("abs", e, ty="uint32") + e,
}


@pytest.mark.parametrize("step", SHARING.values(), ids=SHARING)
def test_a_shared_expression_is_imported_once(step):
    module = tirx_mlir.from_tvm(storing(repeated(step, 200, x[0])))
    assert len(str(module).splitlines()) < 200 * 20


def test_a_shared_conditional_computes_its_value():
    array = np.uint32([0, 49, 3, 0, 0, 0, 0, 0])
    run(storing(repeated(SHARING["conditional"], 100, x[0])), array)
    assert array[0] == 51


def test_2000_statements_compile():
    stores = [ir.TensorStore(x, [at % 8], x[at % 8] + x[0] % 2) for at in range(2000)]
    array, wanted = ones(), ones()
    run(tirx.Function([x], ir.SeqStmt(stores)), array)
    for at in range(2000):
        wanted[at % 8] += wanted[0] % 2
    assert array.tolist() == wanted.tolist()


def else_if(otherwise, at):
    return ir.If(x[1] == at, ir.TensorStore(x, [0], T.uint32(at * 3)), otherwise)


def test_a_long_chain_of_else_ifs_compiles():
    array = ones()
    run(tirx.Function([x], repeated(else_if, 500, None)), array)
    assert array[0] == 3


def conditional(otherwise, at):
    return T.if_then_else(x[1] == at, T.uint32(at * 3), otherwise)


def test_a_long_chain_of_conditionals_compiles():
    array = ones()
    run(storing(repeated(conditional, 500, x[0])), array)
    assert array[0] == 3


def test_a_long_chain_of_returns_compiles():
    def returning(otherwise, at):
        return ir.If(x[1] == at, ir.Return(T.int32(at * 3)), otherwise)

    assert run(tirx.Function([x], repeated(returning, 400, None)), ones()) == 3


def test_a_long_row_of_early_returns_compiles():
    exits = [ir.If(x[1] == 600 - at, ir.Return(T.int32(at)), None) for at in range(600)]
    assert run(tirx.Function([x], ir.SeqStmt(exits)), ones()) == 599


def loop(body, _):
    return ir.For(T.dynamic("i"), 0, 1, 1, ir.ForKind.DEFAULT, body)


@pytest.mark.parametrize(
    "build",
    [
        lambda: storing(repeated(lambda total, _: total + x[1], 25_001, x[0])),
        lambda: storing(repeated(conditional, 5000, x[0])),
        lambda: tirx.Function([x], repeated(else_if, 2000, None)),
        lambda: tirx.Function([x], repeated(loop, 101, ir.Evaluate(0))),
    ],
    ids=["sum", "conditionals", "else-ifs", "loops"],
)
def test_nesting_past_a_limit_is_refused(build):
    with pytest.raises(tirx_mlir.CompileError, match=r"nest more than \d+ deep"):
        tirx_mlir.compile(build())


def test_a_tensor_too_large_for_memory_is_refused():
    huge = ir.Var("huge", T.Tensor((2**31 - 1,) * 3, "int8"))
    with pytest.raises(tirx_mlir.CompileError, match=r"2\*\*56 elements"):
        tirx_mlir.compile(tirx.Function([huge], ir.Evaluate(0)))


def test_a_long_function_is_compiled_in_pieces_of_bounded_size():
    stores = [ir.TensorStore(x, [at % 8], x[(at + 1) % 8] + at) for at in range(1000)]
    assert longest_function(tirx.Function([x], ir.SeqStmt(stores))) < 5000


def longest_function(program):
    return max(len(function.splitlines()) for function in core_text(program).split("func.func"))


def test_a_long_chain_of_values_is_compiled_in_pieces():
    program = storing(repeated(lambda total, at: total * 3 + x[at % 8], 3000, x[0]))
    assert longest_function(program) < 6000
    run(program, array := ones())
    assert array[0] == repeated(lambda total, _: (total * 3 + 1) % 2**32, 3000, 1)


def test_a_long_vectorized_body_is_compiled_in_pieces():
    i = T.dynamic("i", "int32")
    body = ir.SeqStmt([ir.TensorStore(x, [i], x[i] * 3 + at) for at in range(1500)])
    program = tirx.Function([x], ir.For(i, 0, 8, 1, ir.ForKind.VECTORIZED, body))
    assert "call @piece" in core_text(program)
    run(program, array := ones())
    assert set(array) == {repeated(lambda total, at: (total * 3 + at) % 2**32, 1500, 1)}


def long_kernel(rounds, last_barrier='T.gpu_storage_sync("shared")'):
    step = """
    stage[tx] = A[bx, tx]
    T.gpu_storage_sync("shared")
    A[bx, tx] = stage[(tx + 1) % 40] + 1
    """
    return define(f"""
@T.function
def main(A: T.Tensor((2, 40), "int32")):
    bx = T.launch_thread("blockIdx.x", 2)
    tx = T.launch_thread("threadIdx.x", 40)
    stage = T.alloc_shared((40,), "int32")
    {(step + 'T.gpu_storage_sync("shared")') * rounds}{step}{last_barrier}{step}""")


def test_a_long_kernel_is_compiled_in_pieces():
    program, array = long_kernel(60), np.arange(80, dtype=np.int32).reshape(2, 40)
    assert "call @piece" in core_text(program)
    wanted = np.roll(array, -62, axis=1) + 62
    run(program, array)
    assert array.tolist() == wanted.tolist()


def test_a_race_is_found_in_the_last_piece_of_a_kernel():
    library = tirx_mlir.compile(long_kernel(12, last_barrier="pass"), sanitize=True)
    with pytest.raises(RuntimeError, match=r"race: .* stage\["):
        library["main"](np.zeros((2, 40), np.int32))


@pytest.mark.parametrize("size", range(3, 12))
def test_a_cut_may_fall_anywhere(size):
    lines = "".join(f"    v{n + 1} = v{n} * A[{n % 4}] + v{n // 2}\n" for n in range(12))
    header = '@T.function\ndef main(A: T.Tensor((4,), "int64")):\n    v0 = A[0]\n'
    module = tirx_mlir.from_tvm(define(f"{header}{lines}    A[0] = v12\n"))
    run(module, wanted := np.arange(2, 6))
    cuts = f"tirx-to-gpu,tirx-forward-scalars,tirx-split-long-blocks{{size={size}}}"
    tirx_mlir.run_passes(module, cuts)
    assert "call @piece" in str(module)
    run(module, array := np.arange(2, 6))
    assert array.tolist() == wanted.tolist()


@pytest.mark.parametrize("sanitize", [False, True])
def test_pieces_share_variables_and_pass_failures_on(sanitize):
    step = "    for i in T.parallel(8):\n        A[i] += held\n    held += 1\n    assert held < n\n"
    header = 'def main(A: T.Tensor((8,), "int32"), n: T.int32):\n    held: T.int32 = 0\n'
    library = tirx_mlir.compile(define(f"@T.function\n{header}{step * 80}"), sanitize=sanitize)
    library["main"](array := np.zeros(8, np.int32), 99)
    assert array.tolist() == [sum(range(80))] * 8
    with pytest.raises(RuntimeError):
        library["main"](array := np.zeros(8, np.int32), 50)
    assert array.tolist() == [sum(range(50))] * 8
