"""Faults that TVM's parser cannot write, so these are built from nodes with made-up lines."""

from tvm_tirx import ir, tirx
from tvm_tirx.script import tirx as T


def line(number):
    return ir.SourceLoc(ir.SourceName("user.py"), number, 1, number, 2)


OUT, STRAY = (ir.Var(name, T.Tensor((4,), "int32"), line(1)) for name in ("out", "stray"))
X = ir.Var("x", "int32", line(2))


def store(at, tensor=OUT, value=X):
    return ir.TensorStore(tensor, [T.int32(0)], value, line(at))


def loop(body, at):
    return ir.For(X, *map(T.int32, (0, 4, 1)), 0, body, {}, line(at))


@T.function
def allocates():
    scratch = T.alloc_local((4,), "int32")
    scratch[0] = 1


SCRATCH, STORAGE = allocates.body.seq[0].var, allocates.body.seq[0].value
declares = ir.SeqStmt([ir.Bind(SCRATCH, STORAGE, line(3)), store(4, SCRATCH, T.int32(0))])
branch = ir.If(ir.TensorLoad(OUT, [T.int32(0)]) > 0, declares, None)

undefined = tirx.Function([OUT], [store(3)])
nested = tirx.Function([OUT], [loop(loop(store(5), 4), 3)])
later = tirx.Function([OUT], [loop(store(4), 3), loop(store(6), 5)])
undeclared = tirx.Function([OUT], [store(3, STRAY, T.int32(0))])
outside = tirx.Function([OUT], [branch, store(5, SCRATCH, T.int32(0))])
no_loop = tirx.Function([OUT], [ir.Break(line(3))])
