"""The stages of a random tensor program that move data, or put several nests in one loop."""

import contextlib
import math

from random_contractions import combined, reduce_into
from random_tensors import Axis, Size


def _whole(number):
    return Size(str(number), number)


def copy(nest, is_temporary):
    """Copies, transposes, reshapes, tilings and joins, with nothing computed."""
    sizes = nest.space(2, 2, 2, 3, 4)
    source, kind = (
        nest.operand(sizes),
        nest.pick("transpose", "transpose", "flatten", "tile", "join", "same"),
    )
    order, (*leading, last) = nest.shuffled(list(range(len(sizes)))), sizes
    order = sorted(order) if kind == "same" else order
    if kind in ("transpose", "same"):
        shape = [sizes[at] for at in order]
    elif kind == "flatten":
        shape = [
            *leading[:-1],
            Size(f"({leading[-1].text}) * ({last.text})", leading[-1].value * last.value),
        ]
    elif kind == "tile":
        width = nest.pick(2, 4, 8, 16)
        shape = [
            Size(f"({last.text} + {width - 1}) // {width}", -(-last.value // width)),
            *leading,
            _whole(width),
        ]
    else:
        shape = [*leading, Size(f"2 * ({last.text})", 2 * last.value)]
    out = nest.output(shape, source.dtype, is_temporary=is_temporary)
    with nest.loops(shape) as axes:
        at = [axis.index for axis in axes]
        if kind in ("transpose", "same"):
            value = source.at([at[order.index(axis)] for axis in range(len(sizes))])
        elif kind == "flatten":
            value = source.at([*at[:-1], f"{at[-1]} // ({last.text})", f"{at[-1]} % ({last.text})"])
        elif kind == "tile":
            column = f"{at[0]} * {width} + {at[-1]}"
            element = source.at([*at[1:-1], column])
            value = f"T.if_then_else({column} < {last.text}, {element}, T.{source.dtype}(0))"
        else:
            second = nest.input(sizes, source.dtype).at([*at[:-1], f"{at[-1]} - ({last.text})"])
            value = f"T.if_then_else({at[-1]} < {last.text}, {source.at(at)}, {second})"
        nest.put(f"{out.at(at)} = {value}")
    nest.done(out)


def components(nest, is_temporary):
    """Pixels, points or complex numbers, whose few parts lie side by side and are written out."""
    sizes, parts = nest.space(1, 1, 2), [_whole(nest.pick(1, 2, 3, 3, 4, 5)) for _ in "io"]
    source = nest.input([*sizes, parts[0]])
    out = nest.output([*sizes, parts[1]], is_temporary=is_temporary)
    with nest.loops(sizes) as axes:
        for made in range(parts[1].value):
            first, second = (
                nest.read(source, [*axes, Axis(str(nest.rng.randrange(parts[0].value)), parts[0])])
                for _ in "ab"
            )
            value = nest.epilogue(f"({first} {nest.pick(*'+-*')} {second})", axes)
            nest.store(out, [*axes, Axis(str(made), parts[1])], value)
    nest.done(out)


def _resampled_axis(nest, axis, size):
    """An axis of `size` as a function of another: scaled, divided, mirrored or shifted."""
    index, last = axis.index, f"{size.text} - 1"
    scaled = f'(T.Cast("float32", {index}) + 0.5) * T.float32({size.value / axis.size.value}) - 0.5'
    moved = nest.pick(
        f'T.Cast("int32", T.floor({scaled})) + {nest.pick(0, 1)}',
        f"{index} // {nest.pick(2, 3, 4)}",
        f"{index} * {size.value} // {axis.size.value}",
        f"T.abs({index} - {nest.pick(1, 3, 20)})",
        f"{index} - {nest.pick(1, 2, 9)}",
    )
    return Axis(f"T.max(T.min({moved}, {last}), 0)", size)


def resampled(nest, is_temporary):
    """Resizing and padding by reflection, with at times whole rows of padding."""
    sizes = [nest.size(24), nest.size(200)]
    shape = [nest.size(48), nest.size(min(2 * sizes[1].value + 20, 200), sizes[1].value // 2 + 1)]
    source, out = nest.operand(sizes), nest.output(shape, is_temporary=is_temporary)
    with nest.loops(shape) as axes:
        taps = (
            nest.read(
                source, [_resampled_axis(nest, *pair) for pair in zip(axes, sizes, strict=True)]
            )
            for _ in range(nest.pick(1, 1, 2, 4))
        )
        value = f"({' + '.join(taps)})"
        if nest.chance(0.3):
            value = f"T.if_then_else({axes[0].index} >= 2, {value}, {nest.constant()})"
        nest.store(out, axes, nest.with_feedback(nest.epilogue(value, axes), out, axes))
    nest.done(out)


def padded(nest, is_temporary):
    """A padded copy, and then a window that slides over it. At times the source changes between."""
    sizes, pad = nest.space(1, 2, 2, 3), nest.pick(1, 1, 2)
    source, count = nest.operand(sizes), nest.rng.randint(1, min(2, len(sizes)))
    slid = sorted(nest.rng.sample(range(len(sizes)), count))
    wide = [size.plus(2 * pad * (at in slid)) for at, size in enumerate(sizes)]
    copied = nest.output(wide, nest.dtype, is_temporary=True)
    with nest.loops(wide) as axes:
        inner = [
            Axis(f"({a.index} - {pad})" if at in slid else a.index, sizes[at])
            for at, a in enumerate(axes)
        ]
        inside = " and ".join(
            f"{pad} <= {axes[at].index} and {axes[at].index} < {sizes[at].text} + {pad}"
            for at in slid
        )
        nest.store(
            copied, axes, f"T.if_then_else({inside}, {nest.read(source, inner)}, {nest.constant()})"
        )
    if nest.chance(2 * nest.hazard):
        source.is_written = True
        with nest.loops(sizes) as axes:
            nest.store(source, axes, nest.constant())
    window = [_whole(nest.pick(2 * pad + 1, 2 * pad + 1, 2))] * count
    weights = nest.chance(0.6) and nest.input(window)

    def term(axes, taps):
        moved = dict(zip(slid, taps, strict=True))
        at = [
            Axis(f"({a.index} + {moved[n].index})" if n in moved else a.index, wide[n])
            for n, a in enumerate(axes)
        ]
        return nest.read(copied, at) + (f" * {nest.read(weights, taps)}" if weights else "")

    reduce_into(nest, sizes, window, term, is_temporary, "sum" if weights else "max")


def dequantised(nest, is_temporary):
    """A product with weights of a few bits each, packed into words and scaled in groups."""
    bits, group = nest.pick(4, 4, 8, 2), nest.pick(16, 32)
    each, (columns, groups) = 32 // bits, nest.sizes(2, [_whole(group * 4)])
    rows = nest.sizes(nest.pick(0, 1), [columns, groups, _whole(group)])
    depth, words = (Size(f"{groups.text} * {n}", groups.value * n) for n in (group, group // each))
    packed, scales = nest.input([columns, words], "uint32"), nest.input([columns, groups])
    source = nest.input([*rows, depth])

    def term(axes, along):
        column, k = axes[-1], along[0].index
        shift = f'T.Cast("uint32", {k} % {each} * {bits})'
        word = packed.at([column.index, f"{k} // {each}"])
        field = f"({word} >> {shift}) & T.uint32({(1 << bits) - 1})"
        weight = f'(T.Cast("{nest.dtype}", {field}) - {nest.constant(3)})'
        if nest.is_float:
            weight = (
                f"({weight} * {nest.read(scales, [column, Axis(f'({k} // {group})', groups)])})"
            )
        return f"{nest.read(source, [*axes[:-1], *along])} * {weight}"

    reduce_into(nest, [*rows, columns], [depth], term, is_temporary)


def attention(nest, is_temporary):
    """For each row: scores in a scratch tensor, their normalisation, and a second product."""
    *heads, rows, keys, depth = nest.sizes(nest.pick(3, 3, 4))
    keys = rows if rows.value < 2 * keys.value and nest.chance(0.5) else keys
    queries, (given, values) = (
        nest.operand([*heads, rows, depth]),
        (nest.input([*heads, keys, depth]) for _ in "kv"),
    )
    out = nest.output([*heads, rows, depth], is_temporary=is_temporary)
    is_shared = not nest.untidy and nest.chance(0.4)
    scores = is_shared and nest.output([keys], nest.dtype, is_temporary=True)
    with nest.loops([*heads, rows]) as (*head, row):
        scores = scores or nest.output([keys], nest.dtype, is_temporary=True)
        causal = {"end": f"{row.index} + 1"} if keys == rows and nest.chance(0.5) else {}
        peak, total = nest.scalar(nest.constant(0)), nest.scalar(nest.constant(1))
        with nest.loop(keys, **causal) as key:
            dot = nest.scalar(nest.constant(0))
            with nest.loop(depth) as d:
                query = nest.read(queries, [*head, row, d])
                nest.put(f"{dot} += {query} * {nest.read(given, [*head, key, d])}")
            nest.store(scores, [key], nest.epilogue(dot, [row, key]))
            nest.put(f"{peak} = T.max({peak}, {nest.read(scores, [key])})")
        with nest.loop(keys, **causal) as key:
            nest.store(scores, [key], nest.function_of(f"({nest.read(scores, [key])} - {peak})"))
            nest.put(f"{total} += {nest.read(scores, [key])}")
        with nest.loop(depth) as d:
            mixed = nest.scalar(nest.constant(0))
            with nest.loop(keys, **causal) as key:
                nest.put(
                    f"{mixed} += {nest.read(scores, [key])} * {nest.read(values, [*head, key, d])}"
                )
            value = f"{mixed} {'/' if nest.is_float else '+'} {total}"
            nest.store(out, [*head, row, d], nest.with_feedback(f"({value})", out, [*head, row, d]))
    nest.done(out)


def pairs(nest, is_temporary):
    """All pairs of points, with several sums that share their terms."""
    size, count = nest.size(math.sqrt(nest.work / 4)), nest.pick(2, 3)
    points = nest.input([size, _whole(count)])
    out = nest.output(points.sizes, is_temporary=is_temporary)
    parts = [Axis(str(at), points.sizes[1]) for at in range(count)]
    with nest.loop(size, is_free=True) as i:
        totals = [nest.scalar(nest.constant(0)) for _ in parts]
        with nest.loop(size) as j, contextlib.ExitStack() as guard:
            if nest.chance(0.3):
                guard.enter_context(nest.block(f"if {i.index} != {j.index}"))
            gaps = [nest.fresh("gap") for _ in parts]
            for gap, part in zip(gaps, parts, strict=True):
                there, here = (nest.read(points, [point, part]) for point in (j, i))
                nest.put(f"{gap}: T.let = {there} - {here}")
            pull = nest.function_of("(" + " + ".join(f"{gap} * {gap}" for gap in gaps) + ")")
            nest.put(f"{(strength := nest.fresh('pull'))}: T.let = {nest.small(pull, nest.dtype)}")
            for total, gap in zip(totals, gaps, strict=True):
                nest.put(f"{total} = {combined(nest, total, f'{gap} * {strength}', 'sum')}")
        for total, part in zip(totals, parts, strict=True):
            nest.store(out, [i, part], nest.with_feedback(total, out, [i, part]))
    nest.done(out)


def table(nest, _is_temporary):
    """Dynamic programming: each cell follows from some of those above it and to its left."""
    *batch, rows, columns = nest.space(2, 2, 3)
    out = nest.output([*batch, rows.plus(1), columns.plus(2)], nest.dtype)
    steps = nest.rng.sample([(1, 0), (0, 1), (1, 1), (1, -1)], nest.pick(1, 2, 3))
    with nest.loops([*batch, rows, columns], is_free=False) as axes:

        def cell(up, left):
            i, j = axes[-2].index, axes[-1].index
            return [
                *axes[:-2],
                Axis(f"({i} + {1 - up})", rows),
                Axis(f"({j} + {1 - left})", columns),
            ]

        best = nest.element(axes)
        for step in steps:
            best = f"T.min({best}, {nest.read(out, cell(*step), astray=0)} + {nest.some_of(axes)})"
        nest.store(out, cell(0, 0), best)
    nest.done(out)
