"""Parallel loops, worker teams and compute scopes become functions."""

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.loops import is_left_early, is_signed
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.ops.regions import enclosing_team
from tirx_dialect.traversal import body_of, find, inline_body, name_of, terminator
from tirx_lowering.core.calls import fail_if
from tirx_lowering.cpu.outlining import outline
from tirx_lowering.prepare.regions import inline_region
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules
from tirx_lowering.runtime import names


def trip_count(loop: ir.OpView, bits: int = 64) -> ir.Value:
    """How many iterations a `tirx.for` has, as an unsigned integer no narrower than its bounds."""
    signed, counted = is_signed(loop), types.integer(bits)
    begin, end, step = (emit.resize(bound, counted, signed=signed) for bound in loop.operands)
    runs = emit.compare("slt" if signed else "ult", begin, end)
    # The step of a loop that does not run may be zero.
    whole_steps = emit.arith(
        "divui", emit.arith("subi", emit.arith("subi", end, begin), 1), emit.select(runs, step, 1)
    )
    return emit.select(runs, emit.arith("addi", whole_steps, 1), 0)


def _restrict(loop: ir.OpView, count: ir.Value, first: ir.Value, last: ir.Value) -> None:
    """Make a loop serial, and run only its iterations `[first, last)` of `count`."""
    begin, end, step = loop.operands

    def variable_at(iteration: ir.Value) -> ir.Value:
        moved = emit.arith("muli", emit.resize(iteration, step.type), step)
        reached = emit.compare("ult", iteration, count)
        return emit.select(reached, emit.arith("addi", begin, moved), end)

    with ir.InsertionPoint(loop):
        loop.operands[0], loop.operands[1] = variable_at(first), variable_at(last)
    loop.attributes["kind"] = emit.attribute("serial")


def _spawn(count: ir.Value, attributes: emit.Attributes) -> ir.Block:
    """The body of a new `tirx.spawn`, which holds only its terminator."""
    succeeded = emit.boolean(False)
    spawn = emit.op("tirx.spawn", [count], [types.integer(1)], attributes, regions=1)
    fail_if(spawn.result)
    block = emit.new_block(spawn.regions[0], [types.integer(64)] * 2)
    with ir.InsertionPoint(block):
        emit.op("tirx.yield", [succeeded])
    return block


def _helper_name(op: ir.OpView, role: str) -> str:
    return f"{symbols.symbol_name(symbols.function_of(op))}.{role}"


def _parallel_loops(root: ir.OpView) -> list[ir.OpView]:
    return [loop for loop in find(root, "tirx.for") if is_loop_of_kind(loop, "parallel")]


def _share_among_team(team: ir.OpView, body: ir.Block, table: symbols.Symbols) -> None:
    worker, handle = body.arguments
    word = types.integer(64)
    for barrier in find(team, "tirx.cpu_parallel_barrier"):
        with ir.InsertionPoint(barrier), barrier.location:
            status = table.call_extern(names.TEAM_BARRIER, [handle], [word]).result
            fail_if(emit.compare("ne", status, 0))
        barrier.erase()
    # Teams inside this one are already spawns, so no loop here belongs to another.
    for loop in [loop for loop in _parallel_loops(team) if enclosing_team(loop) is not None]:
        with ir.InsertionPoint(loop), loop.location:
            count = trip_count(loop)
            size = table.call_extern(names.TEAM_SIZE, [handle], [word]).result
            share = emit.arith("ceildivui", count, size)
            first = emit.arith("muli", worker, share)
            _restrict(loop, count, first, emit.arith("addi", first, share))
        loop.attributes["tirx.shared"] = emit.attribute(True)


def _run_alone(team: ir.OpView) -> None:
    for barrier in find(team, "tirx.cpu_parallel_barrier"):
        barrier.erase()
    inline_region(team)


def _spawn_team(team: ir.OpView, table: symbols.Symbols) -> None:
    if is_left_early(team):
        _run_alone(team)
    else:
        body = _spawn(emit.word(0), {"team": True})
        _share_among_team(team, body, table)
        inline_body(body_of(team), terminator(body))
    team.erase()


def _spawn_loop(loop: ir.OpView) -> None:
    count = trip_count(loop)
    body = _spawn(count, {"nested": bool(find(loop, "tirx.spawn"))})
    loop.move_before(terminator(body))
    _restrict(loop, count, *body.arguments)


@register_pass("tirx-outline-parallel")
def outline_parallel(module: ir.OpView) -> None:
    """Turn parallel loops and `parallel_launch` teams into a `tirx.spawn` of a new function.

    A team's own parallel loops are split evenly among its workers. A loop or a team that a `break`
    or `return` can leave is run by one thread. A loop's function says which tensors cannot alias.
    """
    table = symbols.Symbols(module)
    for team in find(module, "tirx.parallel_launch"):
        with ir.InsertionPoint(team), team.location:
            _spawn_team(team, table)
    for loop in _parallel_loops(module):
        if is_left_early(loop):
            loop.attributes["kind"] = emit.attribute("serial")
            continue
        with ir.InsertionPoint(loop), loop.location:
            _spawn_loop(loop)
    for op in find(module, "tirx.for", "tirx.spawn"):
        with op.location:
            _outline_work(op, table)


def _outline_work(op: ir.OpView, table: symbols.Symbols) -> None:
    if name_of(op) == "tirx.spawn":
        *work, _ = body_of(op).operations
        is_team = "team" in op.attributes
        name = _helper_name(op, "team" if is_team else "parallel")
        if work:
            outline(work, table, name, shared_with_other_threads=is_team)
    elif "tirx.shared" in op.attributes:
        del op.attributes["tirx.shared"]
        if not is_left_early(op):
            outline([op], table, _helper_name(op, "share"))


@register_pass("tirx-outline-compute-scopes")
def outline_compute_scopes(module: ir.OpView) -> None:
    """Turn each `compute_scope` into a call to a function of its name, which is never inlined.

    A scope that a `break`, `continue` or `return` can leave stays where it is.
    """
    table = symbols.Symbols(module)
    for scope in find(module, "tirx.compute_scope"):
        *work, _ = body_of(scope).operations
        if work and not is_left_early(scope):
            with scope.location:
                outline(
                    work,
                    table,
                    scope.attributes["label"].value,
                    shared_with_other_threads=_meets_barrier(scope),
                    attributes={"no_inline": True},
                )
    apply_rules(module, {"tirx.compute_scope": inline_region})


def _meets_barrier(op: ir.OpView) -> bool:
    return any(symbols.callee_name(call) == names.TEAM_BARRIER for call in find(op, "func.call"))
