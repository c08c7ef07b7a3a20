"""Random tensor programs: chains of the loop nests that models and solvers are made of.

They are large enough for the optimiser to tile, vectorise and thread. Some have hazards: a true
dependence, a stray index or overlapping arguments in a nest that otherwise looks the same.
"""

import contextlib

from random_contractions import (
    EDGES,
    combined,
    contraction,
    convolution,
    guarded_convolution,
    kept_inside,
    reduction,
    triangle,
)
from random_layouts import attention, components, copy, dequantised, padded, pairs, resampled, table
from random_nests import Nest
from random_tensors import Axis, Size


@contextlib.contextmanager
def _lines(nest, sizes):
    """Loops over all axes but one. Gives them, that one's size, and a way to insert it."""
    at = nest.pick(len(sizes) - 1, nest.rng.randrange(len(sizes)))
    with nest.loops([*sizes[:at], *sizes[at + 1 :]]) as axes:
        yield axes, sizes[at], lambda along: [*axes[:at], along, *axes[at:]]


def arg_reduction(nest, _is_temporary):
    if nest.chance(0.5):
        sizes = [nest.size(9)] * nest.pick(0, 1) + [nest.exact_size(256, 300, 1000, 3001)]
    else:
        sizes = nest.space(1, 2, 2, 3)
    source, relation = nest.operand(sizes), nest.pick(">", ">", "<", ">=", "<=")
    with _lines(nest, sizes) as (axes, size, placed):
        values = nest.output([axis.size for axis in axes], nest.dtype)
        places = nest.output(values.sizes, nest.pick("int32", "int64"))
        best, where = (tensor.at([axis.index for axis in axes]) for tensor in (values, places))
        start = nest.pick(nest.read(source, placed(Axis("0", size))), nest.constant())
        if is_local := nest.chance(0.7):
            best, where = nest.scalar(start), nest.scalar(f"T.{places.dtype}(-1)", places.dtype)
        else:
            nest.put(f"{best} = {start}", f"{where} = T.{places.dtype}(-1)")
        with nest.loop(size) as along:
            value, index = (
                nest.read(source, placed(along)),
                f'T.Cast("{places.dtype}", {along.index})',
            )
            beats = f"{value} {relation} {best}"
            if nest.chance(0.35):
                tie = f"{where} {nest.pick('>', '>', '<', '<=')} {index}"
                beats = f"{value} {relation[0]} {best} or ({value} == {best} and {tie})"
            if nest.chance(0.5):
                with nest.block(f"if {beats}"):
                    nest.put(*nest.shuffled([f"{best} = {value}", f"{where} = {index}"]))
                    nest.put(*["break"] * (nest.chance(0.15) and not nest.untidy))
            else:
                nest.put(f"{(wins := nest.fresh('wins'))}: T.let = {beats}")
                nest.put(f"{where} = T.Select({wins}, {index}, {where})")
                nest.put(f"{best} = T.Select({wins}, {value}, {best})")
        if is_local:
            nest.store(values, axes, best)
            nest.put(f"{places.at([axis.index for axis in axes])} = {where}")
    nest.done(values, places)


def normalisation(nest, is_temporary):
    """Several sweeps over each line, of which the later use what the earlier found."""
    sizes = nest.space(1, 2, 2, 2, 3)
    source, out = nest.operand(sizes), nest.output(sizes, nest.dtype, is_temporary=is_temporary)
    with _lines(nest, sizes) as (_, size, placed):
        held, found = source, []
        for _ in range(nest.pick(1, 2, 2, 3)):
            how, is_kept = nest.pick("sum", "sum", "max"), nest.chance(0.4)
            totals = [nest.scalar(nest.constant()) for _ in range(nest.pick(1, 1, 2))]
            with nest.loop(size) as along:
                value = nest.read(held, placed(along))
                if found:
                    value = nest.function_of(f"({value} - {found[-1]})")
                if is_kept:
                    nest.store(out, placed(along), value)
                    value = nest.read(out, placed(along), astray=0)
                for total, term in zip(totals, (value, f"{value} * {value}"), strict=False):
                    nest.put(f"{total} = {combined(nest, total, term, how)}")
            held = out if is_kept else held
            found += [nest.small(total, nest.dtype) for total in totals]
        with nest.loop(size) as along:
            sign = nest.pick(*"*-/"[: 2 + nest.is_float])
            value = f"({nest.read(held, placed(along))} {sign} {found[-1]})"
            value = nest.epilogue(f"({value} + {found[0]})", placed(along))
            nest.store(out, placed(along), nest.with_feedback(value, out, placed(along)))
    nest.done(out)


def scan(nest, is_temporary):
    sizes = nest.space(1, 2, 2, 3)
    source, out = nest.operand(sizes), nest.output(sizes, nest.dtype, is_temporary=is_temporary)
    how = nest.pick("sum", "sum", "max", "decay")
    with _lines(nest, sizes) as (_, size, placed):
        if nest.chance(0.5):
            total, is_exclusive = nest.scalar(nest.constant()), nest.chance(0.3)
            with nest.loop(size, is_free=False) as along:
                along = (
                    Axis(f"({size.text} - 1 - {along.index})", size) if nest.chance(0.2) else along
                )
                update = f"{total} = {combined(nest, total, nest.read(source, placed(along)), how)}"
                nest.put(*[update] * (not is_exclusive))
                nest.store(out, placed(along), total)
                nest.put(*[update] * is_exclusive)
        else:
            nest.store(out, placed(Axis("0", size)), nest.read(source, placed(Axis("0", size))))
            with nest.loop(size, begin="1") as along:
                before = nest.read(out, placed(Axis(f"({along.index} - 1)", size)), astray=0)
                nest.store(
                    out,
                    placed(along),
                    combined(nest, before, nest.read(source, placed(along)), how),
                )
    nest.done(out)


def elementwise(nest, is_temporary):
    """Maps, broadcasts and transposes, at times in place."""
    if nest.chance(0.25):
        sizes = [nest.size(200), *(nest.exact_size(2, 3, 5, 7, 13) for _ in range(nest.pick(1, 2)))]
    else:
        sizes = nest.space(1, 2, 2, 2, 3, 4)
    source, order = nest.operand(sizes), list(range(len(sizes)))
    order = nest.shuffled(order) if nest.chance(0.4) else order
    in_place = order == sorted(order) and nest.chance(0.25)
    out = (
        source if in_place else nest.output([sizes[at] for at in order], is_temporary=is_temporary)
    )
    out.is_written = True
    with nest.loops(sizes) as axes:
        value, turned = nest.epilogue(nest.read(source, axes), axes), [axes[at] for at in order]
        if nest.chance(0.15):
            test = nest.pick(f"{value} > {nest.constant()}", f"{axes[0].index} <= {axes[-1].index}")
            with nest.block(f"if {test}"):
                nest.store(out, turned, nest.function_of(value))
            if not out.is_argument or nest.chance(0.5):
                with nest.block("else"):
                    nest.store(out, turned, nest.some_of(axes))
        else:
            nest.store(out, turned, nest.with_feedback(value, out, turned))
    nest.done(out)


def _neighbours(nest, source, axes, reach):
    total = nest.read(source, axes, astray=0)
    for _ in range(nest.pick(1, 2, 4, 4, 6)):
        near = [
            Axis(f"({a.index} + {nest.pick(0, 0, 1, -1, reach, -reach)})", a.size) for a in axes
        ]
        weight = f"{nest.constant()} * " * nest.chance(0.3)
        total = f"({total} {nest.pick('+', '+', '-')} {weight}{nest.read(source, near, astray=0)})"
    return f"{total} * {nest.constant(0.25)}" if nest.is_float else total


def stencil(nest, _is_temporary):
    """Jacobi sweeps between two tensors, and Gauss-Seidel sweeps within one."""
    sizes, reach = nest.space(1, 2, 2, 3), nest.pick(1, 1, 2)
    source = nest.operand(sizes)
    out = source if nest.chance(0.3) else nest.output(sizes, source.dtype)
    rounds = nest.pick(1, 1, 2, 3)
    out.is_written, source.is_written = True, source.is_written or rounds > 1
    with nest.block(f"for {nest.fresh('round')} in range({rounds})"):
        for read, written in [(source, out), (out, source)][: 1 + (rounds > 1)]:
            with contextlib.ExitStack() as loops:
                inner = (
                    nest.loop(size, begin=reach, end=f"{size.text} - {reach}") for size in sizes
                )
                axes = list(map(loops.enter_context, inner))
                nest.store(written, axes, _neighbours(nest, read, axes, reach))
    nest.done(out)


def window(nest, is_temporary):
    """A stencil over a whole grid, whose edges are clamped or periodic."""
    sizes = (
        nest.space(1, 2, 2) if nest.chance(0.5) else [nest.size(20), nest.exact_size(16, 64, 256)]
    )
    source, edge = nest.operand(sizes), nest.pick(*EDGES)
    out = nest.output(sizes, is_temporary=is_temporary)
    with nest.loops(sizes) as axes:
        total = nest.scalar(nest.constant(0))
        with contextlib.ExitStack() as loops:
            if nest.chance(0.5):
                taps = loops.enter_context(nest.loops([Size("3", 3)] * len(sizes), is_free=False))
                moves = [[f"{tap.index} - 1" for tap in taps]]
            else:
                moves = [[nest.pick(-2, -1, -1, 0, 1, 1) for _ in sizes] for _ in range(4)]
            for move in moves:
                near = [
                    Axis(kept_inside(nest, f"{axis.index} + {step}", axis.size, edge), axis.size)
                    for axis, step in zip(axes, move, strict=True)
                ]
                nest.put(f"{total} += {nest.read(source, near)}")
        nest.store(out, axes, nest.with_feedback(nest.epilogue(total, axes), out, axes))
    nest.done(out)


def elimination(nest, _is_temporary):
    """In-place updates over triangles: factorisations, substitutions and shortest paths."""
    size = nest.size(nest.work ** (1 / 3))
    matrix, kind = (
        nest.output([size, size], nest.dtype),
        nest.pick("factor", "paths", "solve", "mirror"),
    )

    def at(*axes):
        return nest.read(matrix, axes, astray=0)

    with nest.loop(size, begin=0) as k:
        after = {"begin": f"{k.index} + 1"}
        with nest.loop(
            size, **({"end": k.index} if kind == "solve" else {} if kind == "paths" else after)
        ) as i:
            if kind == "mirror":
                held = nest.scalar(at(k, i))
                nest.store(matrix, [k, i], at(i, k))
                nest.store(matrix, [i, k], held)
            else:
                if kind == "factor":
                    nest.store(matrix, [i, k], f"{at(i, k)} * {at(k, k)}")
                with nest.loop(size, **(after if kind == "factor" else {})) as j:
                    if kind == "solve":
                        nest.store(
                            matrix, [k, j], f"{at(k, j)} - {nest.element([k, i])} * {at(i, j)}"
                        )
                    elif kind == "paths":
                        nest.store(matrix, [i, j], f"T.min({at(i, j)}, {at(i, k)} + {at(k, j)})")
                    else:
                        nest.store(matrix, [i, j], f"{at(i, j)} - {at(i, k)} * {at(k, j)}")
    nest.done(matrix)


def iteration(nest, is_temporary):
    """For each element, a loop whose length depends on the data."""
    sizes = nest.space(1, 1, 2)
    source, out = nest.operand(sizes), nest.output(sizes, is_temporary=is_temporary)
    counts, limit = nest.output(sizes, "int32"), nest.pick(3, 10, 25)
    with nest.loops(sizes) as axes:
        state, steps = nest.scalar(nest.read(source, axes)), nest.scalar(0, "int32")
        goes_on = (
            f"T.abs({state}) < {nest.constant(2)}"
            if nest.is_float
            else f"{state} != {nest.constant(1)}"
        )
        test, stop = nest.pick(
            (f"{goes_on} and {steps} < {limit}", None), (goes_on, f"{steps} == {limit}")
        )
        with nest.block(f"while {test}"):
            nest.put(*[f"if {stop}:", "    break"] * bool(stop), f"{steps} += 1")
            if nest.is_float:
                nest.put(f"{state} = {state} * {state} + {nest.some_of(axes)}")
            else:
                with nest.block(f"if {state} % {nest.constant(2)} == {nest.constant(0)}"):
                    nest.put(
                        f"{state} = {state} // {nest.constant(2)}", *["continue"] * nest.chance(0.3)
                    )
                with nest.block("else"):
                    tripled = f"{nest.small(state, nest.dtype)} * {nest.constant(3)}"
                    nest.put(f"{state} = {tripled} + {nest.constant(1)}")
        nest.store(out, axes, state)
        nest.put(f"{counts.at([axis.index for axis in axes])} = {steps}")
    nest.done(out, counts)


def _picked(tensor, axes, size):
    return Axis(tensor.at([axis.index for axis in axes]), size)


def indirection(nest, is_temporary):
    """Gathers, scatters, histograms and sparse rows."""
    size, *rest = sizes = nest.space(1, 2)
    source, (count,) = nest.operand(sizes), nest.sizes(1, sizes)
    kind = nest.pick("gather", "scatter", "sparse")
    if kind == "scatter":
        picks, out = nest.positions([size], count), nest.output([count, *rest], nest.dtype)
        with nest.loops(sizes, is_free=False) as axes:
            place = [_picked(picks, axes[:1], count), *axes[1:]]
            before = f"{nest.read(out, place, astray=0)} + " * nest.chance(0.8)
            nest.store(out, place, before + nest.pick(nest.read(source, axes), nest.constant(1)))
    elif kind == "gather":
        picks, out = (
            nest.positions([count], size),
            nest.output([count, *rest], is_temporary=is_temporary),
        )
        with nest.loops(out.sizes) as axes:
            value = nest.read(source, [_picked(picks, axes[:1], size), *axes[1:]])
            nest.store(out, axes, nest.with_feedback(nest.epilogue(value, axes), out, axes))
    else:
        entries = nest.size(nest.work / count.value / (rest or [Size("", 1)])[0].value)
        ends, columns = nest.positions([count.plus(1)], entries), nest.positions([entries], size)
        out = nest.output([count, *rest], is_temporary=is_temporary)
        with nest.loops(out.sizes) as axes:
            total, row = nest.scalar(nest.constant(0)), axes[0].index
            with nest.loop(entries, begin=ends.at([row]), end=ends.at([f"{row} + 1"])) as entry:
                value = nest.read(source, [_picked(columns, [entry], size), *axes[1:]])
                nest.put(f"{total} += {nest.element([entry])} * {value}")
            nest.store(out, axes, total)
    nest.done(out)


_STAGES = [
    *[contraction] * 6,
    *[convolution, reduction, elementwise] * 3,
    *[arg_reduction, resampled, window] * 3,
    *[attention, components, copy, guarded_convolution, normalisation, padded, padded, triangle]
    * 2,
    *(dequantised, pairs, table),
    *(elimination, indirection, iteration, scan, stencil),
]


def nest_case(seed):
    nest = Nest(seed)
    for left in reversed(range(nest.pick(1, 1, 1, 2, 2, 3))):
        nest.pick(*_STAGES)(nest, left > 0 and nest.chance(0.8))
        nest.next_stage()
    return nest.source()
