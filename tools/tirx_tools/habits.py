"""The flags of `mlir-opt` that all three tools take: plugins, pass control and diagnostics."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from tirx_dialect.context import shared_context
from tirx_lowering.instruments import PrintIR, Statistics, Timing
from tirx_lowering.pass_context import Instrument, PassContext, check_pass_name
from tirx_mlir.diagnostics import Diagnostic
from tirx_mlir.passes import load_plugin
from tirx_mlir.transforming import SPLIT_MARKER, Format, transform
from tirx_tools import command

_SWITCHES = {
    "--allow-unregistered-dialect": "accept ops of unknown dialects",
    "--mlir-print-ir-before-all": "print the IR before each pass",
    "--mlir-print-ir-after-all": "print the IR after each pass",
    "--mlir-print-ir-after-change": "print after a pass only if it changed the IR",
    "--mlir-print-ir-after-failure": "print after a pass only if it failed",
    "--mlir-print-ir-module-scope": "print the whole module around a nested pass",
    "--mlir-print-debuginfo": "print source locations",
    "--mlir-print-op-generic": "print every op in the generic form",
    "--mlir-timing": "print the time that each pass took",
    "--mlir-pass-statistics": "print the number of ops before and after each pass",
    "--mlir-disable-threading": "has no effect: passes always run on one thread",
}
_PASS_LISTS = {
    "--require-pass": "have the named pipelines run these passes at any level",
    "--disable-pass": "never run these passes",
    "--mlir-print-ir-before": "print the IR before these passes",
    "--mlir-print-ir-after": "print the IR after these passes",
}
# Each flag's keyword of `Operation.print`, and its meaning.
_PRINTER_SWITCHES = {
    "--mlir-print-local-scope": ("use_local_scope", "print attributes and locations in place"),
    "--mlir-pretty-debuginfo": ("pretty_debug_info", "print locations for reading, not parsing"),
    "--mlir-print-skip-regions": ("skip_regions", "leave out the regions"),
    "--mlir-use-nameloc-as-prefix": ("use_name_loc_as_prefix", "name values after their locations"),
}
_HIDDEN_SEVERITIES = {"errors": ("warning", "remark"), "warnings": ("remark",), "remarks": ()}


def add_pass_flags(parser: command.Parser) -> None:
    parser.add_argument(
        "--load-plugin",
        action="append",
        default=[],
        metavar="FILE.py",
        help="run this file first, for the passes, patterns and ops that it registers",
    )
    for flag, meaning in _PASS_LISTS.items():
        parser.add_argument(
            flag,
            action="extend",
            type=lambda names: names.split(","),
            default=[],
            metavar="PASS,...",
            help=meaning,
        )
    for flag, meaning in _SWITCHES.items():
        parser.add_switch(flag, meaning)
    parser.add_argument(
        "--mlir-print-ir-tree-dir",
        type=Path,
        metavar="FOLDER",
        help="write the IR that is printed around passes to files there",
    )
    parser.add_argument("--mlir-timing-display", choices=("tree", "list"), default="tree")
    parser.add_argument(
        "--mlir-elide-elementsattrs-if-larger",
        type=int,
        metavar="N",
        help="leave out constants of more than N elements",
    )


def add_file_flags(parser: command.Parser) -> None:
    """For the tools that turn one file into another."""
    parser.add_argument("-o", dest="output", default="-", help="default: standard output")
    parser.add_optional_value(
        "--split-input-file",
        SPLIT_MARKER,
        metavar="MARKER",
        help=f"treat each part between '{SPLIT_MARKER}' lines as its own input",
    )
    parser.add_argument("--output-split-marker", default=SPLIT_MARKER, metavar="MARKER")
    parser.add_optional_value(
        "--verify-diagnostics",
        "all",
        choices=("all", "only-expected"),
        help="check diagnostics against comments such as expected-error",
    )
    parser.add_argument(
        "--mlir-diagnostic-verbosity-level", choices=_HIDDEN_SEVERITIES, default="remarks"
    )
    parser.add_switch("--mlir-disable-diagnostic-notes", "leave out notes")
    for flag, (keyword, meaning) in _PRINTER_SWITCHES.items():
        parser.add_switch(flag, meaning, dest=keyword)


def prepare_context(flags: argparse.Namespace) -> None:
    shared_context().allow_unregistered_dialects = flags.allow_unregistered_dialect
    with command.prints_on_stderr():
        for plugin in flags.load_plugin:
            load_plugin(plugin)


def output_format(flags: argparse.Namespace, *, bytecode: bool = False) -> Format:
    further = {keyword: getattr(flags, keyword) for keyword, _ in _PRINTER_SWITCHES.values()}
    further["large_elements_limit"] = flags.mlir_elide_elementsattrs_if_larger
    return Format(flags.mlir_print_debuginfo, flags.mlir_print_op_generic, bytecode, further)


def _ir_printing(flags: argparse.Namespace) -> Iterator[PrintIR]:
    for name in flags.mlir_print_ir_before + flags.mlir_print_ir_after:
        check_pass_name(name)
    before = flags.mlir_print_ir_before_all or flags.mlir_print_ir_before
    after = flags.mlir_print_ir_after_all or flags.mlir_print_ir_after
    if before or after or flags.mlir_print_ir_after_failure:
        yield PrintIR(
            before,
            after,
            flags.mlir_print_ir_after_change,
            flags.mlir_print_ir_after_failure,
            flags.mlir_print_ir_module_scope,
            flags.mlir_print_debuginfo,
            flags.mlir_print_op_generic,
            flags.mlir_elide_elementsattrs_if_larger,
            flags.mlir_print_ir_tree_dir,
        )


@contextlib.contextmanager
def pass_control(flags: argparse.Namespace, *further: Instrument) -> Iterator[Timing]:
    """Enter the `PassContext` that the flags describe, and print its reports at the end."""
    timing, statistics = Timing(), Statistics()
    instruments = [*_ir_printing(flags), *further]
    instruments += [statistics] * flags.mlir_pass_statistics
    instruments += [timing] * flags.mlir_timing
    with PassContext(flags.opt_level, flags.require_pass, flags.disable_pass, instruments):
        try:
            yield timing
        finally:
            if flags.mlir_pass_statistics:
                print(statistics.report(), file=sys.stderr)
            if flags.mlir_timing:
                print(timing.report(as_list=flags.mlir_timing_display == "list"), file=sys.stderr)


def convert(
    flags: argparse.Namespace, source: bytes, name: str, action: Callable[[bytes], bytes]
) -> None:
    """Write what `action` makes of each part of the input, or exit with 1 after the diagnostics."""
    hides_notes = flags.mlir_disable_diagnostic_notes

    def report(diagnostic: Diagnostic) -> None:
        nonlocal hides_notes
        if diagnostic.severity == "note":
            is_hidden = hides_notes
        else:
            hidden = _HIDDEN_SEVERITIES[flags.mlir_diagnostic_verbosity_level]
            is_hidden = diagnostic.severity in hidden
            hides_notes = is_hidden or flags.mlir_disable_diagnostic_notes
        if not is_hidden:
            print(diagnostic.with_source({name: source}), file=sys.stderr)

    with command.prints_on_stderr():
        parts, succeeded = transform(
            source,
            name,
            action,
            report,
            marker=flags.split_input_file,
            verify_diagnostics=flags.verify_diagnostics,
        )
    if succeeded or flags.output == command.STANDARD_STREAM:
        separator = f"{flags.output_split_marker}\n" if flags.output_split_marker else ""
        command.write_output(flags.output, separator.encode().join(parts))
    if not succeeded:
        sys.exit(1)
