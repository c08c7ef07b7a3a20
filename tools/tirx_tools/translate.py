"""Translate TVM programs to MLIR, and MLIR to TVM, LLVM IR or machine code."""

import argparse
import sys

import tirx_mlir
from tirx_mlir.artifacts import Artifacts
from tirx_mlir.c_header import c_header
from tirx_mlir.exporter import to_tvm_json, to_tvm_script
from tirx_mlir.sources import split_name
from tirx_tools import command, habits

_EMITTERS = {
    "--mlir-to-llvmir": (Artifacts.llvm_ir, "write LLVM IR"),
    "--mlir-to-assembly": (Artifacts.assembly, "write assembly text"),
    "--mlir-to-ptx": (Artifacts.ptx, "write the kernels' PTX; the default target is cuda"),
    "--mlir-to-object": (Artifacts.object_file, "write an object file"),
    "--mlir-to-shared-library": (Artifacts.shared_library, "write a library for tvm_ffi"),
}


def _parser() -> command.Parser:
    parser = command.Parser("tirx-translate", __doc__)
    parser.add_argument(
        "input", nargs="?", default="-", help="FILE.py[:NAME], .json or MLIR (default: stdin)"
    )
    modes = parser.add_mutually_exclusive_group(required=True)
    modes.add_argument("--import-tvm", action="store_true", help="write MLIR, with locations")
    modes.add_argument(
        "--export-tvm", action="store_true", help="write a tvm_tirx script, or JSON to a .json file"
    )
    modes.add_argument("--mlir-to-c-header", action="store_true", help="write the object's header")
    for flag, (emitter, meaning) in _EMITTERS.items():
        modes.add_argument(flag, dest="emitter", action="store_const", const=emitter, help=meaning)
    parser.add_compiler_flags()
    habits.add_file_flags(parser)
    habits.add_pass_flags(parser)
    parser.set_defaults(target=None, mlir_print_debuginfo=True)
    return parser


def _is_tvm_file(flags: argparse.Namespace) -> bool:
    suffix = split_name(flags.input)[0].suffix
    return suffix in (".py", ".json") or (
        flags.import_tvm and flags.input != command.STANDARD_STREAM
    )


def _translate(flags: argparse.Namespace, chunk: bytes, name: str) -> bytes:
    if _is_tvm_file(flags):
        module = tirx_mlir.from_tvm(flags.input)
    else:
        module = tirx_mlir.from_tvm(chunk) if flags.import_tvm else tirx_mlir.parse(chunk, name)
    if flags.import_tvm:
        return habits.output_format(flags).write(module)
    if flags.export_tvm:
        return (to_tvm_json if flags.output.endswith(".json") else to_tvm_script)(module).encode()
    if flags.mlir_to_c_header:
        return c_header(module)
    target = flags.target or ("cuda" if flags.emitter is Artifacts.ptx else "cpu")
    return bytes(flags.emitter(Artifacts.of(module, target, flags.opt_level)))


def main() -> None:
    parser = _parser()
    flags = parser.parse_args(parser.spelled_out(sys.argv[1:]))
    if flags.split_input_file and _is_tvm_file(flags):
        parser.error("--split-input-file cannot split a file of TVM's")
    with command.reporting_errors(parser.prog):
        habits.prepare_context(flags)
        is_piped = flags.input == command.STANDARD_STREAM
        source, name = command.read_input(
            flags.input if is_piped else str(split_name(flags.input)[0])
        )
        with habits.pass_control(flags):
            habits.convert(flags, source, name, lambda chunk: _translate(flags, chunk, name))
