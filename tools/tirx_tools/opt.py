"""Run passes and pipelines on MLIR text or bytecode, in the order of their flags."""

import sys
import textwrap

from tirx_dialect.context import shared_context
from tirx_lowering.pass_manager import parse_pipeline
from tirx_lowering.registry import REGISTERED
from tirx_mlir.transforming import Format, transform
from tirx_tools import command

_SWITCHES = {
    "--split-input-file": "treat each part between '// -----' lines as its own input",
    "--verify-diagnostics": "check errors and notes against expected-error comments",
    "--allow-unregistered-dialect": "accept ops of unknown dialects",
    "--mlir-print-debuginfo": "print source locations",
    "--mlir-print-op-generic": "print every op in the generic form",
    "--emit-bytecode": "write bytecode instead of text",
}


def _pass_list() -> str:
    lines = []
    for title, pipelines in (("pipelines:", True), ("passes:", False)):
        lines.append(title)
        for name, entry in sorted(REGISTERED.items()):
            if entry.is_pipeline == pipelines:
                options = " ".join(f"{k}={v}".lower() for k, v in entry.defaults.items())
                lines.append(f'  --{name}[="{options}"]' if options else f"  --{name}")
                lines.append(textwrap.indent(entry.description.partition("\n\n")[0], " " * 6))
        lines.append("")
    return "\n".join([*lines, "Every upstream MLIR pass is a flag too, such as --canonicalize."])


def _parser() -> command.Parser:
    parser = command.Parser("tirx-opt", __doc__)
    parser.epilog = _pass_list()
    parser.add_argument("input", nargs="?", default="-", help="default: standard input")
    parser.add_argument("-o", dest="output", default="-", help="default: standard output")
    parser.add_argument("--pass-pipeline", help="a whole pipeline: 'builtin.module(cse,...)'")
    for flag, meaning in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    return parser


def _as_pipeline_element(flag: str) -> str:
    name, _, options = flag.lstrip("-").partition("=")
    return f"{name}{{{options}}}" if options else name


def main() -> None:
    parser = _parser()
    own, passes = [], []
    for argument in parser.with_two_dashes(sys.argv[1:]):
        if argument.startswith("-") and argument.strip("-") and not parser.knows(argument):
            passes.append(_as_pipeline_element(argument))
        else:
            own.append(argument)
    flags = parser.parse_args(own)
    if passes and flags.pass_pipeline is not None:
        parser.error("--pass-pipeline cannot be combined with the flags of single passes")
    with command.reporting_errors(parser.prog):
        shared_context().allow_unregistered_dialects = flags.allow_unregistered_dialect
        pipeline = parse_pipeline(flags.pass_pipeline or ",".join(passes))
        result, errors = transform(
            *command.read_input(flags.input),
            pipeline,
            Format(flags.mlir_print_debuginfo, flags.mlir_print_op_generic, flags.emit_bytecode),
            split=flags.split_input_file,
            verify_diagnostics=flags.verify_diagnostics,
        )
        if not errors or flags.output == command.STANDARD_STREAM:
            command.write_output(flags.output, result)
        if errors:
            sys.exit("\n".join(errors))
