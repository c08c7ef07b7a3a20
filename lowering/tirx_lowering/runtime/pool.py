"""The thread pool.

One job at a time owns the pool, and its caller works on it too. A job that finds the pool taken,
whether nested or from another thread, runs on its caller alone, so nothing ever waits for the pool.
"""

import enum

from tirx_lowering.runtime import events, names
from tirx_lowering.runtime.errors import FAILED, drop_error, fail, put_back_error, take_error
from tirx_lowering.runtime.events import notify, wait_while
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import WORD_BYTES, Word, choose, maximum, minimum

MAX_THREADS = 1024
_CHUNKS_PER_WORKER = 8
_WORKER_STACK_BYTES = 8 << 20
_NEVER = (1 << 63) - 1
_LINE = 16
"""Words kept apart so that they share no cache line."""


class _Pool(enum.IntEnum):
    THREADS = 0
    """Zero until the workers are started."""
    SLOTS = 1
    FORK_HOOKED = 2
    TAKEN = _LINE
    WORK_EVENT = 2 * _LINE
    PROGRESS_EVENT = WORK_EVENT + events.EVENT_WORDS
    WORDS = PROGRESS_EVENT + events.EVENT_WORDS


class _Slot(enum.IntEnum):
    """One for each worker; the caller is worker 0."""

    STATE = 0
    JOB = 1
    NEXT_ITERATION = 2
    WORDS = _LINE


class _State(enum.IntEnum):
    IDLE = 0
    ASSIGNED = 1
    RUNNING = 2


class _Job(enum.IntEnum):
    TASK = 0
    CLOSURE = 1
    WORKERS = 2
    ITERATIONS = 3
    """Zero for a team."""
    ERROR = 4
    FAILED_AT = 5
    ARRIVED = _LINE
    BARRIERS_PASSED = 2 * _LINE
    WORDS = 3 * _LINE


def _pool(code: Code) -> Word:
    return code.static("pool", _Pool.WORDS)


def _slot(code: Code, worker: Word) -> Word:
    return _pool(code)[_Pool.SLOTS].at(worker * _Slot.WORDS)


def _progress(code: Code) -> Word:
    return _pool(code).at(_Pool.PROGRESS_EVENT)


def _has_failed(job: Word) -> Word:
    return job.at(_Job.FAILED_AT).atomic_load().differs(_NEVER)


@routine()
def share_start(code: Code, job: Word, worker: Word) -> Word:
    count, workers = job[_Job.ITERATIONS], job[_Job.WORKERS]
    return worker * (count // workers) + minimum(count % workers, worker)


@routine()
def record_failure(code: Code, job: Word, position: Word) -> None:
    """Move this thread's error to the job. The lowest iteration's wins, as it would serially."""
    raised = code.variable(take_error(code))
    code.return_if(raised.equals(0))
    mutex = _progress(code).at(events.MUTEX)
    code.call("pthread_mutex_lock", mutex)
    with code.if_(position < job[_Job.FAILED_AT]):
        job.at(_Job.FAILED_AT).atomic("exch", position)
        raised.set(job.at(_Job.ERROR).atomic("exch", raised))
    code.call("pthread_mutex_unlock", mutex)
    code.call("TVMFFIObjectDecRef", raised)
    job.at(_Job.BARRIERS_PASSED).atomic("add", 1)
    code.call(notify, _progress(code))


@routine()
def work_on(code: Code, job: Word, worker: Word) -> None:
    task, closure, workers = job[_Job.TASK], job[_Job.CLOSURE], job[_Job.WORKERS]
    with code.if_(job[_Job.ITERATIONS].equals(0)):
        with code.if_(code.call(task, worker, job, closure)):
            code.call(record_failure, job, worker)
        code.return_()
    chunk = maximum(job[_Job.ITERATIONS] // (workers * _CHUNKS_PER_WORKER), 1)
    # A worker starts on its own share, which its cache may still hold, and then helps the others.
    with code.count(0, workers) as turn:
        owner = (worker + turn) % workers
        end = code.call(share_start, job, owner + 1)
        with code.forever():
            first = _slot(code, owner).at(_Slot.NEXT_ITERATION).atomic("add", chunk)
            code.break_if((first >= end) | (first > job.at(_Job.FAILED_AT).atomic_load()))
            with code.if_(code.call(task, first, minimum(first + chunk, end), closure)):
                code.call(record_failure, job, first)


@routine()
def serve(code: Code, worker: Word) -> None:
    slot = _slot(code, worker)
    state = slot.at(_Slot.STATE)
    with code.forever():
        code.call(wait_while, state, _State.IDLE, _pool(code).at(_Pool.WORK_EVENT))
        with code.if_(state.compare_and_swap(_State.ASSIGNED, _State.RUNNING)):
            code.call(work_on, slot[_Slot.JOB], worker)
            state.atomic("exch", _State.IDLE)
            code.call(notify, _progress(code))


@routine()
def forget_workers(code: Code) -> None:
    """In the child of a fork the workers are gone. The next job starts new ones."""
    pool = _pool(code)
    pool[_Pool.THREADS], pool[_Pool.TAKEN] = 0, 0


def _usable_cores(code: Code) -> Word:
    if "apple" in code.triple:
        online_processors = 58
        return code.call("sysconf", online_processors)
    mask_bytes = MAX_THREADS
    mask = code.scratch(mask_bytes // WORD_BYTES)
    unknown = code.call("sched_getaffinity", 0, mask_bytes, mask).as_c_int()
    return choose(unknown, 1, code.call("__sched_cpucount", mask_bytes, mask).as_c_int())


@routine()
def wanted_threads(code: Code) -> Word:
    setting = code.call("getenv", "TIRX_NUM_THREADS")
    with code.if_(setting), code.if_(setting.load_byte()):
        end = code.scratch(1)
        count = code.call("strtoll", setting, end, 10)
        with code.if_(end[0].load_byte() | (count < 0) | (count > MAX_THREADS)):
            pattern = f"TIRX_NUM_THREADS must be a whole number up to {MAX_THREADS}, not '%s'"
            fail(code, "ValueError", pattern, setting)
        code.return_if(count, count)
    return minimum(_usable_cores(code), MAX_THREADS)


@routine()
def start_workers(code: Code) -> None:
    pool, wanted = _pool(code), code.call(wanted_threads)
    code.return_if(wanted < 0, FAILED)
    with code.if_(pool.at(_Pool.FORK_HOOKED).compare_and_swap(0, 1)):
        if "apple" in code.triple:
            code.call("pthread_atfork", 0, 0, code.address_of(forget_workers))
        else:
            # glibc keeps pthread_atfork itself in a static library, which a JIT cannot reach.
            code.call("__register_atfork", 0, 0, code.address_of(forget_workers), 0)
    for event in (_Pool.WORK_EVENT, _Pool.PROGRESS_EVENT):
        events.initialise(code, pool.at(event))
    slot_bytes = _Slot.WORDS * WORD_BYTES
    memory = code.call("calloc", wanted + 1, slot_bytes)
    pool[_Pool.SLOTS] = (memory + slot_bytes - 1) & -slot_bytes
    attributes, thread, started = code.scratch(16), code.scratch(1), code.variable(1)
    code.call("pthread_attr_init", attributes)
    code.call("pthread_attr_setstacksize", attributes, _WORKER_STACK_BYTES)
    with code.count(1, choose(memory, wanted, 1)) as worker:
        start = code.address_of(serve)
        code.break_if(code.call("pthread_create", thread, attributes, start, worker).as_c_int())
        code.call("pthread_detach", thread[0])
        started.set(worker + 1)
    code.call("pthread_attr_destroy", attributes)
    pool.at(_Pool.THREADS).atomic("exch", started)


@routine()
def take_pool(code: Code, too_many: Word) -> Word:
    """The number of threads, now reserved; or FAILED; or 1 if the pool is taken or `too_many`."""
    pool = _pool(code)
    threads, taken = pool.at(_Pool.THREADS), pool.at(_Pool.TAKEN)
    code.return_if(threads.atomic_load().equals(1) | taken.atomic_load(), 1)
    code.return_if(taken.compare_and_swap(0, 1).equals(0), 1)
    count = code.variable(threads.atomic_load())
    with code.if_(count.equals(0)):
        failed = code.call(start_workers)
        count.set(choose(failed, FAILED, threads.atomic_load()))
    with code.if_((count <= 1) | (count >= too_many)):
        taken.atomic("exch", 0)
        code.return_(minimum(count, 1))
    return count


@routine()
def run_job(code: Code, task: Word, closure: Word, workers: Word, iterations: Word) -> int:
    pool, job = _pool(code), code.scratch(_Job.WORDS)
    job[_Job.TASK], job[_Job.CLOSURE] = task, closure
    job[_Job.WORKERS], job[_Job.ITERATIONS] = workers, iterations
    job[_Job.ERROR], job[_Job.FAILED_AT] = 0, _NEVER
    job[_Job.ARRIVED], job[_Job.BARRIERS_PASSED] = 0, 0
    with code.count(0, workers) as worker:
        slot = _slot(code, worker)
        slot[_Slot.JOB], slot[_Slot.NEXT_ITERATION] = job, code.call(share_start, job, worker)
    with code.count(1, workers) as worker:
        _slot(code, worker).at(_Slot.STATE).atomic("exch", _State.ASSIGNED)
    code.call(notify, pool.at(_Pool.WORK_EVENT))
    code.call(work_on, job, 0)
    with code.count(1, workers) as worker:
        state = _slot(code, worker).at(_Slot.STATE)
        with code.if_(iterations):
            # A loop's iterations are all taken by now, so a worker still waking is not needed.
            state.compare_and_swap(_State.ASSIGNED, _State.IDLE)
        code.call(wait_while, state, _State.ASSIGNED, _progress(code))
        code.call(wait_while, state, _State.RUNNING, _progress(code))
    pool.at(_Pool.TAKEN).atomic("exch", 0)
    code.return_if(job[_Job.ERROR].equals(0))
    put_back_error(code, job[_Job.ERROR])
    return FAILED


@routine(names.RUN_LOOP)
def run_loop(code: Code, task: Word, closure: Word, iterations: Word, nested: Word) -> Word:
    code.return_if(iterations.equals(0))
    with code.if_(iterations > 1):
        # With half the threads or more left idle, the loops inside make better use of the pool.
        too_many = choose(nested, minimum(iterations, MAX_THREADS) * 2, _NEVER)
        threads = code.call(take_pool, too_many)
        code.return_if(threads < 0, FAILED)
        with code.if_(threads > 1):
            code.return_(
                code.call(run_job, task, closure, minimum(threads, iterations), iterations)
            )
    return code.call(task, 0, iterations, closure)


@routine(names.RUN_TEAM)
def run_team(code: Code, task: Word, closure: Word) -> Word:
    threads = code.call(take_pool, _NEVER)
    code.return_if(threads < 0, FAILED)
    with code.if_(threads > 1):
        code.return_(code.call(run_job, task, closure, threads, 0))
    alone = code.scratch(_Job.WORDS)
    alone[_Job.WORKERS] = 1
    return code.call(task, 0, alone, closure)


@routine(names.TEAM_SIZE)
def team_size(code: Code, job: Word) -> Word:
    return job[_Job.WORKERS]


@routine(names.TEAM_BARRIER)
def team_barrier(code: Code, job: Word) -> int:
    """Nonzero if a worker has failed, and so will never arrive."""
    code.return_if(job[_Job.WORKERS].equals(1))
    passed, arrived = job.at(_Job.BARRIERS_PASSED), job.at(_Job.ARRIVED)
    before = passed.atomic_load()
    with code.if_(_has_failed(job).equals(0)):
        with code.if_(arrived.atomic("add", 1).equals(job[_Job.WORKERS] - 1)):
            arrived.atomic("exch", 0)
            passed.atomic("add", 1)
            code.call(notify, _progress(code))
        code.call(wait_while, passed, before, _progress(code))
    code.return_if(_has_failed(job).equals(0))
    # This worker has no error of its own, so one that others left in its thread must not be taken.
    drop_error(code)
    return FAILED
