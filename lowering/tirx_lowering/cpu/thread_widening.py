"""The vectoriser's extension to GPU threads, which may diverge in every way."""

from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.evaluation import Evaluation
from tirx_dialect.analysis.loops import constant_range, is_signed, length
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.ops.control import LOOPS, is_loop_of_kind
from tirx_dialect.ops.warps import WARP_OPS
from tirx_dialect.traversal import (
    attributes_of,
    body_of,
    constant_integer,
    descendants,
    find,
    name_of,
    producer,
    users,
)
from tirx_lowering.cpu import warp_ops
from tirx_lowering.cpu.atomics import relax_block_atomics
from tirx_lowering.cpu.blocks import THREADS
from tirx_lowering.cpu.widening import (
    DIVISIONS,
    Lanes,
    Widener,
    has_no_lanes,
    is_lanewise,
)
from tirx_lowering.gpu.splitting import LANES_LAST, is_directly_indexed, part_of
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules, replace

_EQUAL = 0
"""The predicate of `arith.cmpi eq`."""
_PURE = (
    *(*VIEWS, "llvm.extractvalue", "llvm.inttoptr", "llvm.mlir.zero", "llvm.ptrtoint"),
    *("memref.dim", "tirx.ramp", "tirx.string", "ub.poison"),
)
_FOR_THE_WHOLE_VECTOR = ("llvm.fence", "llvm.intr.assume", "llvm.intr.prefetch")
_STRUCTURE = ("scf.if", "scf.yield", "tirx.call", "tirx.for", "tirx.while", "tirx.yield")


def _is_pure(name: str) -> bool:
    return (
        name in _PURE or name.startswith("vector.") or (is_lanewise(name) and name not in DIVISIONS)
    )


def _holds_vectors(op: ir.OpView) -> bool:
    return any(isinstance(value.type, ir.VectorType) for value in (*op.operands, *op.results))


class ThreadWidener(Widener):
    """Adds divergent loops, asserts and warp ops.

    Any other op, and any value that has no vector form, is repeated for each active lane in turn.
    """

    def __init__(self, loop: ir.OpView, lanes: int) -> None:
        super().__init__(loop, lanes)
        self._private = {tensor for tensor in self._private if is_directly_indexed(tensor)}
        self._each: dict[ir.Value, list[ir.Value]] = {}
        self._lane_constants = Evaluation({body_of(loop).arguments[0]: range(lanes)}, lanes)

    def _emit(self, op: ir.OpView, mask: ir.Value | None) -> Sequence[Lanes]:
        name = name_of(op)
        if name == "tirx.alloc":
            return self._emit_allocation(op, mask)
        if name == "tirx.for":
            return self._emit_for(op, mask)
        if name == "tirx.while":
            return self._emit_while(op, mask)
        if name == "tirx.call":
            return [Lanes(vector, None) for vector in self._emit_block(body_of(op), mask)]
        if name in WARP_OPS:
            return self._emit_warp_op(op, mask)
        if name in _FOR_THE_WHOLE_VECTOR:
            return [] if name != "llvm.fence" else super()._emit(op, mask)
        if name == "tirx.assert" and len(op.operands) == 1:
            fails = self._within(mask, emit.negate(self._vector_of(op.operands[0])))
            emit.op(name, [emit.negate(emit.any_lane(fails))], (), attributes_of(op))
            return []
        if name == "scf.if":
            return [] if self._emit_for_one_lane(op, mask) else super()._emit(op, mask)
        if len(op.regions):
            raise CompileError.here(f"a CPU cannot run '{name}' next to warp ops")
        has_lane_form = is_lanewise(name) or name in LOADS + STORES
        if any(operand in self._each for operand in op.operands):
            return self._emit_each(op, mask)
        if (has_lane_form or _is_pure(name)) and self._is_uniform(op):
            return super()._emit(op, mask)
        if not has_lane_form or _holds_vectors(op) or self._has_pointer_result(op):
            return self._emit_each(op, mask)
        return super()._emit(op, mask)

    def _is_uniform(self, op: ir.OpView) -> bool:
        return all(self._get(v).is_uniform and v not in self._private for v in op.operands)

    @staticmethod
    def _has_pointer_result(op: ir.OpView) -> bool:
        return any(map(has_no_lanes, op.results.types))

    def _emit_allocation(self, op: ir.OpView, mask: ir.Value | None) -> Sequence[Lanes]:
        type_, sizes = op.result.type, types.geometry(op.result.type).sizes
        if op.result in self._private:
            self._masks_at_allocation[op.result] = mask
            wide = types.memref(type_.element_type, [*sizes, self._lanes])
            return [Lanes(emit.value("tirx.alloc", list(op.operands), wide))]
        wide = types.memref(type_.element_type, [self._lanes, *sizes])
        whole = emit.value("tirx.alloc", list(op.operands), wide)
        self._each[op.result] = [part_of(whole, [emit.index(n)], op) for n in range(self._lanes)]
        return []

    def _is_in_own_lane(self, access: Access) -> bool:
        alloc = producer(access.tensor, "tirx.alloc")
        if access.tensor in self._private or alloc is None or LANES_LAST not in alloc.attributes:
            return super()._is_in_own_lane(access)
        return access.mask is None and all(self._get(i).is_uniform for i in access.indices[:-1])

    def _only_lane(self, condition: ir.Value) -> ir.Value | None:
        """For `thread == value`, the i64 number of the lane for which it holds, if in range."""
        test = producer(condition, "arith.cmpi")
        if test is None or test.attributes["predicate"].value != _EQUAL:
            return None
        moving, fixed = sorted(map(self._get, test.operands), key=lambda lanes: lanes.is_uniform)
        if not fixed.is_uniform or not isinstance(moving.stride, int) or moving.stride != 1:
            return None
        if types.bit_width(moving.value.type) < 32:
            return None
        return emit.to_word(emit.arith("subi", fixed.value, moving.value), signed=False)

    def _emit_for_one_lane(self, branch: ir.OpView, mask: ir.Value | None) -> bool:
        """Run the body of an `if` that picks a single thread as scalar code, if it is one."""
        has_else = len(branch.regions[1].blocks) and len(body_of(branch, 1).operations) > 1
        if has_else or any(
            name_of(op) in WARP_OPS or any(operand in self._each for operand in op.operands)
            for op in descendants(branch)
        ):
            return False
        if len(branch.results) or (lane := self._only_lane(branch.operands[0])) is None:
            return False
        with emit.if_then(emit.compare("ult", lane, self._lanes)):
            copy = branch.clone()
            with ir.InsertionPoint(copy):
                copy.operands[0] = emit.boolean(True) if mask is None else emit.extract(mask, lane)
            for op in descendants(copy):
                with ir.InsertionPoint(op), op.location:
                    self._move_to_lane(op, lane)
        return True

    def _move_to_lane(self, op: ir.OpView, lane: ir.Value) -> None:
        """Make a copied op use one lane's values."""
        is_private = name_of(op) in LOADS + STORES and op.operands[0] in self._private
        for position, operand in enumerate(op.operands):
            if operand in self._values:
                op.operands[position] = self._in_lane(operand, lane)
        if is_private:
            access = Access.of(op)
            access.indices.append(emit.to_index(lane))
            replace(op, access.emit())

    def _in_lane(self, value: ir.Value, lane: int | ir.Value) -> ir.Value:
        if value in self._each:
            return self._each[value][lane]
        lanes = self._get(value)
        if lanes.is_uniform:
            return lanes.value
        if isinstance(lanes.stride, int):
            number = emit.resize(emit.to_word(lane), lanes.value.type)
            return emit.arith("addi", lanes.value, emit.arith("muli", number, lanes.stride))
        scalar = emit.extract(self._vector(lanes), lane)
        return scalar if scalar.type == value.type else emit.resize(scalar, value.type)

    def _emit_each(self, op: ir.OpView, mask: ir.Value | None) -> Sequence[Lanes]:
        name, result_types, attributes = name_of(op), op.results.types, attributes_of(op)

        def emit_lane(lane: int) -> list[ir.Value]:
            operands = [self._in_lane(operand, lane) for operand in op.operands]
            if name in LOADS + STORES and op.operands[0] in self._private:
                operands.append(emit.index(lane))
            return list(emit.op(name, operands, result_types, attributes).results)

        def emit_if_active(lane: int) -> list[ir.Value]:
            if mask is None or _is_pure(name):
                return emit_lane(lane)
            return emit.if_else(
                emit.extract(mask, lane),
                lambda: emit_lane(lane),
                lambda: [emit.value("ub.poison", (), type_) for type_ in result_types],
                results=result_types,
            )

        columns = zip(*[emit_if_active(lane) for lane in range(self._lanes)], strict=True)
        widened = []
        for result, scalars in zip(op.results, columns, strict=True):
            if has_no_lanes(result.type):
                self._each[result] = list(scalars)
                widened.append(Lanes(scalars[0]))
            else:
                is_index = isinstance(result.type, ir.IndexType)
                lanes = [emit.to_word(scalar) if is_index else scalar for scalar in scalars]
                widened.append(Lanes(emit.from_lanes(lanes), None))
        return widened

    def _emit_for(self, op: ir.OpView, mask: ir.Value | None) -> Sequence[Lanes]:
        if is_loop_of_kind(op, "vectorized"):
            op.attributes["kind"] = emit.attribute("unrolled")
        begin, end, step = (self._get(bound) for bound in op.operands)
        if begin.is_uniform and end.is_uniform and step.is_uniform:
            return super()._emit(op, mask)
        # All lanes count their iterations together, so that the variable stays linear in the lane.
        first, limit, stride = map(self._vector, (begin, end, step))
        runs = self._within(mask, emit.compare("slt" if is_signed(op) else "ult", first, limit))
        if (constant_integer(stride) or 0) <= 0:
            stride = emit.select(runs, stride, 1)
        steps = emit.arith("divui", emit.arith("subi", emit.arith("subi", limit, first), 1), stride)
        counts = emit.select(runs, emit.arith("addi", steps, 1), 0)
        scalar = types.element(counts.type)
        most = emit.value(
            "vector.reduction",
            [counts],
            scalar,
            {"kind": emit.fixed_attribute("#vector.kind<maxui>")},
        )
        bounds = [emit.constant(scalar, 0), most, emit.constant(scalar, 1)]
        with emit.loop(bounds, {"kind": "serial", "unsigned": True}) as done:
            if step.is_uniform and begin.stride is not None:
                moved = emit.arith("muli", emit.resize(done, step.value.type), step.value)
                variable = Lanes(emit.arith("addi", begin.value, moved), begin.stride)
            else:
                moved = emit.arith("muli", emit.broadcast(done, self._lanes), stride)
                variable = Lanes(emit.arith("addi", first, moved), None)
            self._values[body_of(op).arguments[0]] = variable
            self._emit_block(
                body_of(op), emit.compare("ult", emit.broadcast(done, self._lanes), counts)
            )
        return []

    def _emit_while(self, op: ir.OpView, mask: ir.Value | None) -> Sequence[Lanes]:
        word = types.integer(32)
        wide = types.with_lanes(word, self._lanes)
        running = emit.value("tirx.alloc", (), types.memref(word, [self._lanes]))
        row = emit.value("tirx.ramp", [emit.constant(word, 0), emit.constant(word, 1)], wide)

        def get() -> ir.Value:
            return emit.compare("slt", Access(running, [row]).emit()[0], 0)

        def set_(lanes: ir.Value) -> None:
            Access(running, [row], emit.convert("extsi", lanes, word)).emit()

        set_(emit.constant(self._wide_type(types.integer(1)), 1) if mask is None else mask)
        loop = emit.op("tirx.while", regions=2)
        with ir.InsertionPoint(emit.new_block(loop.regions[0])):
            active = get()
            active = self._within(active, self._emit_block(body_of(op), active)[0])
            set_(active)
            emit.op("tirx.yield", [emit.any_lane(active)])
        with ir.InsertionPoint(emit.new_block(loop.regions[1])):
            self._emit_block(body_of(op, 1), get())
            emit.op("tirx.yield")
        return []

    def _emit_warp_op(self, op: ir.OpView, mask: ir.Value | None) -> Sequence[Lanes]:
        name = name_of(op)
        if name == "tirx.warp_sync":
            return []
        if name == "tirx.active_mask":
            return [Lanes(warp_ops.lane_bits(mask))]
        members, vector = self._get(op.operands[0]), self._vector_of(op.operands[1])
        if name == "tirx.warp_ballot":
            votes = warp_ops.lane_bits(self._within(mask, vector))
            if members.is_uniform:
                return [Lanes(emit.arith("andi", votes, members.value))]
            return [
                Lanes(
                    emit.arith("andi", emit.broadcast(votes, self._lanes), self._vector(members)),
                    None,
                )
            ]
        mode, (selector, width) = op.attributes["mode"].value, list(op.operands)[2:]
        if mask is not None:
            # What an inactive lane holds may be poison, which no reader may be given.
            vector = emit.select(mask, vector, 0)
        selectors, widths = self._lane_constants.of(selector), self._lane_constants.of(width)
        if selectors and widths:
            return [Lanes(warp_ops.shuffle_by_constants(mode, vector, selectors, widths), None)]
        chosen = self._get(selector)
        chosen_value = chosen.value if chosen.is_uniform else self._vector(chosen)
        return [Lanes(warp_ops.shuffle(mode, vector, chosen_value, self._vector_of(width)), None)]


def _may_spin(op: ir.OpView) -> bool:
    """Whether a loop may wait for a lock, which a lane waiting beside it would never release."""
    atomics = find(op, "llvm.atomicrmw", "llvm.cmpxchg") if name_of(op) == "tirx.while" else []
    return any(users(atomic.result) for atomic in atomics)


def is_worth_widening(ops: Sequence[ir.OpView]) -> bool:
    """Threads that already work on vectors do better one by one, unless they mostly compute."""
    names = {name_of(op) for op in ops}
    if any(len(op.regions) and name_of(op) not in _STRUCTURE for op in ops) or any(
        map(_holds_vectors, ops)
    ):
        return False
    if not all(is_directly_indexed(op.result) for op in ops if name_of(op) == "tirx.alloc"):
        return False
    if any(map(_may_spin, ops)):
        return False
    if any(is_loop_of_kind(op, "vectorized") for op in ops):
        return any(is_loop_of_kind(op, "serial") for op in ops)
    # Atomics go lane by lane, but in a loop the threads should still walk memory together.
    return "llvm.atomicrmw" not in names or not names.isdisjoint(LOOPS)


@register_pass("tirx-vectorize-threads", nestable=True)
def vectorize_threads(module: ir.OpView, *, only_warps: bool = False) -> None:
    """Run each group of GPU threads as the lanes of one vector, with masks where they diverge.

    A group with warp ops always runs so: its shuffles become permutations and its votes bit masks.
    Another stays a serial loop with `only-warps`, or if its threads use vectors or atomics.
    """

    def widen(loop: ir.OpView) -> list[ir.Value] | None:
        if THREADS not in loop.attributes:
            return None
        ops, lanes = descendants(loop), length(constant_range(loop) or range(0))
        has_warp_ops = any(name_of(op) in WARP_OPS for op in ops)
        if has_warp_ops or (lanes > 1 and not only_warps and is_worth_widening(ops)):
            ThreadWidener(loop, lanes).emit_body(loop.operands[0], None)
            return []
        del loop.attributes[THREADS]
        loop.attributes["kind"] = emit.attribute("serial")
        return None

    apply_rules(module, {"tirx.for": widen})
    relax_block_atomics(module)
