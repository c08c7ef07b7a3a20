"""Compare the machine code of both compilers' kernels. Each cell is ours / TVM's.

It needs nvcc and cuobjdump with nvdisasm (pip install nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm),
and no GPU. These are counts of instructions in the code, not of those that run.
"""

import os
import re
import subprocess
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

import cuda_peer
import harness
import tirx_mlir

WHEELS = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "bin")
INSTRUCTION = re.compile(r"^\s+/\*[0-9a-f]+\*/\s+(?:@!?U?P\w+\s+)?([A-Z][\w.]*)", re.MULTILINE)
COUNTED = {
    "spills": r"(LDL|STL)\b",
    "FMAs": r"[FD]FMA|HFMA2(?!\.MMA)|HMMA",
    "other float": r"[FD](ADD|MUL)|H(ADD|MUL)2|MUFU",
    "64-bit integer": r"(IADD3|IMAD|LEA\.HI|ISETP)\S*\.E?X\b",
    "barriers": r"BAR\b",
}


def dump(cubin, flag):
    environment = os.environ | {"PATH": os.pathsep.join([str(WHEELS), os.environ["PATH"]])}
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        command = ["cuobjdump", flag, file.name]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=True
        ).stdout


def widths(opcodes, pattern):
    """Such as `4x128+1x32`: how many accesses there are of each width in bits."""
    found = Counter(
        int(width[1]) if (width := re.search(r"\.[US]?(8|16|64|128)\b", opcode)) else 32
        for opcode in opcodes
        if re.match(pattern, opcode)
    )
    return "+".join(f"{found[bits]}x{bits}" for bits in sorted(found, reverse=True)) or "0"


def describe(cubin):
    opcodes = [opcode for opcode in INSTRUCTION.findall(dump(cubin, "-sass")) if opcode != "NOP"]
    return {
        "registers": ",".join(sorted(re.findall(r"REG:(\d+)", dump(cubin, "-res-usage")))),
        "instructions": len(opcodes),
        "global loads": widths(opcodes, r"LDG\b"),
        "global stores": widths(opcodes, r"STG\b"),
        "shared loads": widths(opcodes, r"LDS\b"),
        **{name: sum(bool(re.match(kind, op)) for op in opcodes) for name, kind in COUNTED.items()},
    }


def main():
    parser = cuda_peer.parser(__doc__)
    parser.add_argument("--save", type=Path, help="a folder for both compilers' listings")
    options = parser.parse_args()
    for number, path in enumerate(cuda_peer.case_paths(options)):
        program = harness.load_case(path).program
        cubins = {
            "ours": tirx_mlir.compile(program, f"cuda:{options.arch}").cubin,
            "tvm": cuda_peer.compile_to_cubin(program, options),
        }
        ours, theirs = map(describe, cubins.values())
        if number == 0:
            harness.print_heading(f"SASS for {options.arch}: ours / TVM's", "kernel", *ours)
        harness.print_row(path.stem, *(f"{ours[name]} / {theirs[name]}" for name in ours))
        if options.save:
            options.save.mkdir(parents=True, exist_ok=True)
            for compiler, cubin in cubins.items():
                (options.save / f"{path.stem}.{compiler}.sass").write_text(dump(cubin, "-sass"))


if __name__ == "__main__":
    main()
