"""Finding, reading and moving ops."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from tirx_dialect.bindings import ir, rewrite
from tirx_dialect.errors import CompileError

Fact = TypeVar("Fact")


def name_of(op: ir.OpView) -> str:
    """The op's name. On many op classes `.name` is an attribute of the op instead."""
    name: str = op.operation.name
    return name


def find(root: ir.OpView, *names: str) -> list[ir.OpView]:
    """The ops below `root` with one of these names, inner ones first."""
    found: list[ir.OpView] = []

    def note(op: ir.OpView, _rewriter: rewrite.PatternRewriter) -> bool:
        found.append(op)
        return True

    # The pattern driver filters by name natively, ten times faster than a walk from Python.
    patterns = rewrite.RewritePatternSet()
    for name in names:
        patterns.add(name, note)
    rewrite.walk_and_apply_patterns(root, patterns.freeze())
    return found


def operations_below(root: ir.OpView) -> list[ir.Operation]:
    """`descendants` without their classes, in half the time."""
    found: list[ir.Operation] = []
    advance = ir.WalkResult.ADVANCE

    def note(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        return advance

    root.operation.walk(note)
    return found[:-1]


def descendants(root: ir.OpView) -> list[ir.OpView]:
    """Every op below `root`, inner ones first."""
    return [op.opview for op in operations_below(root)]


def count_ops(root: ir.OpView) -> int:
    return len(operations_below(root))


def types_below(root: ir.OpView) -> set[ir.Type]:
    """The types of all results below `root`, and of the functions there."""
    functions = {op.attributes["function_type"].value for op in find(root, "func.func")}
    return functions | {type_ for op in operations_below(root) for type_ in op.results.types}


def _parent(operation: ir.Operation) -> ir.Operation | None:
    # The bindings raise for the parent of a clone that is in no block, such as a copied module.
    return operation.parent if operation.attached else None


def ancestors(op: ir.OpView) -> Iterator[ir.OpView]:
    """The ops around `op`, from the nearest outward."""
    while (parent := _parent(op.operation)) is not None:
        yield (op := parent.opview)


def enclosing(op: ir.OpView, *names: str) -> ir.OpView | None:
    """The nearest op around `op` with one of these names."""
    return next((outer for outer in ancestors(op) if name_of(outer) in names), None)


def body_of(op: ir.OpView, region: int = 0) -> ir.Block:
    return op.regions[region].blocks[0]


def terminator(block: ir.Block) -> ir.OpView:
    return block.operations[-1]


def producer(value: ir.Value, *names: str) -> ir.OpView | None:
    """The op that defines `value`, if it has one of these names."""
    if isinstance(value, ir.OpResult) and (owner := value.owner).operation.name in names:
        return owner
    return None


def scope_of(value: ir.Value) -> ir.OpView:
    """The op in whose region `value` is defined."""
    return value.owner.owner if isinstance(value, ir.BlockArgument) else value.owner.parent.opview


def is_defined_in(value: ir.Value, op: ir.OpView) -> bool:
    outer, wanted = scope_of(value).operation, op.operation
    while outer is not None and outer != wanted:
        outer = _parent(outer)
    return outer is not None


def users(value: ir.Value) -> list[ir.OpView]:
    return [use.owner for use in value.uses]


def is_used(value: ir.Value) -> bool:
    return any(True for _ in value.uses)


def follows(op: ir.OpView, earlier: ir.OpView) -> bool:
    """Whether `op` is, or is inside, an op that comes after `earlier` in its block."""
    block = earlier.operation.block
    for holder in [op, *ancestors(op)][:-1]:
        if holder.operation.block == block:
            return bool(earlier.operation.is_before_in_block(holder.operation))
    return False


def bottom_up(
    value: ir.Value,
    known: dict[ir.Value, Fact],
    inputs: Callable[[ir.Value], Iterable[ir.Value]],
    derive: Callable[[ir.Value], Fact],
) -> Fact:
    """`known[value]`, derived once its inputs are in `known`. A chain of any length is safe."""
    pending = [(value, False)]
    while pending:
        current, is_ready = pending.pop()
        if is_ready:
            known[current] = derive(current)
        elif current not in known:
            pending += [(current, True), *((needed, False) for needed in inputs(current))]
    return known[value]


def constant_integer(value: ir.Value) -> int | None:
    """The signed value of an integer constant, or of one that fills a vector."""
    if not isinstance(value, ir.OpResult):
        return None
    if (name := (op := value.owner.operation).name) != "arith.constant":
        return constant_integer(op.operands[0]) if name == "vector.broadcast" else None
    attribute = op.attributes["value"]
    if type(attribute) is ir.IntegerAttr:
        return int(attribute.value)
    if isinstance(attribute, ir.DenseIntElementsAttr) and attribute.is_splat:
        attribute = attribute.get_splat_value()
    return int(attribute.value) if isinstance(attribute, ir.IntegerAttr | ir.BoolAttr) else None


def attribute_value(attributes: Any, name: str, default: Any = None) -> Any:
    """The Python value of a string, number or bool attribute in an op's or a dict's attributes."""
    if name not in attributes:
        return default
    if not hasattr(held := attributes[name], "value"):
        raise CompileError.here(f"the attribute '{name}' cannot be {held}")
    return held.value


def as_dict(dictionary: ir.Attribute | None) -> dict[str, ir.Attribute]:
    """The entries of a dictionary attribute that may be absent."""
    return {} if dictionary is None else {entry.name: entry.attr for entry in dictionary}


def attributes_of(op: ir.OpView) -> dict[str, ir.Attribute]:
    return {name: op.attributes[name] for name in op.attributes}


def move_before(ops: Iterable[ir.OpView], anchor: ir.OpView) -> None:
    for op in list(ops):
        op.move_before(anchor)


def inline_body(block: ir.Block, anchor: ir.OpView, *arguments: ir.Value) -> list[ir.Value]:
    """Move a block's ops before `anchor`, all but the terminator, and give what that yields."""
    for parameter, argument in zip(block.arguments, arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    *ops, last = block.operations
    move_before(ops, anchor)
    return list(last.operands)
