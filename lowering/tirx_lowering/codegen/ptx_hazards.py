"""Finding what LLVM's NVPTX back end might answer by ending the process."""

import re

from tirx_dialect import types
from tirx_dialect.bindings import LLVMStructType, ir
from tirx_dialect.traversal import attribute_value, name_of
from tirx_lowering.llvm.linkage import INTRINSIC_PREFIX

_SAFE_INTRINSICS = re.compile(
    r"llvm\.intr\.(?:abs|assume|bitreverse|bswap|ceil|copysign|ctlz|ctpop|cttz|expect|fabs|floor"
    r"|fma|fsh[lr]|is\.fpclass|masked\.(?:load|store|gather|scatter)|(?:max|min)(?:imum|num)"
    r"|round|roundeven|[su](?:max|min)|sqrt|trunc|vector\.reduce\.(?:add|and|or))"
    r"|nvvm\.(?:read\.ptx\.sreg\.(?:n?tid\..|n?ctaid\..|laneid)|barrier0?|bar\.warp\.sync"
    r"|shfl\.sync|vote\.sync)"
)
_SAFE_SCOPES = ("", "singlethread", "block", "device")
_SAFE_SPACES = ("!llvm.ptr", "!llvm.ptr<1>", "!llvm.ptr<3>")
_REGISTERS = {
    "b": ("i1",),
    "h": ("i16", "f16", "bf16"),
    "r": ("i32", "!llvm.ptr<3>"),
    "l": ("i64", "!llvm.ptr", "!llvm.ptr<1>"),
    "f": ("f32",),
    "d": ("f64",),
}


def _is_plain_assembly(op: ir.OpView) -> bool:
    """Whether each operand has a register of its own type, and the text names only those."""
    results = list(op.results.types)
    if results and isinstance(results[0], LLVMStructType):
        results = list(results[0].body)
    listed = [
        c for c in op.attributes["constraints"].value.split(",") if c not in ("", "~{memory}")
    ]
    if len(listed) != len(results) + len(op.operands) or "operand_attrs" in op.attributes:
        return False
    outputs, inputs = listed[: len(results)], listed[len(results) :]
    for constraint, type_ in zip(outputs, results, strict=True):
        if constraint[0] != "=" or str(type_) not in _REGISTERS.get(constraint.lstrip("=&"), ()):
            return False
    tied = {str(position): (str(type_),) for position, type_ in enumerate(results)}
    for constraint, operand in zip(inputs, op.operands, strict=True):
        is_constant = (
            isinstance(operand, ir.OpResult) and name_of(operand.owner) == "llvm.mlir.constant"
        )
        allowed = _REGISTERS.get(constraint) or tied.pop(constraint, ())
        if str(operand.type) not in allowed and not (
            constraint == "n" and is_constant and types.is_integer(operand.type)
        ):
            return False
    named = re.findall(r"\$(\$|\d+|)", op.attributes["asm_string"].value, re.ASCII)
    return all(each == "$" or (each and int(each) < len(listed)) for each in named)


def _is_hazard(op: ir.Operation) -> bool:
    name = op.name
    if name.startswith(("llvm.intr.", "nvvm.")):
        return not _SAFE_INTRINSICS.fullmatch(name)
    if name == "llvm.inline_asm":
        return not _is_plain_assembly(op)
    if name == "llvm.call":
        return str(attribute_value(op.attributes, "callee", INTRINSIC_PREFIX)).startswith(
            INTRINSIC_PREFIX
        )
    if name == "llvm.addrspacecast":
        ends = {str(op.operands[0].type), str(op.result.type)}
        return "!llvm.ptr" not in ends or not ends.issubset(_SAFE_SPACES)
    if name in ("llvm.atomicrmw", "llvm.cmpxchg", "llvm.fence"):
        is_wide = any("vector" in str(v.type) or "128" in str(v.type) for v in op.operands)
        return is_wide or attribute_value(op.attributes, "syncscope", "") not in _SAFE_SCOPES
    return False


def first_hazard(kernels: ir.OpView) -> ir.Location | None:
    """The place of an op that is not known to compile for every architecture."""
    found: list[ir.Location] = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        if not _is_hazard(op):
            return ir.WalkResult.ADVANCE
        found.append(op.location)
        return ir.WalkResult.INTERRUPT

    kernels.operation.walk(visit)
    return found[0] if found else None
