"""Starting and ending a session, which each calling thread finds through a pthread key."""

from tirx_lowering.runtime.names import SANITIZER
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.rows import ROW_BYTES
from tirx_lowering.runtime.sanitizer import regions, shadow
from tirx_lowering.runtime.sanitizer.session import TICK, Session
from tirx_lowering.runtime.words import WORD_BYTES, Word


@routine()
def _key(code: Code) -> Word:
    key_plus_one = code.static("session_key", 1)
    with code.if_(key_plus_one.atomic_load().equals(0)):
        created = code.scratch(1)
        created[0] = 0
        code.return_if(code.call("pthread_key_create", created, 0).as_c_int(), -1)
        with code.if_(key_plus_one.compare_and_swap(0, created[0] + 1).equals(0)):
            code.call("pthread_key_delete", created[0])
    return key_plus_one.atomic_load() - 1


@routine(SANITIZER + "begin")
def begin(code: Code, sites: Word, granule_shift: Word) -> Word:
    """The session of a caller in the same module, or else a new one. Null if there is no room."""
    code.return_if((key := code.call(_key)) < 0)
    outer = code.call("pthread_getspecific", key)
    with code.if_(outer), code.if_(outer[Session.SITES].equals(sites)):
        outer[Session.USERS] += 1
        code.return_(outer)
    size = -(-Session.WORDS * WORD_BYTES // ROW_BYTES) * ROW_BYTES
    code.return_if((session := code.call("aligned_alloc", ROW_BYTES, size)).equals(0))
    code.call("memset", session, 0, size)
    session[Session.OUTER], session[Session.USERS] = outer, 1
    session[Session.SITES], session[Session.GRANULE_SHIFT] = sites, granule_shift
    session[Session.NOW] = TICK
    code.call(regions.settle, session)
    code.call("pthread_setspecific", key, session)
    return session


@routine(SANITIZER + "end")
def end(code: Code, session: Word) -> None:
    code.return_if(session.equals(0))
    session[Session.USERS] -= 1
    code.return_if(session[Session.USERS])
    with code.forever():
        code.break_if(session[Session.REGION].equals(0))
        code.call(regions.pop, session)
    code.call(shadow.give_back, session)
    code.call("pthread_setspecific", code.call(_key), session[Session.OUTER])
    for owned in (session[Session.HELD_REPORT], session[Session.WARP_CLOCKS], session):
        code.call("free", owned)
