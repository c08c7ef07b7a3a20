"""Run passes and pipelines on MLIR text or bytecode, in the order of their flags."""

import argparse
import signal
import sys
import tempfile
import textwrap
from pathlib import Path

from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError, format_diagnostic
from tirx_lowering.instruments import Timing
from tirx_lowering.pass_context import is_pass_name
from tirx_lowering.pass_manager import Pipeline, parse_pipeline
from tirx_lowering.pipeline_text import anchor_of
from tirx_lowering.registry import REGISTERED, PipelineError, known_names, suggestion
from tirx_mlir.parsing import parse
from tirx_mlir.reproducers import LocalReproducers, read_reproducer, reproducer
from tirx_mlir.transforming import verify_roundtrip
from tirx_tools import command, habits

_NAME = "tirx-opt"
_SWITCHES = {
    "--emit-bytecode": "write bytecode instead of text",
    "--verify-roundtrip": "check that the input reads back the same from text and from bytecode",
    "--dump-pass-pipeline": "print the passes that will run",
    "--list-passes": "list our passes and pipelines, and those of plugins",
    "--run-reproducer": "run the pipeline that the input file holds",
    "--mlir-pass-pipeline-local-reproducer": "make the reproducer for the failing pass alone",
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
    parser = command.Parser(_NAME, __doc__, add_help=False)
    # Ours, so that it comes after the plugins have registered their passes.
    parser.add_argument("-h", "--help", action="store_true", help="show this message")
    parser.add_argument("input", nargs="?", default="-", help="default: standard input")
    parser.add_argument("-p", "--pass-pipeline", help="a whole pipeline: 'builtin.module(cse,...)'")
    parser.add_level_flag()
    for flag, meaning in _SWITCHES.items():
        parser.add_switch(flag, meaning)
    parser.add_switch("--verify-each", "verify after each pass (the default)", default=True)
    parser.add_argument(
        "--mlir-pass-pipeline-crash-reproducer",
        metavar="FILE",
        help="if a pass fails or crashes, write the input and the pipeline there",
    )
    parser.add_argument("--mlir-generate-reproducer", metavar="FILE", help="write them in any case")
    habits.add_file_flags(parser)
    habits.add_pass_flags(parser)
    return parser


def _pipeline_element(parser: command.Parser, flag: str) -> str:
    name, _, options = flag.lstrip("-").partition("=")
    if not is_pass_name(name):
        nearest = suggestion(name, [*known_names(), *parser.long_flags()]).replace(" '", " '--")
        parser.exit(1, f"{_NAME}: Unknown command line argument '{flag}'{nearest}\n")
    return f"{name}{{{options}}}" if options else name


def _anchored(pipeline: str, verify_each: bool) -> Pipeline:
    if (whole := anchor_of(pipeline)) is None:
        raise PipelineError(
            "expected pass pipeline to be wrapped with the anchor operation type, "
            "e.g. 'builtin.module(...)'"
        )
    anchor = "builtin.module" if whole.name == "any" else whole.name
    return parse_pipeline(pipeline, verify_each=verify_each, anchor=anchor)


def _run_passes(
    flags: argparse.Namespace, pipeline: Pipeline, module: ir.OpView, draft: Path | None
) -> None:
    """`draft` holds a reproducer for as long as passes run, so that one is there after a crash."""
    if flags.dump_pass_pipeline:
        print(f"Pass Manager with {len(pipeline.root.steps)} passes:\n{pipeline}", file=sys.stderr)
    if flags.mlir_generate_reproducer:
        content = reproducer(module, str(pipeline), pipeline.verify_each)
        command.write_output(flags.mlir_generate_reproducer, content)
    if draft is None:
        return pipeline(module)
    draft.write_bytes(reproducer(module, str(pipeline), pipeline.verify_each))
    try:
        pipeline(module)
    except Exception as error:
        notice = _publish(flags, draft, module.location)
        raise CompileError(f"{command.describe(error, _NAME)}\n{notice}") from error
    finally:
        draft.unlink()


def _publish(flags: argparse.Namespace, draft: Path, location: ir.Location | None) -> str:
    command.write_output(path := flags.mlir_pass_pipeline_crash_reproducer, draft.read_bytes())
    error = "Failures have been detected while processing an MLIR pass pipeline"
    note = f"Pipeline failed while executing: reproducer generated at `{path}`"
    parts = (("error", error), ("note", note))
    return "\n".join(format_diagnostic(location, *part) for part in parts)


def _optimise(flags: argparse.Namespace, source: bytes | None, draft: Path | None = None) -> None:
    is_local = draft is not None and flags.mlir_pass_pipeline_local_reproducer
    local = [LocalReproducers(draft.write_bytes, flags.verify_each)] if draft and is_local else []
    output = habits.output_format(flags, bytecode=flags.emit_bytecode)

    def process(chunk: bytes, name: str, pipeline: Pipeline, timing: Timing) -> bytes:
        if flags.run_reproducer:
            chunk, held, verify_each = read_reproducer(chunk)
            pipeline = _anchored(held, verify_each) if held else pipeline
        with timing.row("Parser"):
            module = parse(chunk, name)
        if flags.verify_roundtrip:
            verify_roundtrip(module)
        _run_passes(flags, pipeline, module.operation.opview, draft)
        with timing.row("Output"):
            return output.write(module) + b"\n" * (
                not output.bytecode and not flags.use_local_scope
            )

    with habits.pass_control(flags, *local) as timing:
        pipeline = _anchored(flags.pass_pipeline, flags.verify_each)
        if source is None:
            source = command.read_input(flags.input)[0]
        name = command.input_name(flags.input)
        habits.convert(flags, source, name, lambda chunk: process(chunk, name, pipeline, timing))


def _optimise_in_child(flags: argparse.Namespace) -> None:
    source = command.read_input(flags.input)[0]
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "reproducer.mlir")
        if death := command.run_in_child(_NAME, lambda: _optimise(flags, source, draft)):
            notice = f"\n{_publish(flags, draft, None)}" if draft.exists() else ""
            raise RuntimeError(f"crashed ({signal.strsignal(death)}){notice}")


def main() -> None:
    parser = _parser()
    own: list[str] = []
    passes: list[str] = []
    for argument in parser.spelled_out(sys.argv[1:]):
        is_pass = argument.startswith("-") and argument.strip("-") and not parser.knows(argument)
        (passes if is_pass else own).append(argument)
    flags = parser.parse_args(own)
    with command.reporting_errors(_NAME):
        habits.prepare_context(flags)
        if flags.help or flags.list_passes:
            return print(parser.format_help() * flags.help + "\n" * flags.help + _pass_list())
        elements = [_pipeline_element(parser, flag) for flag in passes]
        if flags.pass_pipeline is None:
            flags.pass_pipeline = f"builtin.module({','.join(elements)})"
        elif passes:
            parser.error("'--pass-pipeline' option can't be used with individual pass options")
        if flags.mlir_pass_pipeline_crash_reproducer:
            _optimise_in_child(flags)
        else:
            _optimise(flags, None)
