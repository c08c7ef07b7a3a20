"""Running one case in every way that must leave the same bits."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import traceback
from dataclasses import dataclass
from unittest import mock

import tirx_mlir
from cases import Arguments
from processes import PATIENCE_SECONDS
from reference_evaluator import FAILED, TooLongError, evaluate
from reference_numbers import InaccurateError, UndefinedError
from reference_threads import run_threads
from tirx_lowering.codegen import targets
from tirx_lowering.optimiser.contractions import tile_contractions
from tirx_lowering.optimiser.parallelism import parallelize

REFERENCE_STEPS = 4000
THREADS = 3
_OLDER_CPU = "cpu:haswell"


@dataclass(frozen=True)
class Failure:
    """`way` and `symptom` say which failure this is, which shrinking must keep."""

    way: str
    symptom: str
    detail: str = ""

    def __str__(self):
        return f"{self.way}: {self.symptom}\n{self.detail}".strip()


@dataclass(frozen=True)
class Outcome:
    result: object
    arguments: Arguments


def _reparsed_and_eager(case):
    """The optimiser's thresholds are lowered too, so that small programs use threads and blocks."""
    text = case.module.operation.get_asm(enable_debug_info=True)
    with (
        mock.patch.dict(parallelize.__kwdefaults__, min_work=64),
        mock.patch.dict(tile_contractions.__kwdefaults__, pack_kib=2),
    ):
        return tirx_mlir.compile(tirx_mlir.parse(text), _other_target())


def _other_target():
    """Another vector width and register count, with the same roundings, if this CPU runs them."""
    is_able = targets.host().is_x86 and not targets.resolve(_OLDER_CPU).missing_here
    return _OLDER_CPU if is_able else "cpu"


WAYS = {
    "opt_level 0": lambda case: tirx_mlir.compile(case.module, opt_level=0),
    "opt_level 3": lambda case: tirx_mlir.compile(case.module, opt_level=3),
    "printed, parsed, another CPU": _reparsed_and_eager,
}


def reference_outcome(case, steps=REFERENCE_STEPS):
    """None if the program is too long for it. Raises `UndefinedError` for one with no meaning."""
    arguments = Arguments(case)
    if "threads" in case.call:
        run_threads(case.source, case.entry, *case.call["threads"], arguments.values)
        return Outcome(None, arguments)
    try:
        return Outcome(evaluate(case.program, arguments.values, case.entry, steps), arguments)
    except TooLongError:
        return None


def _outcome(case, library, flip):
    arguments = Arguments(case, flip)
    try:
        return Outcome(library[case.entry](*arguments.values), arguments)
    except RuntimeError as error:
        if "checked" not in str(error):
            raise
        return Outcome(FAILED, arguments)


def _compared(case, actual, wanted):
    if not actual.arguments.canaries_are_whole:
        return "a write out of bounds", ""
    if actual.result != wanted.result:
        return "another result", f"{actual.result}, not {wanted.result}"
    # Other threads go on for a while after one has failed.
    if actual.result == FAILED and "T.parallel" in case.source:
        return None
    difference = actual.arguments.difference(wanted.arguments)
    return difference and ("other bits", difference)


def in_child(job, threads):
    """The failure that `job` gives in a process of its own, which may crash or hang.

    `job` is passed a function with which to say what it is about to try.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def announce(way):
        signal.alarm(PATIENCE_SECONDS)
        sender.send(way)

    if (child := os.fork()) == 0:
        os.environ.update(TIRX_CACHE="0", TIRX_NUM_THREADS=str(threads))
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        try:
            sender.send(job(announce))
        except BaseException as error:
            last = traceback.extract_tb(error.__traceback__)[-1].name
            sender.send((f"{type(error).__name__} in {last}", traceback.format_exc(-4)))
        os._exit(0)
    sender.close()
    way = message = ""
    with contextlib.suppress(EOFError):
        while isinstance(message := receiver.recv(), str):
            way = message
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        return Failure(way, f"died of {signal.Signals(-status).name}" if status < 0 else "exited")
    return Failure(way, *message) if isinstance(message, tuple) else message


def first_failure(trials, ways=WAYS):
    """The first failure among cases, each with its outcome. The first way's stands in for None.

    Two processes serve all the cases, since making them costs as much as compiling a program.
    """

    def alone(announce):
        built = []
        for (case, wanted), way in itertools.product(trials, ways):
            announce(way)
            actual = _outcome(case, library := ways[way](case), flip=False)
            wanted = built[-1][-1] if built and built[-1][0] is case else wanted or actual
            if problem := _compared(case, actual, wanted):
                return problem
            built.append((case, way, library, wanted))
        signal.alarm(0)
        return in_child(lambda announce: together(announce, built), THREADS)

    def together(announce, built):
        for case, way, library, wanted in built:
            announce(f"{way}, {THREADS} threads")
            if problem := _compared(case, _outcome(case, library, flip=True), wanted):
                return problem
        return None

    _other_target()
    return in_child(alone, 1)


def check(case, ways=WAYS):
    """The case's first failure, or None. Raises `UndefinedError` if the case has no meaning."""
    try:
        return first_failure([(case, reference_outcome(case))], ways)
    except InaccurateError as error:
        return Failure("the reference", "an inaccurate function", str(error))


def check_all(cases, ways=WAYS):
    """For each case: None, its first failure, or the `UndefinedError` that it raised."""
    verdicts, trials = {}, []
    for case in cases:
        try:
            trials.append((case, reference_outcome(case)))
        except UndefinedError as error:
            verdicts[case] = error
        except InaccurateError:
            verdicts[case] = check(case, ways)
    if together := first_failure(trials, ways):
        alone = {case: first_failure([(case, wanted)], ways) for case, wanted in trials}
        # A failure that does not come again is still a failure.
        verdicts |= alone if any(alone.values()) else {trials[0][0]: together}
    return [verdicts.get(case) for case in cases]
