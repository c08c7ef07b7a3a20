"""Translate TVM programs to MLIR, and MLIR to LLVM IR or machine code."""

import sys

import tirx_mlir
from tirx_mlir.artifacts import Artifacts
from tirx_mlir.c_header import c_header
from tirx_mlir.transforming import Format
from tirx_tools import command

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
    parser.add_argument("-o", dest="output", default="-", help="default: standard output")
    modes = parser.add_mutually_exclusive_group(required=True)
    modes.add_argument("--import-tvm", action="store_true", help="write MLIR, with locations")
    modes.add_argument("--mlir-to-c-header", action="store_true", help="write the object's header")
    for flag, (emitter, meaning) in _EMITTERS.items():
        modes.add_argument(flag, dest="emitter", action="store_const", const=emitter, help=meaning)
    parser.add_compiler_flags()
    parser.set_defaults(target=None)
    return parser


def main() -> None:
    parser = _parser()
    flags = parser.parse_args(parser.with_two_dashes(sys.argv[1:]))
    with command.reporting_errors(parser.prog):
        with command.prints_on_stderr():
            if flags.import_tvm:
                is_piped = flags.input == command.STANDARD_STREAM
                module = tirx_mlir.from_tvm(sys.stdin.buffer.read() if is_piped else flags.input)
                content = Format(locations=True).write(module)
            elif flags.mlir_to_c_header:
                content = c_header(command.load_module(flags.input))
            else:
                module = command.load_module(flags.input)
                target = flags.target or ("cuda" if flags.emitter is Artifacts.ptx else "cpu")
                content = flags.emitter(Artifacts.of(module, target, flags.opt_level))
        command.write_output(flags.output, content)
