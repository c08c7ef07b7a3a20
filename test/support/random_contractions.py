"""The stages of a random tensor program that reduce over some of their loops."""

import contextlib

from random_tensors import Axis, Size

EDGES = ("clamp", "wrap")


def kept_inside(nest, index, size, edge):
    """An index that is a little outside an axis, brought back to its end or round to the other."""
    if edge == "clamp":
        return f"T.max(T.min({index}, {size.text} - 1), 0)"
    return f"(({index}{nest.pick('', f' + {size.text}')}) % ({size.text}))"


def combined(nest, total, term, how):
    if how in ("max", "min"):
        return f"T.{how}({total}, {term})"
    if how == "decay":
        return (
            f"{total} * {nest.constant(0.5)} + {term}" if nest.is_float else f"{total} ^ ({term})"
        )
    return nest.pick(*[f"{total} + {term}"] * 4, f"{term} + {total}", f"{total} - ({term})")


@contextlib.contextmanager
def _reduction_loops(nest, sizes, outer):
    """At times the last is triangular, or skips some of its iterations."""
    with nest.loops(sizes[:-1], is_free=False) as leading, contextlib.ExitStack() as inner:
        bounds, size = {}, sizes[-1]
        if outer and nest.chance(0.1):
            diagonal = f"T.min({nest.pick(*outer).index} + {nest.pick(0, 1)}, {size.text})"
            bounds = {nest.pick("begin", "end"): diagonal}
        last = inner.enter_context(nest.loop(size, **bounds))
        if nest.chance(nest.untidy / 2):
            tests = [f"{last.index} % 3 != 1", f"{nest.element([last])} > {nest.constant(0)}"]
            tests += [f"{last.index} <= {axis.index}" for axis in outer]
            inner.enter_context(nest.block(f"if {nest.pick(*tests)}"))
        yield [*leading, last]


def reduce_into(nest, sizes, reduced, term_of, is_temporary, how="sum"):
    """Write a reduction in one of its usual forms. `term_of` takes both kinds of axes."""
    form = nest.pick("scalar", "scalar", "in place", "cleared first", "guarded", "onto", "rows")
    form = "scalar" if not sizes or (form == "onto" and is_temporary) else form
    out = nest.output(
        sizes, None if form in ("scalar", "rows") else nest.dtype, is_temporary=is_temporary
    )
    first = nest.constant(0 if how == "sum" else None)

    def add(total, axes, along):
        term = nest.with_feedback(term_of(axes, along), out, axes)
        nest.put(f"{total} = {combined(nest, total, term, how)}")

    def place(axes):
        return out.at([axis.index for axis in axes])

    if form in ("scalar", "in place"):
        with nest.loops(sizes) as axes:
            start = nest.some_of(axes) if nest.chance(0.2) else first
            total = nest.scalar(start) if form == "scalar" else place(axes)
            nest.put(*[f"{total} = {start}"] * (form == "in place"))
            with _reduction_loops(nest, reduced, axes) as along:
                add(total, axes, along)
            if (result := nest.epilogue(total, axes)) != place(axes):
                nest.store(out, axes, result)
    elif form == "rows":
        with nest.loops(sizes[:-1]) as leading:
            row = nest.output(sizes[-1:], nest.dtype, is_temporary=True)
            with nest.loop(sizes[-1]) as last:
                nest.store(row, [last], first)
            with _reduction_loops(nest, reduced, leading) as along, nest.loop(sizes[-1]) as last:
                add(row.at([last.index]), [*leading, last], along)
            with nest.loop(sizes[-1]) as last:
                nest.store(
                    out, [*leading, last], nest.epilogue(row.at([last.index]), [*leading, last])
                )
    else:
        if form == "cleared first" or (form == "onto" and nest.dtype in ("int32", "int64")):
            with nest.loops(sizes) as axes:
                nest.store(out, axes, first)
        with nest.loops([*sizes, *reduced], is_free=False) as every:
            axes, along = every[: len(sizes)], every[len(sizes) :]
            if form == "guarded":
                at = (
                    nest.pick(0, 0, 0, 1)
                    if nest.hazard and not is_temporary and nest.is_float
                    else 0
                )
                with nest.block("if " + " and ".join(f"{k.index} == {at}" for k in along)):
                    nest.put(f"{place(axes)} = {first}")
            add(place(axes), axes, along)
    nest.done(out)


def _product(nest, left, right):
    return nest.pick(*[f"{left} * {right}"] * 8, f"T.max({left}, {right})", f"({left} - {right})")


def contraction(nest, is_temporary):
    """Matrix products of every orientation, with batches, and matrix-vector products."""
    if nest.last is not None and nest.last.sizes and nest.chance(0.8):
        *rows, depth = nest.last.sizes
        reduced, columns = [depth], nest.sizes(nest.pick(1, 1, 1, 0), nest.last.sizes)
    else:
        count, inner = nest.pick(2, 2, 2, 2, 3, 3, 1), nest.pick(1, 1, 1, 1, 2)
        sizes = nest.sizes(count + inner)
        sizes = (
            [sizes[0]] * len(sizes)
            if sizes[0].value ** len(sizes) <= nest.work and nest.chance(0.2)
            else sizes
        )
        reduced, split = sizes[:inner], len(sizes) - (count > 1 or nest.chance(0.5))
        rows, columns = sizes[inner:split], sizes[split:]
    batches = len(rows) > 1 and nest.chance(0.6)
    left = nest.operand([*rows, *reduced])
    right = nest.operand([*rows[:batches], *reduced, *columns])
    is_scaled = nest.is_float and nest.chance(0.1)

    def term(axes, along):
        a = nest.read(left, [*axes[: len(rows)], *along])
        b = nest.read(right, [*axes[:batches], *along, *axes[len(rows) :]])
        if is_scaled:
            b = f"({b} * {nest.some_of(axes)})"
        return _product(nest, nest.function_of(a) if nest.chance(0.05) else a, b)

    reduce_into(nest, [*rows, *columns], reduced, term, is_temporary)


def convolution(nest, is_temporary):
    """Dense, depthwise and pooling windows, with strides, dilation and guarded padding."""
    rank, kind = nest.pick(1, 2, 2), nest.pick("dense", "dense", "depthwise", "pool")
    width, stride, dilation = (
        nest.pick(1, 2, 3, 3, 3, 5),
        nest.pick(1, 1, 1, 2),
        nest.pick(1, 1, 1, 2),
    )
    window, reach = [Size(str(width), width)] * rank, (width - 1) * dilation
    pad = nest.pick(0, reach // 2, reach // 2, 1)
    channels, *spatial = nest.sizes(1 + rank + (kind == "dense"), window)
    depth = [spatial.pop()] if kind == "dense" else []
    extra = max(reach + 1 - stride - 2 * pad, 0)
    image = [
        Size(f"{s.text} * {stride}" if stride > 1 else s.text, s.value * stride).plus(extra)
        for s in spatial
    ]
    is_last = nest.chance(0.5)

    def arranged(channel, others):
        return [*others, channel] if is_last else [channel, *others]

    source = nest.operand(arranged((depth or [channels])[0], image))
    weights = None if kind == "pool" else nest.input([channels, *depth, *window])
    guard = nest.pick("value", "value", "product", "clamp", "wrap")

    def term(axes, along):
        channel, places = (axes[-1], axes[:-1]) if is_last else (axes[0], axes[1:])
        at, inside = [], []
        for place, tap, size in zip(places, along[len(depth) :], image, strict=True):
            index = f"{place.index} * {stride} + {tap.index} * {dilation} - {pad}"
            inside += [f"{index} >= 0", f"{index} < {size.text}"] * (pad > 0)
            index = (
                kept_inside(nest, index, size, guard) if pad and guard in EDGES else f"({index})"
            )
            at.append(Axis(index, size))
        value = nest.read(source, arranged(along[0] if depth else channel, at))
        test = " and ".join(inside) if guard not in EDGES else ""
        if test and guard == "value":
            value = f"T.if_then_else({test}, {value}, {nest.constant(0 if weights else 1)})"
        if weights:
            value = f"{value} * {nest.read(weights, [channel, *along])}"
        if test and guard == "product":
            name = nest.scalar(nest.constant(0 if weights else 1))
            with nest.block(f"if {test}"):
                nest.put(f"{name} = {value}")
            return name
        return value

    how = nest.pick("max", "sum") if kind == "pool" else "sum"
    reduce_into(nest, arranged(channels, spatial), [*depth, *window], term, is_temporary, how)


def triangle(nest, _is_temporary):
    """The lower or upper half of a product, as in a Gram matrix or in causal attention."""
    size = nest.size(max(nest.work ** (1 / 3), 40), least=12)
    (depth,), shift = nest.sizes(1, [size, size]), nest.pick(0, 1, 1)
    left = nest.operand([size, depth])
    right, out = nest.pick(left, nest.input([size, depth])), nest.output([size, size])
    with nest.loop(size) as i:
        with nest.loop(size, **{nest.pick("begin", "end"): f"{i.index} + {shift}"}) as j:
            total = nest.scalar(nest.constant(0))
            with nest.loop(depth) as k:
                term = f"{nest.read(left, [i, k])} * {nest.read(right, [j, k])}"
                nest.put(f"{total} += {nest.with_feedback(term, out, [i, j])}")
            nest.store(out, [i, j], nest.epilogue(total, [i, j]))
            if nest.chance(0.25):
                nest.store(out, [j, i], total)
    nest.done(out)


def guarded_convolution(nest, is_temporary):
    """A window whose padding is an `if` around the update."""
    rows, columns = nest.space(2) if nest.chance(0.5) else (nest.size(20), nest.size(200, least=24))
    width = Size(str(taps := nest.pick(2, 3, 3, 5)), taps)
    source, weights, pad = (
        nest.operand([rows, columns]),
        nest.input([width, width]),
        nest.pick(1, 1, 2),
    )
    out = nest.output([rows, columns], is_temporary=is_temporary)
    with nest.loops([rows, columns]) as axes:
        total = nest.scalar(nest.constant(0))
        with nest.loops([width, width], is_free=False) as taps, contextlib.ExitStack() as guards:
            at = [
                Axis(f"({a.index} + {t.index} - {pad})", a.size)
                for a, t in zip(axes, taps, strict=True)
            ]
            tests = [f"0 <= {axis.index} and {axis.index} < {axis.size.text}" for axis in at]
            for test in nest.pick(tests, [" and ".join(tests)]):
                guards.enter_context(nest.block(f"if {test}"))
            nest.put(f"{total} += {nest.read(source, at)} * {nest.read(weights, taps)}")
        nest.store(out, axes, nest.with_feedback(nest.epilogue(total, axes), out, axes))
    nest.done(out)


def reduction(nest, is_temporary):
    sizes = nest.space(1, 2, 2, 2, 3)
    source, order = nest.operand(sizes), nest.shuffled(list(range(len(sizes))))
    count = nest.pick(1, 1, 1, len(sizes), min(2, len(sizes)))
    gone, kept = sorted(order[:count]), sorted(order[count:])

    def term(axes, along):
        by_position = dict(zip([*kept, *gone], [*axes, *along], strict=True))
        value = nest.read(source, [by_position[at] for at in range(len(sizes))])
        return nest.pick(value, value, f"{value} * {value}", nest.function_of(value))

    how = nest.pick("sum", "sum", "sum", "max", "min", "decay")
    reduce_into(
        nest, [sizes[at] for at in kept], [sizes[at] for at in gone], term, is_temporary, how
    )
