"""`if` and `while` as context managers, for plain Python functions.

Each is emitted with empty bodies, which are then opened again.
"""

import contextlib
import contextvars
from collections.abc import Iterator

from tirx_dialect.bindings import ir
from tirx_mlir.script.building import EMPTY, builder, emit
from tirx_mlir.script.expressions import Operand, as_expr
from tirx_mlir.script.nodes import error

_branch: contextvars.ContextVar[ir.OpView | None] = contextvars.ContextVar("branch", default=None)


def _last_emitted() -> ir.OpView:
    point = ir.InsertionPoint.current
    return point.block.operations[-1 if point.ref_operation is None else -2]


@contextlib.contextmanager
def _within(branch: ir.OpView | None) -> Iterator[None]:
    token = _branch.set(branch)
    try:
        yield
    finally:
        _branch.reset(token)


@contextlib.contextmanager
def _reopened(region: ir.Region) -> Iterator[None]:
    with ir.InsertionPoint.at_block_terminator(region.blocks[0]), builder().body(), _within(None):
        yield


@contextlib.contextmanager
def if_(condition: Operand) -> Iterator[None]:
    """Holds a `with T.then_():`, and perhaps a `with T.else_():`."""
    emit("ir.If", condition=as_expr(condition), then_case=EMPTY, else_case=EMPTY)
    with _within(_last_emitted()):
        yield


def _case(position: int) -> contextlib.AbstractContextManager[None]:
    if (branch := _branch.get()) is None:
        raise error("T.then_ and T.else_ stand directly in a T.if_")
    return _reopened(branch.regions[position])


def then_() -> contextlib.AbstractContextManager[None]:
    return _case(0)


def else_() -> contextlib.AbstractContextManager[None]:
    return _case(1)


@contextlib.contextmanager
def while_(condition: Operand) -> Iterator[None]:
    emit("ir.While", condition=as_expr(condition), body=EMPTY)
    builder().loop_depth += 1
    with _reopened(_last_emitted().regions[1]):
        yield
    builder().loop_depth -= 1
