"""Run many random programs through the differential tester, and shrink those that fail."""

import argparse
import collections
import gc
import itertools
import os
import re
import sys
import time
from pathlib import Path

import tirx_mlir
from cases import Arguments, Case
from differential import WAYS, Failure, check, check_all, in_child
from random_expressions import expression_case
from random_kernels import kernel_case
from random_programs import control_case
from random_reductions import reduction_case
from random_stages import nest_case
from shrinking import shrunk

IMPORTS = "from tvm_tirx.script import ir as I\nfrom tvm_tirx.script import tirx as T\n"
GENERATORS = {
    "nests": nest_case,
    "expressions": expression_case,
    "control": control_case,
    "reductions": reduction_case,
    "kernels": kernel_case,
}
_BATCH = 16
_WARM_UP = """
@T.function
def main(A: T.Tensor((64,), "float32")):
    W = T.alloc_tensor(ty_args=[T.Tensor((1 << 20,), "float32")])
    for i in T.parallel(64):
        W[i] = T.exp(A[i])
        A[i] = W[i]
program, call = main, {}
"""


def _is_well_defined(case):
    """The reference gives up on long programs and sees no races, so the sanitizer has a say."""

    def sanitized(announce):
        announce("sanitized")
        library = tirx_mlir.compile(case.program, opt_level=0, sanitize=True)
        library[case.entry](*Arguments(case).values)

    complaint = in_child(sanitized, 1)
    return complaint is None or "checked" in complaint.detail


def _fails_alike(failure, source):
    ways = {way: WAYS[way] for way in WAYS if way == next(iter(WAYS)) or way in failure.way}
    try:
        case = Case(source)
        again = check(case, ways)
    except Exception:
        return False
    is_alike = again is not None and (again.way, again.symptom) == (failure.way, failure.symptom)
    return is_alike and ("Error in" in failure.symptom or _is_well_defined(case))


def shrink(source, failure, note_progress=lambda _source: None):
    def still_fails(candidate):
        if is_alike := _fails_alike(failure, candidate):
            note_progress(candidate)
        return is_alike

    return shrunk(source, still_fails)


def _save(path, source, failure):
    path.parent.mkdir(parents=True, exist_ok=True)
    heading = "".join(f"# {line}\n" for line in str(failure).splitlines())
    script = re.sub(r"(?m)^(?:#|from ).*\n", "", source).lstrip()
    path.write_text(f"{heading}{IMPORTS}\n{script}")


def _report(path, source, failure, flags):
    _save(path, source, failure)
    print(f"{path}: {failure}", flush=True)
    if flags.shrink:
        source = shrink(source, failure, lambda smaller: _save(path, smaller, failure))
        _save(path, source, check(Case(source)) or failure)


def _programs(flags):
    """The origin, name and source of each program to run."""
    for path in (Path(name) for name in flags.what if name not in GENERATORS):
        yield "saved", path.stem, path.read_text()
    generators = [name for name in flags.what if name in GENERATORS]
    for seed, name in itertools.product(range(flags.first, flags.first + flags.count), generators):
        yield name, f"{name}_{seed}", GENERATORS[name](seed)


def _warm_up():
    """What this process imports and compiles now, no child needs to."""
    case = Case(_WARM_UP)
    for build in WAYS.values():
        build(case)[case.entry](*Arguments(case).values)
    gc.freeze()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="+", help=f"saved cases, or any of {', '.join(GENERATORS)}")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="programs from each generator")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--failures", type=Path, default=Path("failures"), help="where they go")
    parser.add_argument("--no-shrink", dest="shrink", action="store_false")
    flags = parser.parse_args()
    os.environ.update(TIRX_CACHE="0", TIRX_NUM_THREADS="1")
    _warm_up()
    tally, deadline = collections.defaultdict(collections.Counter), time.monotonic() + flags.seconds
    programs = _programs(flags)
    while time.monotonic() < deadline and (batch := list(itertools.islice(programs, _BATCH))):
        verdicts = check_all([Case(source) for _, _, source in batch])
        for (origin, name, source), verdict in zip(batch, verdicts, strict=True):
            if is_failure := isinstance(verdict, Failure):
                _report(flags.failures / f"{name}.py", source, verdict, flags)
            tally[origin]["failed" if is_failure else "undefined" if verdict else "passed"] += 1
    for name, counts in tally.items():
        print(f"{name}: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}")
    return any(counts["failed"] for counts in tally.values())


if __name__ == "__main__":
    sys.exit(main())
