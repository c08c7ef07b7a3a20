"""tirx loops become scf loops."""

from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.analysis.loops import constant_bounds, constant_range, is_signed
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import as_dict, attribute_value, body_of, find, inline_body, terminator
from tirx_lowering.codegen import FINISHED_LOOPS
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

UNROLL_MARK = "tirx.unroll"
SETTLED = "tirx.settled"
"""On a loop that the optimiser has finished with, inner loops included."""
LEFT_TO_LLVM = "tirx.left_to_llvm"
"""On an innermost loop that the optimiser found nothing to do with, and that gets no hints."""
NO_LLVM_VECTORS = "tirx.no_llvm_vectors"
"""On a loop that LLVM's vectoriser could get wrong."""
WHOLE_STEPS = "tirx.whole_steps"
"""On a loop whose variable lands exactly on its end, and so cannot wrap past it."""


def last_step_may_wrap(loop: ir.OpView) -> bool:
    _, end, step = constant_bounds(loop)
    bits = types.bit_width(loop.operands[0].type)
    fits = end is not None and step is not None and 0 < step <= (1 << bits - is_signed(loop)) - end
    return not (bits == 64 or step == 1 or fits or WHOLE_STEPS in loop.attributes)


@dataclass
class Counter:
    """The bounds of a `tirx.for`, in a type wide enough that the last step cannot wrap."""

    loop: ir.OpView
    begin: ir.Value
    end: ir.Value
    step: ir.Value

    @staticmethod
    def of(loop: ir.OpView) -> "Counter":
        if not last_step_may_wrap(loop):
            return Counter(loop, *loop.operands)
        signed = is_signed(loop)
        return Counter(loop, *(emit.to_word(bound, signed=signed) for bound in loop.operands))

    def is_running(self, value: ir.Value) -> ir.Value:
        return emit.compare("slt" if is_signed(self.loop) else "ult", value, self.end)

    def move_body(self, value: ir.Value, anchor: ir.OpView) -> None:
        """Move the loop's body before `anchor`, to run with the counter at `value`."""
        variable_type = self.loop.operands[0].type
        if value.type != variable_type:
            flag = "nsw" if is_signed(self.loop) else "nuw"
            exact = {"overflowFlags": emit.fixed_attribute(f"#arith.overflow<{flag}>")}
            with ir.InsertionPoint(anchor):
                value = emit.value("arith.trunci", [value], variable_type, exact)
        inline_body(body_of(self.loop), anchor, value)


def are_loops_finished(module: ir.OpView) -> bool:
    """Whether LLVM's own loop optimiser will be skipped."""
    return bool(attribute_value(module.attributes, "llvm.ident") == FINISHED_LOOPS)


def no_unrolling() -> dict[str, ir.Attribute]:
    """The annotations of a loop that must stay rolled."""
    return {"tirx.disable_unroll": ir.BoolAttr.get(True)}


def _unroll_hint(loop: ir.OpView) -> str | None:
    hints = as_dict(loop.attributes.get("annotations"))
    request = getattr(hints.get("tirx.pragma_unroll"), "value", 0)
    if getattr(hints.get("tirx.disable_unroll"), "value", False):
        return "disable = true"
    if type(request) is int and 1 < request <= 64:
        return f"count = {request} : i32"
    if constant_range(loop) is None and LEFT_TO_LLVM not in loop.attributes:
        # Unrolling for an unknown count doubles the code, and slows the short loops down.
        return "runtimeDisable = true"
    return None


def _hints(loop: ir.OpView, unrolling: str | None = None) -> emit.Attributes:
    hints = ["vectorize = <disable = true>"] * (NO_LLVM_VECTORS in loop.attributes)
    hints += [f"unroll = <{unrolling}>"] * (unrolling is not None)
    spelling = f"#llvm.loop_annotation<{', '.join(hints)}>"
    return {"loop_annotation": emit.fixed_attribute(spelling) if hints else None}


def _lower_for(loop: ir.OpView) -> list[ir.Value]:
    counter = Counter.of(loop)
    if (step := constant_bounds(loop)[2]) is not None and step <= 0:
        # Defined only for a loop that does not run, but scf.for refuses such a step outright.
        counter.step = emit.constant(counter.step.type, 1)
    attributes = {
        "unsignedCmp": not is_signed(loop),
        **_hints(loop, _unroll_hint(loop)),
        UNROLL_MARK: attribute_value(loop.attributes, "kind") == "unrolled",
    }
    lowered = emit.op("scf.for", [counter.begin, counter.end, counter.step], (), attributes, 1)
    block = emit.new_block(lowered.regions[0], [counter.begin.type])
    with ir.InsertionPoint(block):
        counter.move_body(block.arguments[0], emit.op("scf.yield"))
    return []


def _lower_while(loop: ir.OpView) -> list[ir.Value]:
    lowered = emit.op("scf.while", attributes=_hints(loop), regions=2)
    for region, ending in enumerate(("scf.condition", "scf.yield")):
        body_of(loop, region).append_to(lowered.regions[region])
        old = terminator(body_of(lowered, region))
        with ir.InsertionPoint(old):
            emit.op(ending, list(old.operands))
        old.erase()
    return []


@register_pass("tirx-lower-loops", nestable=True)
def lower_loops(module: ir.OpView) -> None:
    """Turn `tirx.for` of any kind into `scf.for`, and `tirx.while` into `scf.while`.

    An unrolled loop is marked for `tirx-unroll`. Early exits must have been lowered.
    """
    for exit_op in find(module, "tirx.break", "tirx.continue"):
        raise CompileError.at(exit_op.location, "run tirx-lower-exits before tirx-lower-loops")
    apply_rules(module, {"tirx.for": _lower_for, "tirx.while": _lower_while})
