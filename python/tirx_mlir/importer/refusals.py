"""The TVM operators and nodes that the importer refuses, and why. The docs list this table."""

import fnmatch

REFUSED_OPERATORS = {
    "prim.vscale": "scalable vectors cannot be compiled",
    "tirx.call_ffi_kernel": "it launches a kernel that TVM has already built for a device",
    "tirx.call_spirv_pure_glsl450": "there is no SPIR-V target",
    "tirx.cuda.tile.*": "tile primitives cannot be compiled",
    "tirx.gpu_*": "GPU kernels cannot be compiled yet",
    "tirx.cuda.*": "GPU kernels cannot be compiled yet",
    "tirx.ptx.*": "GPU kernels cannot be compiled yet",
    "tirx.s_tir.*": "GPU kernels cannot be compiled yet",
    "tirx.nvshmem.*": "there is no NVSHMEM runtime",
    "tirx.metal.*": "there is no Metal target",
    "tirx.opencl.*": "there is no OpenCL target",
    "tirx.webgpu.*": "there is no WebGPU target",
    "tirx.nki.*": "there is no Trainium target",
    "tirx.trn.*": "there is no Trainium target",
}

REFUSED_NODES = {
    "ir.DataTypeImm": "a dtype is a value only as an argument of a packed call",
    "ir.GenericConst": "it holds an object that exists only inside TVM",
    "ir.GlobalVar": "a function can be called but is not a value",
    "ir.LambdaExpr": "a lambda is only an operand of GPU reductions",
    "ir.Op": "an operator can be called but is not a value",
    "ir.TensorRegion": "a region is only an operand of tile primitives",
}


def reason_for_refusing(operator: str) -> str | None:
    patterns = REFUSED_OPERATORS.items()
    return next((why for pattern, why in patterns if fnmatch.fnmatchcase(operator, pattern)), None)
