"""Compile kernels to an object file and a C header. CMake's tirx_add_library() runs this."""

import re
from pathlib import Path

from tirx_mlir.c_library import build_c_library
from tirx_tools import command


def _for_make(path: Path) -> str:
    return re.sub(r"([ #])", r"\\\1", str(path)).replace("$", "$$")


def main() -> None:
    parser = command.Parser("tirx_add_library", __doc__)
    parser.add_argument("name", help="starts the name of each C function")
    parser.add_argument("sources", nargs="+", help="FILE.py[:NAME], .json or MLIR")
    parser.add_argument("--object", type=Path, required=True)
    parser.add_argument("--header", type=Path, required=True)
    parser.add_argument("--depfile", type=Path, required=True, help="a Make rule for the object")
    parser.add_compiler_flags()
    flags = parser.parse_args()
    with command.reporting_errors(parser.prog):
        library = build_c_library(flags.name, flags.sources, flags.target, flags.opt_level)
        rule = f"{_for_make(flags.object)}: {' '.join(map(_for_make, library.inputs))}\n"
        command.write_output(flags.depfile, rule.encode(errors="surrogateescape"))
        command.write_output(flags.header, library.header)
        command.write_output(flags.object, library.object_file)


if __name__ == "__main__":
    main()
