"""Compile a kernel from a file and run it, on .npy files or else on random data with a timing.

tirx-run matmul.py n=512                  time it on random data, with the size n set
tirx-run matmul.py a.npy b.npy -o out     save each written tensor as out/NAME.npy
tirx-run norm.mlir X=x.npy eps=1e-5       print each written tensor
tirx-run scan.py --sanitize               look for races and other faults, on random data
"""

import argparse
import signal
import sys
from pathlib import Path

import tirx_mlir
from tirx_mlir.trial import arrays, timing
from tirx_mlir.trial.arguments import make_arguments, outputs
from tirx_tools import command, habits

_NAME = "tirx-run"


def _parser() -> command.Parser:
    parser = command.Parser(_NAME, __doc__)
    parser.add_argument("input", help="FILE.py[:NAME], .json or MLIR; - for MLIR on stdin")
    parser.add_argument(
        "arguments",
        nargs="*",
        default=[],
        metavar="[NAME=]VALUE",
        help="a .npy file, a shape such as 4x8, a scalar, or a symbolic size",
    )
    parser.add_argument("-o", dest="output", type=Path, help="a folder for the written tensors")
    parser.add_argument("--function", default="main", help="the entry to call (default: main)")
    parser.add_switch("--time", "time it, even on files")
    parser.add_argument("--seed", type=int, default=0, help="for the random data (default: 0)")
    parser.add_switch("--sanitize", "stop at the first access out of bounds, race or the like")
    parser.add_compiler_flags()
    habits.add_pass_flags(parser)
    return parser


def _run(flags: argparse.Namespace, source: object) -> None:
    with habits.pass_control(flags), command.prints_on_stderr():
        library = tirx_mlir.compile(source, flags.target, sanitize=flags.sanitize)
    if flags.function not in library:
        choices = ", ".join(library)
        raise ValueError(f"no function '{flags.function}'; give --function one of {choices}")
    function, signature = library[flags.function], library.signatures[flags.function]
    arguments = make_arguments(signature, flags.arguments, flags.seed)
    if flags.output:
        flags.output.mkdir(parents=True, exist_ok=True)
    if (result := function(*arguments.values)) is not None:
        print(f"result = {result}")
    for name, array in outputs(signature, arguments.values).items():
        if flags.output:
            command.write_output(flags.output / f"{name}.npy", arrays.as_npy(array))
        elif not arguments.is_random:
            print(f"{name} = {array}")
    if flags.sanitize:
        print(f"{_NAME}: the sanitizer found no fault", file=sys.stderr)
    if flags.time or (arguments.is_random and not flags.output and not flags.sanitize):
        taken = timing.measure(lambda: function(*arguments.values))
        best, median = map(timing.duration_text, (taken.best, taken.median))
        print(signature, *(f"{name}={size}" for name, size in arguments.sizes.items()))
        print(f"best {best}, median {median}, of {taken.calls} calls")


def main() -> None:
    parser = _parser()
    flags = parser.parse_intermixed_args(parser.spelled_out(sys.argv[1:]))
    with command.reporting_errors(_NAME):
        habits.prepare_context(flags)
        with command.prints_on_stderr():
            module = command.load_module(flags.input)
        # Nothing checks a kernel's indices or divisors, so unsuitable data can kill its process.
        if death := command.run_in_child(_NAME, lambda: _run(flags, module)):
            cause = "its arguments may have led it out of bounds or to a division by zero"
            raise RuntimeError(
                f"the kernel died ({signal.strsignal(death)}); {cause}; try --sanitize"
            )
