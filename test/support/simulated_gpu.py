"""Running the LLVM IR of CUDA kernels on the CPU, behind the stand-in driver.

This checks all that our passes decide: parameters, addresses, alignment and shared memory. It
checks nothing of LLVM's NVPTX back end, of ptxas or of a GPU.
"""

import ctypes
import re

import stand_in
import tirx_mlir
from tirx_dialect.context import in_context
from tirx_dialect.traversal import find
from tirx_lowering.codegen import machine, objects, targets
from tirx_mlir import jit
from tirx_mlir.compiler import lower

_KERNEL = re.compile(r"^define ptx_kernel void @(\w+)\((.*)\) ", re.MULTILINE)
_ACCESS = re.compile(r"^  (?:%\w+ = load|store) .*, ptr (%\w+), align (\d+)", re.MULTILINE)
_INLINE_PTX = re.compile(r'call (.+?) asm sideeffect "((?:wmma|cp\.async)[^"]*)", "[^"]*"\((.*)\)')
_FOR_THE_CPU = {
    r"= ptrtoint (ptr addrspace\(3\) .*) to i32": r"= call i32 @shared_address(\1)",
    r"@llvm\.(nvvm[\w.]+)": lambda match: "@" + match[1].replace(".", "_"),
    r"@dynamic_shared\w* = .*": "",
    r"@dynamic_shared\w*": "@dynamic_shared_memory",
    r'call i1 asm +"mov.pred.*"\((i1 \S+)\)': r"freeze \1",
    r'call void asm sideeffect "exit;".*': "",
    r"@__nv_": "@",
    r"ptx_kernel ": "",
    r"memory\(inaccessiblemem: readwrite\)|nocallback": "",
    _ACCESS: r"  call void @check_alignment(ptr \1, i64 \2)\n\g<0>",
}
_DECLARATIONS = """
declare void @check_alignment(ptr, i64)
declare void @inline_ptx(ptr, ptr, ptr)
declare i32 @shared_address(ptr addrspace(3))
@dynamic_shared_memory = external addrspace(3) global [0 x i8]
"""


def _entry(name, parameters):
    """A function that reads a kernel's parameters as the driver does, and calls it."""
    kinds = re.findall(r"(?:^|, )(<.*?>|\w+)", parameters)
    loads = "".join(
        f"  %at{n} = getelementptr ptr, ptr %all, i64 {n}\n  %to{n} = load ptr, ptr %at{n}\n"
        f"  %is{n} = load {kind}, ptr %to{n}\n"
        for n, kind in enumerate(kinds)
    )
    values = ", ".join(f"{kind} %is{n}" for n, kind in enumerate(kinds))
    return (
        f"define void @run_{name}(ptr %all) {{\n{loads}  call void @{name}({values})\n ret void\n}}"
    )


def _as_calls(text):
    """Each `wmma` and `cp.async` as a call of a function that hands its operands to C."""
    functions = []

    def call(match):
        result, instruction, operands = match.groups()
        name = f"@instruction{len(functions)}"
        kinds = [operand.rpartition(" ")[0] for operand in operands.split(", ") if operand]
        stores = "".join(
            f"  %at{n} = getelementptr i64, ptr %in, i64 {n}\n  store {kind} %is{n}, ptr %at{n}\n"
            for n, kind in enumerate(kinds)
        )
        end = "ret void" if result == "void" else f"%r = load {result}, ptr %out\n  ret {result} %r"
        functions.append(
            f'{name}.text = constant [{len(instruction) + 1} x i8] c"{instruction}\\00"\n'
            f"define {result} {name}({', '.join(f'{k} %is{n}' for n, k in enumerate(kinds))}) {{\n"
            f"  %in = alloca [32 x i64]\n  %out = alloca [8 x i64]\n{stores}"
            f"  call void @inline_ptx(ptr {name}.text, ptr %in, ptr %out)\n  {end}\n}}"
        )
        return f"call {result} {name}({operands})"

    return "\n".join([_INLINE_PTX.sub(call, text), *functions])


def _load_kernels(program, **options):
    with in_context():
        module = lower(program, **options).module
        (kernels,) = find(module, "gpu.module")
        text = objects.translate(kernels, ("llvm.", "nvvm."))
    found = dict(_KERNEL.findall(text))
    for pattern, replacement in _FOR_THE_CPU.items():
        text = re.sub(pattern, replacement, text)
    text = "\n".join([_as_calls(text), _DECLARATIONS, *map(_entry, found, found.values())])
    code = machine.compile_text(text, targets.host().machine, opt_level=0)
    return jit.LoadedCode(code, [], [f"run_{name}" for name in found])


def _threads_path():
    return stand_in.build("simulated_threads.c", "libthreads.so")


def simulate(driver, program, *arguments, name="main", target="cuda:sm_90", opt_level=3):
    """Call a program on numpy arrays. A fault in a kernel raises CUDA_ERROR_LAUNCH_FAILED."""
    threads = ctypes.CDLL(str(_threads_path()), ctypes.RTLD_GLOBAL)
    loaded = _load_kernels(program, target=target, opt_level=opt_level)

    def run(kernel, configuration, parameters):
        entry = ctypes.c_void_p(loaded.addresses[f"run_{kernel}"])
        return threads.run_grid(entry, configuration, parameters)

    driver.on_launch(run)
    function = tirx_mlir.compile(program, target, opt_level)[name]
    return function(*map(stand_in.on_device, arguments))


def in_simulation(function):
    """Run `function(simulate)` in a child that has the stand-in driver."""
    _threads_path()
    stand_in.in_child_with_driver(
        lambda driver: function(lambda *given, **options: simulate(driver, *given, **options))
    )
