"""Waiting for a word to change: briefly awake, as loops often follow closely, then asleep."""

from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import Word

AWAKE_NANOSECONDS = 100_000
_POLLS_BETWEEN_YIELDS = 64

# In words, with room for the pthread types of every supported system.
MUTEX, _CONDITION, _SLEEPERS, EVENT_WORDS = 0, 16, 32, 48


def initialise(code: Code, event: Word) -> None:
    code.call("pthread_mutex_init", event.at(MUTEX), 0)
    code.call("pthread_cond_init", event.at(_CONDITION), 0)
    event[_SLEEPERS] = 0


@routine()
def nanoseconds(code: Code) -> Word:
    time, monotonic = code.scratch(2), 6 if "apple" in code.triple else 1
    code.call("clock_gettime", monotonic, time)
    return time[0] * 1_000_000_000 + time[1]


@routine()
def wait_while(code: Code, address: Word, value: Word, event: Word) -> None:
    code.return_if(address.atomic_load().differs(value))
    with code.forever():
        deadline = code.call(nanoseconds) + AWAKE_NANOSECONDS
        with code.forever():
            with code.count(0, _POLLS_BETWEEN_YIELDS):
                code.return_if(address.atomic_load().differs(value))
                code.pause()
            code.break_if(code.call(nanoseconds) > deadline)
            # With more threads than cores, the one awaited may need this core.
            code.call("sched_yield")
        code.call("pthread_mutex_lock", event.at(MUTEX))
        event.at(_SLEEPERS).atomic("add", 1)
        with code.if_(address.atomic_load().equals(value)):
            code.call("pthread_cond_wait", event.at(_CONDITION), event.at(MUTEX))
        event.at(_SLEEPERS).atomic("add", -1)
        code.call("pthread_mutex_unlock", event.at(MUTEX))


@routine()
def notify(code: Code, event: Word) -> None:
    """Wake the sleepers, after an atomic change to a word that they may be waiting on."""
    with code.if_(event.at(_SLEEPERS).atomic_load()):
        code.call("pthread_mutex_lock", event.at(MUTEX))
        code.call("pthread_mutex_unlock", event.at(MUTEX))
        code.call("pthread_cond_broadcast", event.at(_CONDITION))
