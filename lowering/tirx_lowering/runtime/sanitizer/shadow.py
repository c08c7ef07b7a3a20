"""Shadow memory, found by address, and the list of the tensors that are alive.

Each granule has the stamp of its last write, and those of two reads or atomics that nothing orders.
Two are enough: a writer that races with any of them differs from at least one of those kept.
"""

import enum
from typing import NamedTuple

from tirx_lowering.runtime.names import SANITIZER
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.rows import ROW_BYTES
from tirx_lowering.runtime.sanitizer.session import BUCKETS, Problem, Session
from tirx_lowering.runtime.words import WORD_BYTES, Word, choose, maximum, minimum

_CHUNK_SHIFT = 12
GRANULES = 1 << _CHUNK_SHIFT
_MOST_SPARE_CHUNKS = 1024
"""Kept for the next call, since fresh pages cost more than the checks do."""


class Chunk(enum.IntEnum):
    NEXT = 0
    NEXT_IN_BUCKET = 1
    KEY = 2
    HAS_SHARERS = 3
    WRITERS = 8
    SHARERS = WRITERS + GRANULES
    LATEST_SHARERS = SHARERS + GRANULES
    WORDS = LATEST_SHARERS + GRANULES


class Tensor(enum.IntEnum):
    NEXT = 0
    SESSION = 1
    NAME = 2
    LOW = 3
    HIGH = 4
    STARTS_UNWRITTEN = 5
    REGION = 6
    """The region that it was allocated in."""
    WORDS = 7


class Cells(NamedTuple):
    """The addresses of a granule's stamps."""

    writer: Word
    first_sharer: Word
    latest_sharer: Word

    @staticmethod
    def of(chunk: Word, granule: Word) -> "Cells":
        start = chunk.at(granule & GRANULES - 1)
        return Cells(*map(start.at, (Chunk.WRITERS, Chunk.SHARERS, Chunk.LATEST_SHARERS)))


def _bucket(session: Word, key: Word) -> Word:
    return session.at((key & BUCKETS - 1) + Session.TABLE)


@routine()
def _existing_chunk(code: Code, session: Word, key: Word) -> Word:
    chunk = code.variable(_bucket(session, key)[0])
    with code.forever():
        code.break_if(chunk.equals(0))
        code.break_if(chunk[Chunk.KEY].equals(key))
        chunk.set(chunk[Chunk.NEXT_IN_BUCKET])
    return chunk.now()


@routine()
def _new_chunk(code: Code, session: Word, key: Word) -> Word:
    with code.if_(session[Session.CHUNKS].equals(0)):
        session[Session.SPARE_CHUNKS] = code.static("spare_chunks", 1).atomic("exch", 0)
    chunk = code.variable(session[Session.SPARE_CHUNKS])
    with code.if_(chunk):
        session[Session.SPARE_CHUNKS] = chunk[Chunk.NEXT]
    with code.if_(chunk.equals(0)):
        chunk.set(code.call("aligned_alloc", ROW_BYTES, Chunk.WORDS * WORD_BYTES))
        code.return_if(chunk.equals(0))
    code.call("memset", chunk, 0, Chunk.SHARERS * WORD_BYTES)
    chunk[Chunk.NEXT], session[Session.CHUNKS] = session[Session.CHUNKS], chunk
    chunk[Chunk.NEXT_IN_BUCKET], _bucket(session, key)[0] = _bucket(session, key)[0], chunk
    chunk[Chunk.KEY] = key
    return chunk.now()


@routine()
def _prepared_chunk(code: Code, session: Word, key: Word, needs_sharers: Word) -> Word:
    chunk = code.variable(code.call(_existing_chunk, session, key))
    with code.if_(chunk.equals(0)):
        chunk.set(code.call(_new_chunk, session, key))
        code.return_if(chunk.equals(0))
    with code.if_(needs_sharers.differs(0) & chunk[Chunk.HAS_SHARERS].equals(0)):
        code.call("memset", chunk.at(Chunk.SHARERS), 0, 2 * GRANULES * WORD_BYTES)
        chunk[Chunk.HAS_SHARERS] = 1
    return chunk.now()


def ready_chunk(code: Code, session: Word, granule: Word, needs_sharers: bool) -> Word:
    """A granule's chunk if it is there to use at once, and else null."""
    key = granule >> _CHUNK_SHIFT
    chunk = code.variable(_bucket(session, key)[0])
    with code.if_(chunk):
        is_ready = chunk[Chunk.KEY].equals(key) & (chunk[Chunk.HAS_SHARERS] >= needs_sharers)
        chunk.set(choose(is_ready, chunk, 0))
    return chunk.now()


def chunk_for(code: Code, session: Word, granule: Word, needs_sharers: bool) -> Word:
    """Returns from the calling routine if there is no room."""
    chunk = code.variable(ready_chunk(code, session, granule, needs_sharers))
    with code.if_(chunk.equals(0)):
        chunk.set(code.call(_prepared_chunk, session, granule >> _CHUNK_SHIFT, needs_sharers))
        code.return_if(chunk.equals(0), Problem.EXHAUSTED)
    return chunk.now()


@routine()
def _keep_some(code: Code, first: Word, kept: Word) -> None:
    """Move a list's chunks to that of `kept[0]` while its length, `kept[1]`, allows."""
    rest = code.variable(first)
    with code.forever():
        code.break_if((chunk := rest.now()).equals(0))
        rest.set(chunk[Chunk.NEXT])
        with code.if_(kept[1] >= _MOST_SPARE_CHUNKS):
            code.call("free", chunk)
        with code.if_(kept[1] < _MOST_SPARE_CHUNKS):
            chunk[Chunk.NEXT], kept[0] = kept[0], chunk
            kept[1] += 1


@routine()
def give_back(code: Code, session: Word) -> None:
    code.return_if(session[Session.CHUNKS].equals(0))
    kept = code.scratch(2)
    kept[0] = kept[1] = 0
    code.call(_keep_some, session[Session.CHUNKS], kept)
    code.call(_keep_some, session[Session.SPARE_CHUNKS], kept)
    displaced = code.static("spare_chunks", 1).atomic("exch", kept[0])
    kept[1] = _MOST_SPARE_CHUNKS
    code.call(_keep_some, displaced, kept)


@routine()
def _clear(code: Code, session: Word, low: Word, high: Word) -> None:
    shift = session[Session.GRANULE_SHIFT]
    first, end = low >> shift, high >> shift
    with code.count(first >> _CHUNK_SHIFT, ((end - 1) >> _CHUNK_SHIFT) + 1) as key:
        with code.if_(chunk := code.call(_existing_chunk, session, key)):
            start = maximum(first, key << _CHUNK_SHIFT)
            size = (minimum(end, (key + 1) << _CHUNK_SHIFT) - start) * WORD_BYTES
            writer, *sharers = Cells.of(chunk, start)
            code.call("memset", writer, 0, size)
            with code.if_(chunk[Chunk.HAS_SHARERS]):
                for cell in sharers:
                    code.call("memset", cell, 0, size)


@routine(SANITIZER + "track")
def track(code: Code, session: Word, name: Word, low: Word, high: Word) -> Word:
    """Note that a tensor's bytes are alive until `forget`. Null if there is no room."""
    tensor = code.call("calloc", Tensor.WORDS, WORD_BYTES)
    code.return_if(tensor.equals(0))
    tensor[Tensor.NEXT], session[Session.TENSORS] = session[Session.TENSORS], tensor
    tensor[Tensor.SESSION], tensor[Tensor.NAME] = session, name
    tensor[Tensor.LOW], tensor[Tensor.HIGH] = low, high
    return tensor


@routine(SANITIZER + "renew")
def renew(code: Code, tensor: Word, sees_all_writes: Word) -> None:
    """Make a tracked tensor a new one. It holds zeros, so that a faulty run is repeatable."""
    session, low, high = tensor[Tensor.SESSION], tensor[Tensor.LOW], tensor[Tensor.HIGH]
    # The check of a `memref.alloc` that failed comes only afterwards.
    code.return_if(low.equals(0))
    tensor[Tensor.STARTS_UNWRITTEN] = sees_all_writes
    tensor[Tensor.REGION] = session[Session.REGION]
    code.call("memset", low, 0, high - low)
    code.call(_clear, session, low, high)


@routine(SANITIZER + "forget")
def forget(code: Code, tensor: Word) -> None:
    code.return_if(tensor.equals(0))
    link = code.variable(tensor[Tensor.SESSION].at(Session.TENSORS))
    with code.forever():
        code.break_if(link[0].equals(tensor))
        link.set(link[0].at(Tensor.NEXT))
    link[0] = tensor[Tensor.NEXT]
    code.call("free", tensor)


@routine()
def tensor_at(code: Code, session: Word, origin: Word, low: Word, high: Word) -> Word:
    """A tensor that holds the byte `origin`; of overlapping ones, one that holds the range too."""
    found, tensor = code.variable(0), code.variable(session[Session.TENSORS])
    with code.forever():
        code.return_if(tensor.equals(0), found)
        with code.if_(holds(tensor, origin, origin + 1)):
            code.return_if(holds(tensor, low, high), tensor)
            found.set(tensor)
        tensor.set(tensor[Tensor.NEXT])
    return found.now()


def holds(tensor: Word, low: Word, high: Word) -> Word:
    return (tensor[Tensor.LOW] <= low) & (high <= tensor[Tensor.HIGH])
