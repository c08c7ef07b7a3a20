"""Running a random kernel's script as Python, with one generator for each thread."""

import itertools
import re
import textwrap
import types

import numpy as np

from random_kernels import HELPERS

_REWRITES = {
    r"(?m)^@T.function.*|T.func_attr.*|T.device_entry.*": "",
    r'(: |-> )T\.(Tensor\(\(.*?\), "int32"\)|Ptr\("int32"\)|int32|float32|let)': "",
    r"T.gpu_storage_sync.*": "yield None",
    r"T.cuda.warp_sync.*": "yield T.ballot(0xFFFFFFFF, 0)",
    r"= (T.cuda.ballot_sync|T.gpu_warp_shuffle)": r"= yield \1",
    r"= T.cuda.syncthreads_or": "= yield from T.any_in_block",
    r"= Module.exchange": "= yield from exchange",
    r"Module\.": "",
    r"T.address_of\((\w+)\[(.*?)\]\)(?=$|, )": r"\1[(\2):]",
    r"(\w+)\.data": r"\1",
    r"(\w+) = T.alloc_tensor.*T.Tensor\(\((\d+).*": r'\1 = T.shared("\1", \2)',
    r'T.cuda.(block|thread)_idx\("(.)"\)': r'T.launch_thread("\1Idx.\2", 0)',
}


class ThreadReturn(Exception):
    pass


class Language:
    """What `T` means to one thread. A warp op gives its mask, its offer, and how to answer it."""

    min = staticmethod(min)
    unroll = vectorized = range
    uint32 = int8 = int64 = float16 = bfloat16 = float32 = float64 = int

    def __init__(self, position, memory, lane):
        self.position, self.memory, self.lane, self.polls = position, memory, lane, 0
        self.cuda = types.SimpleNamespace(ballot_sync=self.ballot, atomic_add=self.atomic_add)
        self.Tensor = lambda *_: None
        self.Cast = lambda _dtype, value: int(value)

    def launch_thread(self, tag, _extent):
        return self.position[tag]

    def shared(self, name, size):
        return self.memory.setdefault(name, np.zeros(size, np.int64))

    def alloc_local(self, shape, _dtype):
        return np.zeros(shape, np.int64)

    def decl_tensor(self, pointer, ty_args):
        return pointer

    def ramp(self, first, _step, lanes):
        return np.arange(first, first + lanes)

    def atomic_add(self, pointer, addend):
        pointer[0] += addend

    def gpu_thread_return(self):
        raise ThreadReturn

    def any_in_block(self, vote):
        self.polls += 1
        votes = self.memory.setdefault(self.polls, [])
        votes.append(vote)
        yield None
        return any(votes)

    def ballot(self, members, vote):
        return members, vote, lambda votes: sum(1 << lane for lane in votes if votes[lane])

    def read_lane(self, members, value, source, width):
        is_inside = source // width == self.lane // width
        return members, value, lambda values: values.get(source, 0) if is_inside else value

    def gpu_warp_shuffle(self, members, value, selector, width, _size):
        return self.read_lane(members, value, self.lane // width * width + selector, width)

    def gpu_warp_shuffle_up(self, members, value, selector, width, _size):
        return self.read_lane(members, value, self.lane - selector, width)

    def gpu_warp_shuffle_down(self, members, value, selector, width, _size):
        return self.read_lane(members, value, self.lane + selector, width)

    def gpu_warp_shuffle_xor(self, members, value, selector, width, _size):
        return self.read_lane(members, value, self.lane ^ selector, width)


def _run_warp_to_barrier(threads):
    """`threads` maps the live lanes to their generators, and loses those that end."""
    waiting = {}

    def resume(lane, answer=None):
        try:
            waiting[lane] = threads[lane].send(answer)
        except (StopIteration, ThreadReturn):
            del threads[lane]
            waiting.pop(lane, None)

    def ready_group():
        for members in {request[0] for request in waiting.values() if request}:
            group = {lane: waiting[lane] for lane in threads if members >> lane & 1}
            if all(request and request[0] == members for request in group.values()):
                return group
        assert not any(waiting.values()), "a warp op waits for a lane that never comes"
        return None

    for lane in list(threads):
        resume(lane)
    while group := ready_group():
        offers = {lane: request[1] for lane, request in group.items()}
        for lane, request in group.items():
            resume(lane, request[2](offers))


def _positions(level, extents):
    for indices in itertools.product(*map(range, reversed(extents))):
        yield {f"{level}.{axis}": index for axis, index in zip("zyx", indices, strict=True)}


def run_threads(source, name, grid, block, virtual_threads, arguments):
    """Run the kernel `name` of a script, whose functions may stand in a class, on the arguments."""
    if found := re.search(r"(?ms)^class Module:\n(.*?)^(?=\S|\Z)", source):
        source = textwrap.dedent(found[1])
    for pattern, replacement in _REWRITES.items():
        source = re.sub(pattern, replacement, source.replace("'", '"'), flags=re.M)
    code = compile(source, name, "exec")
    for place in _positions("blockIdx", grid):
        memory, warps = {}, {}
        for virtual in range(virtual_threads):
            for rank, thread in enumerate(_positions("threadIdx", block)):
                names = {"T": Language(place | thread | {"vthread": virtual}, memory, rank % 32)}
                exec(code, names)
                warp = warps.setdefault((virtual, rank // 32), {})
                warp[rank % 32] = names[name](*arguments)
        while any(warps.values()):
            for warp in warps.values():
                _run_warp_to_barrier(warp)


def expected_arguments(kernel):
    """A kernel's arguments as its call leaves them."""
    arguments, shape = kernel.arguments(), (kernel.grid, kernel.block, kernel.virtual)
    run_threads(HELPERS + kernel.script, kernel.name, *shape, arguments)
    return arguments
