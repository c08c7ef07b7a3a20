"""Whether two strided tensors share a byte, even where their address ranges interleave.

Counting one tensor's indices up from its lowest byte and the other's down from its highest, they
share a byte if some choice of indices makes the sum of index times stride equal the gap between
those two bytes. The search tries the largest strides first.
"""

from tirx_lowering.runtime.argument_table import Found, Record
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import Word, choose, maximum, minimum
from tirx_lowering.signature import MAX_RANK

MAX_STEPS = 1 << 26
"""After this many tries the tensors count as overlapping."""

_STRIDE, _BOUND, _TERM_WORDS = 0, 1, 2


@routine()
def add_term(code: Code, terms: Word, stride: Word, bound: Word) -> None:
    """Add to a list that ends with a zero stride, keeping it sorted and its strides distinct."""
    code.return_if(stride.equals(0) | bound.equals(0))
    term, held_stride, held_bound = (
        code.variable(terms),
        code.variable(stride),
        code.variable(bound),
    )
    with code.forever():
        old_stride, old_bound = term[_STRIDE], term[_BOUND]
        with code.if_(old_stride.equals(held_stride)):
            term[_BOUND] = old_bound + held_bound
            code.return_()
        with code.if_(old_stride < held_stride):
            term[_STRIDE], term[_BOUND] = held_stride, held_bound
            held_stride.set(old_stride)
            held_bound.set(old_bound)
        term.set(term.at(_TERM_WORDS))
        with code.if_(held_stride.equals(0)):
            term[_STRIDE], term[_BOUND] = 0, 0
            code.return_()


@routine()
def can_reach(code: Code, term: Word, target: Word, reach: Word, steps: Word) -> int:
    """Whether the terms from `term` on, which sum to at most `reach`, can sum to `target`."""
    stride, bound = term[_STRIDE], term[_BOUND]
    code.return_if(stride.equals(0), target.equals(0))
    rest = reach - stride * bound
    first = (maximum(target - rest, 0) + stride - 1) // stride
    with code.count(first, minimum(target // stride, bound) + 1) as index:
        steps[0] = steps[0] + 1
        code.return_if(steps[0] > MAX_STEPS, 1)
        remaining = target - index * stride
        code.return_if(code.call(can_reach, term.at(_TERM_WORDS), remaining, rest, steps), 1)
    return 0


@routine()
def tensors_overlap(code: Code, record: Word, found: Word, other: Word, other_found: Word) -> Word:
    terms, steps = code.scratch(_TERM_WORDS * (2 * MAX_RANK + 2)), code.scratch(1)
    terms[_STRIDE], terms[_BOUND], steps[0] = 0, 0, 0
    reach = code.variable(0)
    with code.count(0, 2) as side:
        described, actual = choose(side, other, record), choose(side, other_found, found)
        rank, element_bytes = described[Record.RANK], described[Record.ELEMENT_BYTES]
        code.call(add_term, terms, 1, element_bytes - 1)
        with code.count(0, rank) as axis:
            stride = actual[rank + axis + Found.SHAPE] * element_bytes
            code.call(add_term, terms, maximum(stride, -stride), actual[axis + Found.SHAPE] - 1)
        reach.set(reach + actual[Found.HIGH_ADDRESS] - actual[Found.LOW_ADDRESS] - 1)
    gap = other_found[Found.HIGH_ADDRESS] - 1 - found[Found.LOW_ADDRESS]
    return code.call(can_reach, terms, gap, reach, steps)
