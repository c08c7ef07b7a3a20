"""Heap memory for tensors.

A few large blocks are kept for the next call, since fresh pages cost more than most kernels do.
"""

from tirx_lowering.runtime import names
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import Word

ALIGNMENT = 64
SMALLEST_KEPT_BYTES = 64 << 10
MOST_KEPT_BYTES = 256 << 20
_KEPT_BLOCKS = 32


def _kept(code: Code) -> tuple[Word, Word]:
    """The slots of the kept blocks, and their total size. Each block starts with its own size."""
    slots = code.static("kept_blocks", _KEPT_BLOCKS + 1)
    return slots, slots.at(_KEPT_BLOCKS)


@routine(names.ALLOCATE)
def allocate(code: Code, size: Word) -> Word:
    code.return_if((size < 0) | (size > 1 << 60))
    slots, total = _kept(code)
    with code.if_(size >= SMALLEST_KEPT_BYTES), code.count(0, _KEPT_BLOCKS) as slot:
        with code.if_(slots.at(slot).atomic_load()):
            block = slots.at(slot).atomic("exch", 0)
            with code.if_(block):
                total.atomic("add", -block[0])
                code.return_if(block[0] >= size, block + ALIGNMENT)
                # Dropping what is too small makes the kept blocks grow to fit the program.
                code.call("free", block)
    place = code.scratch(1)
    code.return_if(code.call("posix_memalign", place, ALIGNMENT, size + ALIGNMENT).as_c_int())
    place[0][0] = size
    return place[0] + ALIGNMENT


@routine(names.RELEASE)
def release(code: Code, memory: Word) -> None:
    code.return_if(memory.equals(0))
    block = memory - ALIGNMENT
    size = block[0]
    slots, total = _kept(code)
    with code.if_(size >= SMALLEST_KEPT_BYTES):
        with code.if_(total.atomic("add", size) + size <= MOST_KEPT_BYTES):
            with code.count(0, _KEPT_BLOCKS) as slot:
                code.return_if(slots.at(slot).compare_and_swap(0, block))
        total.atomic("add", -size)
    code.call("free", block)
