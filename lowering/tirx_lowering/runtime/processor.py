"""Checking, in exported code, that the CPU has the instructions that it was compiled for."""

from tirx_lowering.runtime.errors import fail
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import Word, choose

_EAX, _EBX, _ECX, _EDX = range(4)
_EXTENDED = 0x8000_0000
_SAVES_STATE = 27
# For each leaf, subleaf and register of `cpuid`, the bit of each feature, by LLVM's name for it.
X86_BITS = {
    (1, 0, _ECX): {"sse3": 0, "ssse3": 9, "fma": 12, "sse4.1": 19, "sse4.2": 20}
    | {"movbe": 22, "popcnt": 23, "avx": 28, "f16c": 29},
    (7, 0, _EBX): {"bmi": 3, "avx2": 5, "bmi2": 8, "avx512f": 16, "avx512dq": 17}
    | {"avx512ifma": 21, "avx512cd": 28, "avx512bw": 30, "avx512vl": 31},
    (7, 0, _ECX): {"avx512vbmi": 1, "avx512vbmi2": 6, "gfni": 8, "avx512vnni": 11}
    | {"avx512bitalg": 12, "avx512vpopcntdq": 14},
    (7, 0, _EDX): {"avx512fp16": 23},
    (7, 1, _EAX): {"avxvnni": 4, "avx512bf16": 5, "avxifma": 23},
    (7, 1, _EDX): {"avxvnniint8": 4, "avxneconvert": 5, "avxvnniint16": 10, "avx10.1": 19},
    (_EXTENDED + 1, 0, _ECX): {"lzcnt": 5, "sse4a": 6, "xop": 11, "fma4": 16, "tbm": 21},
}
# The bits of `xgetbv` that say that the system saves a feature's registers.
_SAVED_REGISTERS = {"avx": 0x6, "avx512f": 0xE6}
# For each of Linux's `AT_HWCAP` and `AT_HWCAP2`.
_ARM_BITS = {16: {"lse": 8, "sve": 22}, 26: {"sve2": 1}}


def _require(code: Code, feature: str, is_present: Word) -> None:
    if feature in code.required_features:
        with code.if_(is_present.equals(0)):
            problem = f"this library was compiled for a CPU with {feature}, which this CPU lacks"
            fail(code, "RuntimeError", problem)


def _cpuid(code: Code, leaf: int, subleaf: int) -> list[Word]:
    return code.instruction("cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}", leaf, subleaf)


def _check_x86(code: Code) -> None:
    for (leaf, subleaf, register), bits in X86_BITS.items():
        if not code.required_features.isdisjoint(bits):
            is_known = _cpuid(code, leaf & _EXTENDED, 0)[_EAX] >= leaf
            held = choose(is_known, _cpuid(code, leaf, subleaf)[register], 0)
            for feature, bit in bits.items():
                _require(code, feature, (held >> bit) & 1)
    # macOS starts to save the widest registers only when they are first used.
    if "avx" in code.required_features and "apple" not in code.triple:
        _require(code, "avx", (_cpuid(code, 1, 0)[_ECX] >> _SAVES_STATE) & 1)
        saved, _ = code.instruction("xgetbv", "={ax},={dx},{cx}", 0)
        for feature, wanted in _SAVED_REGISTERS.items():
            _require(code, feature, (saved & wanted).equals(wanted))


@routine()
def check_processor(code: Code) -> None:
    """Under a hypervisor `cpuid` takes microseconds, so only the first call asks."""
    has_passed = code.static("processor_has_passed", 1)
    code.return_if(has_passed.atomic_load())
    if code.triple.startswith("x86"):
        _check_x86(code)
    elif "linux" in code.triple:
        for kind, bits in _ARM_BITS.items():
            for feature, bit in bits.items():
                _require(code, feature, (code.call("getauxval", kind) >> bit) & 1)
    has_passed.atomic("exch", 1)
