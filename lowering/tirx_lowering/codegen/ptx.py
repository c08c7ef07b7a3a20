"""From a `gpu.module` in the nvvm dialect to PTX and a cubin, inside the host's module."""

import re
from dataclasses import dataclass

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import body_of, find, name_of
from tirx_lowering.codegen import objects, ptx_machine, ptx_toolkit
from tirx_lowering.codegen.isolation import ChildFailedError, call_isolated
from tirx_lowering.codegen.machine import Machine
from tirx_lowering.codegen.ptx_hazards import first_hazard
from tirx_lowering.nvvm.architectures import ARCHITECTURES, NEWEST_PTX, unknown
from tirx_lowering.nvvm.intrinsics import LIBDEVICE_PREFIX, OWN_ASSEMBLY
from tirx_lowering.nvvm.launches import IMAGE_NAMES
from tirx_lowering.nvvm.outlining import ARCHITECTURE

_NEEDS_NO_LIBRARY = re.compile(r"vprintf|__assertfail|llvm\..*")
_IMAGE_ALIGNMENT = 16
# MLIR cannot say that an instruction depends on which threads run it, as `mma` and `bar` do.
_ASSEMBLY_CALL = re.compile(r'^(  (?:%\S+ = )?call [^"@\n]* asm .*\))', re.MULTILINE)


@dataclass(frozen=True)
class DeviceCode:
    ptx: str
    cubin: bytes


def _library(kernels: ir.OpView, text: str) -> str:
    """The part of libdevice that the kernels call. Any other extern function is refused."""
    called = objects.undefined_symbols(kernels)
    functions = set(map(symbols.symbol_name, find(kernels, "llvm.func")))
    wanted = [n for n in called if n in functions and not _NEEDS_NO_LIBRARY.fullmatch(n)]
    for name in wanted:
        plain = name.removeprefix(LIBDEVICE_PREFIX)
        if plain == name or (actual := ptx_toolkit.libdevice_type(name)) is None:
            problem = f"a kernel cannot call '{plain}', which is not in CUDA's libdevice"
            raise CompileError.at(called[name], problem)
        result, _, inputs = actual.partition(" ")
        if f"declare {result} @{name}{inputs}" not in text:
            problem = f"the device function '{plain}' has the type {actual}, unlike this call"
            raise CompileError.at(called[name], problem)
    return ptx_toolkit.libdevice_excerpt(wanted) if wanted else ""


def _emit_ptx(kernels: ir.OpView, architecture: str, opt_level: int) -> str:
    text = objects.translate(kernels, ("llvm.", "nvvm."), "a GPU")
    text = _ASSEMBLY_CALL.sub(r"\1 convergent nounwind", text)
    hazard = first_hazard(kernels)
    # An author's own instructions may be newer than anything that we would choose.
    written = {op.attributes["asm_string"].value for op in find(kernels, "llvm.inline_asm")}
    is_plain = hazard is None and all(each.startswith(OWN_ASSEMBLY) for each in written)
    version = ARCHITECTURES[architecture].ptx_version if is_plain else NEWEST_PTX
    machine = Machine(ptx_machine.TRIPLE, architecture, f"+ptx{version}")
    job = text, _library(kernels, text), machine, opt_level
    if hazard is None:
        return ptx_machine.compile_text(*job)
    problem = f"LLVM cannot compile this for {architecture}"
    try:
        ptx = call_isolated(ptx_machine.compile_text, *job)
    except ChildFailedError as failure:
        raise CompileError.at(hazard, f"{problem}: {failure}") from None
    if missing := re.search(r"^\.extern \.func .*?(llvm\.[\w.]+)", ptx, re.MULTILINE):
        raise CompileError.at(hazard, f"{problem}: it has no intrinsic '{missing[1]}'")
    return ptx


def _blamed(kernels: ir.OpView, ptx: str, complaint: str) -> ir.Location:
    """The place of the inline instruction that ptxas complains of, or else of the first kernel."""
    lines = ptx.split("\n")
    for number in re.findall(r", line (\d+); (?:error|fatal)", complaint):
        opcodes = re.findall(r"(?<![%\w.$])[a-z][\w.:]*", lines[min(int(number), len(lines)) - 1])
        for op in find(kernels, "llvm.inline_asm"):
            if opcodes and opcodes[0] in op.attributes["asm_string"].value:
                return op.location
    return kernels.location


def _assemble(kernels: ir.OpView, ptx: str, architecture: str) -> bytes:
    try:
        return ptx_toolkit.assemble(ptx, architecture)
    except ptx_toolkit.AssemblyError as error:
        said = re.sub(r"^ptxas.*?(?:error|fatal) *: ", "", str(error), flags=re.MULTILINE)
        problem = f"ptxas refused this for {architecture}: {said.splitlines()[0]}"
        raise CompileError.at(_blamed(kernels, ptx, str(error)), problem) from None


def _fill(image: ir.OpView, content: bytes) -> None:
    image.attributes["value"] = ir.StringAttr.get(content)
    image.attributes["global_type"] = emit.attribute(
        ir.Type.parse(f"!llvm.array<{len(content)} x i8>")
    )
    image.attributes["alignment"] = emit.attribute(_IMAGE_ALIGNMENT)


def embed_kernels(module: ir.OpView, opt_level: int) -> DeviceCode | None:
    """Compile the `gpu.module` of a module that `tirx-to-nvvm` made, and leave only host code."""
    with in_context():
        ops = {
            symbols.symbol_name(op): op
            for op in body_of(module).operations
            if "sym_name" in op.attributes
        }
        kernels = next((op for op in ops.values() if name_of(op) == "gpu.module"), None)
        if kernels is None:
            return None
        if ARCHITECTURE not in kernels.attributes or IMAGE_NAMES not in kernels.attributes:
            raise CompileError.at(kernels.location, "this 'gpu.module' is not from tirx-to-nvvm")
        if (architecture := kernels.attributes[ARCHITECTURE].value) not in ARCHITECTURES:
            raise CompileError.at(kernels.location, unknown(architecture))
        ptx = _emit_ptx(kernels, architecture, opt_level)
        code = DeviceCode(ptx, _assemble(kernels, ptx, architecture))
        contents = code.cubin, ptx.encode() + b"\0"
        for name, content in zip(kernels.attributes[IMAGE_NAMES], contents, strict=True):
            _fill(ops[name.value], content)
        kernels.erase()
        del module.attributes["gpu.container_module"]
        return code
