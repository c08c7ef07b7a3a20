"""Reductions over the threads of a warp or a block, on values with dtypes."""

from collections.abc import Callable, Sequence

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, INT32
from tirx_lowering.gpu import collectives
from tirx_lowering.gpu.positions import BlockShape
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder import tensors, threads
from tirx_mlir.builder.expressions import Expr
from tirx_mlir.builder.threads import as_int32

Values = list[Expr]
Combiner = Callable[[Values, Values], Values]


def _reduced(
    reduce: Callable[..., list[ir.Value]], values: Values, combine: Combiner, *others: object
) -> Values:
    """Call a reduction of the lowering package, which knows no dtypes."""

    def typed(bare: list[ir.Value]) -> Values:
        return [Expr(each, model.dtype) for each, model in zip(bare, values, strict=True)]

    def combine_bare(left: list[ir.Value], right: list[ir.Value]) -> list[ir.Value]:
        return [each.value for each in combine(typed(left), typed(right))]

    return typed(reduce([each.value for each in values], combine_bare, *others))


def butterfly(values: Values, combine: Combiner, width: int) -> Values:
    return _reduced(collectives.butterfly, values, combine, width)


def all_reduce(values: Values, combine: Combiner, shape: BlockShape, axes: Sequence[int]) -> Values:
    return _reduced(collectives.all_reduce, values, combine, shape, axes)


def across_warps(
    value: Expr, combine: Combiner, scratch: tensors.Tensor, shape: BlockShape, warps: int
) -> Expr:
    """Reduce what lane 0 holds in the first `warps` warps, through `scratch`."""
    cells = collectives.Cells([scratch.value], [value.dtype.type])
    thread = threads.rank(shape).value
    return _reduced(collectives.across_warps, [value], combine, cells, thread, warps)[0]


def any_in_block(predicate: Expr) -> Expr:
    """A barrier that tells whether the predicate holds in any thread that reaches it."""
    truth = build.condition(predicate, "a predicate")
    flag = tensors.allocate(tensors.TensorSpec(INT32, [], scope="shared"), "vote")
    flag.value.owner.attributes[collectives.SYNCHRONIZED] = emit.attribute(True)
    # Every thread clears the flag, since any particular one may have returned.
    flag.store([], as_int32(0))
    threads.barrier()
    with emit.if_then(truth):
        flag.store([], as_int32(1))
    threads.barrier()
    outcome = build.cast(flag.load([]), BOOL)
    threads.barrier()
    return outcome
