"""Early exits become flags, since scf has no way to leave a region early."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Protocol

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import LOOPS, exit_target
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    body_of,
    enclosing,
    find,
    inline_body,
    move_before,
    name_of,
    terminator,
)
from tirx_lowering.core.calls import fail_if
from tirx_lowering.core.loops import Counter
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules, replace
from tirx_lowering.runtime import names

CAN_FAIL = "tirx.can_fail"
_EXITS = ("tirx.break", "tirx.continue", "tirx.return", "tirx.thread_return", "tirx.rethrow")
_ALL_LOOPS = (*LOOPS, "scf.for", "scf.while")
_LEAVE_ALL = ("tirx.thread_return", "tirx.rethrow")
_CAN_BE_LEFT = (
    *(*_ALL_LOOPS, "scf.if", "tirx.function_body"),
    *("tirx.async_copy_scope", "tirx.manual_sync"),
)
# MLIR's passes recurse into regions, and some take time for each level again.
_MAX_NESTED_GUARDS = 32


class Slot(Protocol):
    """A mutable variable."""

    def get(self) -> ir.Value: ...

    def set(self, value: ir.Value) -> ir.OpView: ...


class _StackSlot:
    """A mutable variable of a function, which LLVM will keep in a register."""

    def __init__(self, function: ir.OpView, type_: ir.Type) -> None:
        self._type = type_
        self._dialect = "llvm" if type_ == types.pointer() else "memref"
        with ir.InsertionPoint.at_block_begin(body_of(function)):
            if self._dialect == "llvm":
                self._cell = emit.value("llvm.alloca", [emit.word(1)], type_, {"elem_type": type_})
            else:
                cell_type = types.memref(type_, [])
                self._cell = emit.value("memref.alloca", (), cell_type, emit.segments(0, 0))

    def get(self) -> ir.Value:
        return emit.value(f"{self._dialect}.load", [self._cell], self._type)

    def set(self, value: ir.Value) -> ir.OpView:
        return emit.op(f"{self._dialect}.store", [value, self._cell])


def _any_raised(flags: Iterable[Slot]) -> ir.Value:
    either = functools.partial(emit.arith, "ori")
    return functools.reduce(either, [flag.get() for flag in flags])


def _none_raised(flags: Iterable[Slot]) -> ir.Value:
    return emit.negate(_any_raised(flags))


def _yielded_from(ops: Iterable[ir.OpView], end: ir.OpView) -> list[ir.Value]:
    moved = set(ops)
    return [v for v in end.operands if isinstance(v, ir.OpResult) and v.owner in moved]


class FunctionExits:
    """Each exit raises a flag. What would run next is skipped, up to the op that it leaves."""

    def __init__(
        self,
        function: ir.OpView,
        new_slot: Callable[[ir.Type], Slot],
        for_to_while: Callable[[ir.OpView, Callable[[], ir.Value]], None],
    ) -> None:
        """`function` is a `func.func` or a kernel. The others build what suits its next passes."""
        self._function, self._new_slot, self._for_to_while = function, new_slot, for_to_while
        self._flags: dict[tuple[ir.OpView, str], Slot] = {}
        self._results: dict[ir.OpView, list[Slot]] = {}
        # The flags that an op may leave raised. Dicts keep their order, and so the output's.
        self._raises: dict[ir.OpView, dict[Slot, None]] = defaultdict(dict)

    def lower(self) -> None:
        function = self._function
        bodies = find(function, "tirx.function_body")
        for body in bodies:
            self._store_final_results(body)
        exits = find(function, *_EXITS)
        for op in exits:
            with ir.InsertionPoint(op), op.location:
                self._raise_flag(op)
        for op in exits:
            op.erase()
        for block in dict.fromkeys(op.operation.block for op in self._raises):
            self._guard_block(block)
        apply_rules(function, dict.fromkeys(_ALL_LOOPS, self._stop_loop))
        for body in bodies:
            with ir.InsertionPoint(body), body.location:
                inline_body(body_of(body), body)
                # An erased key would raise when compared with a twin that has the same hash.
                replace(body, [slot.get() for slot in self._results.pop(body)])
        if failed := self._flags.get((function, "tirx.rethrow")):
            end = terminator(body_of(function))
            with ir.InsertionPoint(end), end.location:
                emit.op("func.return", [*end.operands, failed.get()])
            end.erase()

    def _store_final_results(self, body: ir.OpView) -> None:
        end = terminator(body_of(body))
        with ir.InsertionPoint(end), end.location:
            self._results[body] = [self._new_slot(type_) for type_ in body.results.types]
            for slot, value in zip(self._results[body], end.operands, strict=True):
                slot.set(value)
            emit.op("tirx.yield")
        end.erase()

    def _flag(self, target: ir.OpView, kind: str) -> Slot:
        if (target, kind) not in self._flags:
            if kind == "tirx.continue":
                start = ir.InsertionPoint.at_block_begin(body_of(target, len(target.regions) - 1))
            elif kind in _LEAVE_ALL:
                start = ir.InsertionPoint.at_block_begin(body_of(target))
            else:
                start = ir.InsertionPoint(target)
            flag = self._flags[target, kind] = self._new_slot(types.integer(1))
            with start:
                flag.set(emit.boolean(False))
        return self._flags[target, kind]

    def _raise_flag(self, op: ir.OpView) -> None:
        kind = name_of(op)
        target = self._function if kind in _LEAVE_ALL else exit_target(op)
        for slot, value in zip(self._results.get(target, ()), op.operands, strict=False):
            slot.set(value)
        flag = self._flag(target, kind)
        self._raises[flag.set(emit.boolean(True)).opview][flag] = None
        for outer in ancestors(op):
            if outer == target or flag in self._raises.get(outer, ()):
                break
            if name_of(outer) not in _CAN_BE_LEFT or len(outer.regions[0].blocks) != 1:
                raise CompileError.here(f"an exit or a failure cannot leave '{name_of(outer)}'")
            self._raises[outer][flag] = None

    def _guard_block(self, block: ir.Block) -> None:
        """Work from the back, so that each op moves once and the guards nest."""
        *ops, end = block.operations
        releases: dict[ir.OpView, list[ir.OpView]] = defaultdict(list)
        # Stores of a function body's results may stand after its releases.
        for release in [op for op in ops if name_of(op) == "tirx.release"]:
            ops.remove(release)
            release.move_before(end)
            releases[release.operands[0].owner].append(release)
        raising = [at for at, op in enumerate(ops) if op in self._raises]
        # The passes on kernels need structured control flow.
        if len(raising) > _MAX_NESTED_GUARDS and name_of(self._function) == "func.func":
            with ops[raising[0]].location:
                self._branch(ops[raising[0] :], releases, end)
            return
        later: list[ir.OpView] = []
        due: list[ir.OpView] = []
        for op in reversed(ops):
            if op in self._raises and (later or due):
                with op.location:
                    later = self._guard(op, [*reversed(later), *due], end)
                due = []
            later.append(op)
            due += releases.get(op, ())

    def _guard(self, after: ir.OpView, ops: list[ir.OpView], end: ir.OpView) -> list[ir.OpView]:
        """Run `ops` only if `after` raised no flag. Gives what replaces them, last op first."""
        escaping = _yielded_from(ops, end)
        result_types = [value.type for value in escaping]
        with ir.InsertionPoint.after(after):
            condition = _any_raised(self._raises[after])
            guard = emit.op("scf.if", [condition], result_types, regions=2)
        with ir.InsertionPoint(emit.new_block(guard.regions[0])):
            emit.op("scf.yield", [emit.value("ub.poison", (), type_) for type_ in result_types])
        with ir.InsertionPoint(emit.new_block(guard.regions[1])):
            move_before(ops, emit.op("scf.yield", escaping))
        for value, result in zip(escaping, guard.results, strict=True):
            end.operation.replace_uses_of_with(value, result)
        # What followed has moved into the guard, so few ops are left to look through.
        backwards = reversed(after.operation.block.operations)
        from_guard = itertools.dropwhile(lambda op: op != guard, backwards)
        return list(itertools.takewhile(lambda op: op != after, from_guard))

    def _branch(
        self, ops: list[ir.OpView], releases: dict[ir.OpView, list[ir.OpView]], end: ir.OpView
    ) -> None:
        """Guard what follows `ops[0]` with branches, which unlike nested guards add no depth."""
        escaping = _yielded_from(ops[1:], end)
        result_types = [value.type for value in escaping]
        with ir.InsertionPoint.after(ops[0]):
            holder = emit.op("scf.execute_region", (), result_types, regions=1)
        current = emit.new_block(holder.regions[0])
        with ir.InsertionPoint(current):
            unset = [emit.value("ub.poison", (), type_) for type_ in result_types]
        leave = current.create_after(*result_types)
        with ir.InsertionPoint(leave):
            emit.op("scf.yield", list(leave.arguments))
        for at, op in enumerate(ops):
            if at > 0:
                current.append(op)
            if op in releases:
                onward, leave = leave, leave.create_before(*result_types)
                with ir.InsertionPoint(leave):
                    jump = ir.Operation.create("cf.br", [], list(leave.arguments), None, [onward])
                move_before(releases[op], jump)
            if op in self._raises:
                following = current.create_after()
                with ir.InsertionPoint(current):
                    operands = [_none_raised(self._raises[op]), *unset]
                    counts = emit.segments(1, 0, len(unset))
                    ir.Operation.create("cf.cond_br", [], operands, counts, [following, leave])
                current = following
        with ir.InsertionPoint(current):
            ir.Operation.create("cf.br", [], escaping, None, [leave])
        for value, result in zip(escaping, holder.results, strict=True):
            end.operation.replace_uses_of_with(value, result)

    def _stop_loop(self, loop: ir.OpView) -> list[ir.Value] | None:
        flags = list(self._raises.pop(loop, ()))
        if broken := self._flags.pop((loop, "tirx.break"), None):
            flags.append(broken)
        if not flags:
            return None
        if name_of(loop) == "tirx.for":
            self._for_to_while(loop, functools.partial(_none_raised, flags))
            return []
        block = body_of(loop)
        *ops, end = block.operations
        with ir.InsertionPoint.at_block_begin(block):
            start = emit.boolean(True).owner
        self._raises[start] = dict.fromkeys(flags)
        if ops:
            self._guard(start, ops, end)
        del self._raises[start]
        if name_of(loop) != "scf.for":
            with ir.InsertionPoint(end):
                end.operands[0] = emit.select(_none_raised(flags), end.operands[0], 0)
        return None


def _for_to_while(loop: ir.OpView, may_go_on: Callable[[], ir.Value]) -> None:
    counter = Counter.of(loop)
    counted = [counter.begin.type]
    lowered = emit.op("scf.while", [counter.begin], counted, regions=2)
    test, body = (emit.new_block(region, counted) for region in lowered.regions)
    with ir.InsertionPoint(test):
        runs = emit.arith("andi", may_go_on(), counter.is_running(test.arguments[0]))
        emit.op("scf.condition", [runs, test.arguments[0]])
    with ir.InsertionPoint(body):
        following = emit.arith("addi", body.arguments[0], counter.step)
        emit.op("scf.yield", [following])
    counter.move_body(body.arguments[0], following.owner)


def _failing_functions(module: ir.OpView) -> dict[str, ir.OpView]:
    callers = defaultdict(list)
    for call in find(module, "func.call"):
        if call.parent.name != "tirx.spawn":
            callers[symbols.callee_name(call)].append(call)
    failing, pending = {}, find(module, "tirx.rethrow")
    while pending:
        op = pending.pop()
        function = enclosing(op, "func.func")
        if function is None or len(function.regions[0].blocks) != 1:
            raise CompileError.at(op.location, "only a function of one block can fail")
        if (name := symbols.symbol_name(function)) not in failing:
            failing[name] = function
            pending += callers[name]
    return failing


def _report_failures(module: ir.OpView) -> None:
    """Give each function that can fail a last result that says so, and make its callers look."""
    failing = _failing_functions(module)
    for function in failing.values():
        old = function.attributes["function_type"].value
        new = ir.FunctionType.get(old.inputs, [*old.results, types.integer(1)])
        function.attributes["function_type"] = emit.attribute(new)
        function.attributes[CAN_FAIL] = emit.attribute(True)
        if "res_attrs" in function.attributes:
            function.attributes["res_attrs"] = emit.attribute(
                [*function.attributes["res_attrs"], {}]
            )

    def check_call(call: ir.OpView) -> list[ir.Value] | None:
        if (callee := failing.get(symbols.callee_name(call))) is None:
            return None
        *results, failed = symbols.call(callee, list(call.operands)).results
        if call.parent.name == "tirx.spawn":
            terminator(call.operation.block).operands[0] = failed
        else:
            fail_if(failed)
        return list(results)

    if failing:
        apply_rules(module, {"func.call": check_call})


@register_pass("tirx-lower-exits")
def lower_exits(module: ir.OpView) -> None:
    """Replace `break`, `continue`, `return` and `rethrow` by flags that guard what follows.

    A function that can fail gains a last i1 result and the attribute `tirx.can_fail`. Each
    `tirx.release` becomes a call that runs whenever its allocation did. The guards are nested
    `scf.if` ops or, in a block with over 32 exits, branches in an `scf.execute_region`.
    """
    _report_failures(module)
    for function in symbols.functions(module):
        with function.location:
            FunctionExits(function, functools.partial(_StackSlot, function), _for_to_while).lower()
    table = symbols.Symbols(module)

    def release(op: ir.OpView) -> list[ir.Value]:
        routine = attribute_value(op.attributes, "routine", names.RELEASE)
        return list(table.call_extern(routine, list(op.operands)).results)

    apply_rules(module, {"tirx.release": release})
