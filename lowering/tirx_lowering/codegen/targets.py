"""Target strings, and what each CPU can do."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass

import llvmlite.binding as llvm

from tirx_lowering.codegen import machine as machines
from tirx_lowering.codegen.isolation import ChildFailedError, call_isolated
from tirx_lowering.codegen.machine import Machine
from tirx_lowering.nvvm import architectures

_ARCHITECTURES = ("x86_64", "aarch64")
_COMPUTE_FEATURE = re.compile(r"sse|ssse|avx|fma|f16c|bmi|lzcnt|popcnt|movbe|xop|tbm|gfni|sve|lse")


class TargetError(ValueError):
    """A target string that names nothing that we can compile for."""


@dataclass(frozen=True)
class Target:
    name: str
    machine: Machine
    features: frozenset[str]
    gpu: str | None = None
    """The CUDA architecture of the kernels. The other fields are then about the host code."""

    @property
    def is_x86(self) -> bool:
        return self.machine.triple.startswith("x86")

    @property
    def vector_bits(self) -> int:
        return 512 if "avx512f" in self.features else 256 if "avx" in self.features else 128

    @property
    def vector_registers(self) -> int:
        return 16 if self.is_x86 and self.vector_bits < 512 else 32

    @property
    def has_fma(self) -> bool:
        return not self.is_x86 or "fma" in self.features

    @property
    def pipeline_options(self) -> str:
        """What `tirx-to-core` needs to know of this CPU."""
        vectors = f"vector-bits={self.vector_bits} vector-registers={self.vector_registers}"
        return f"{vectors} fma={self.has_fma} min-max={not self.is_x86}"

    def core_pipeline(self, opt_level: int) -> str:
        """The pipeline that `tirx-core-to-llvm` follows."""
        if self.gpu is not None:
            return f"tirx-to-cuda-core{{opt-level={opt_level} arch={self.gpu}}}"
        return f"tirx-to-core{{opt-level={opt_level} {self.pipeline_options}}}"

    @property
    def missing_here(self) -> list[str]:
        """What this process's CPU lacks to run the target's code."""
        here = host()
        if self.machine.triple != here.machine.triple:
            return [self.machine.triple.partition("-")[0]]
        return sorted(filter(_COMPUTE_FEATURE.match, self.features - here.features))

    def check_runs_here(self) -> None:
        if missing := self.missing_here:
            raise RuntimeError(
                f"code for '{self.name}' cannot run on this CPU, which lacks {', '.join(missing)}"
            )


def _host_features() -> dict[str, bool]:
    try:
        return dict(llvm.get_host_cpu_features())
    except RuntimeError:
        # Some systems do not tell; the CPU's name then implies its features.
        return {}


@functools.cache
def host() -> Target:
    features = _host_features()
    flags = ",".join(f"{'+' if present else '-'}{name}" for name, present in features.items())
    machine = Machine(llvm.get_process_triple(), llvm.get_host_cpu_name(), flags)
    return Target("cpu", machine, frozenset(name for name in features if features[name]))


def probe_features(machine: Machine, candidates: Collection[str]) -> frozenset[str]:
    """Which candidates a CPU has. LLVM inlines a function only into one with all its features."""
    baseline = "x86-64" if machine.triple.startswith("x86") else "generic"
    text = "".join(
        f'define void @"needs {name}"(ptr %p) "target-cpu"="{baseline}" "target-features"="+{name}"'
        f" {{\n store volatile i8 0, ptr %p\n ret void\n}}\n"
        f'define void @"has {name}"(ptr %p) {{\n call void @"needs {name}"(ptr %p)\n ret void\n}}\n'
        for name in candidates
    )
    module = machines.parse(text + "define void @any() {\n ret void\n}", machine)
    machines.optimise(module, machine, 1)
    machines.target_machine(machine, 1).emit_object(module)
    return frozenset(n for n in candidates if " call " not in str(module.get_function(f"has {n}")))


@functools.cache
def _named(cpu: str) -> Target:
    own, _, system = host().machine.triple.replace("arm64", "aarch64").partition("-")
    for architecture in sorted(_ARCHITECTURES, key=lambda name: name != own):
        triple = host().machine.triple if architecture == own else f"{architecture}-{system}"
        candidates = ["avx", "avx512f", "fma"] if architecture == "x86_64" else []
        if architecture == own:
            candidates = list(filter(_COMPUTE_FEATURE.match, _host_features()))
        try:
            features = call_isolated(probe_features, Machine(triple, cpu), candidates)
        except ChildFailedError:
            continue
        return Target(f"cpu:{cpu}", Machine(triple, cpu), features)
    raise TargetError(f"LLVM knows no 64-bit x86 or Arm CPU named '{cpu}'")


def _cuda(architecture: str) -> Target:
    if architecture not in architectures.ARCHITECTURES:
        raise TargetError(architectures.unknown(architecture))
    # The host code does little, and should run on whichever machine has the GPU.
    features = host().features & {"avx", "f16c", "fma"}
    machine = Machine(host().machine.triple, "", ",".join(f"+{name}" for name in sorted(features)))
    return Target(f"cuda:{architecture}", machine, features, architecture)


def resolve(name: str) -> Target:
    """The target for `cpu` (this machine, with its features), `cpu:<name>` or `cuda[:<arch>]`."""
    kind, has_cpu, cpu = str(name).partition(":")
    if kind == "cuda":
        return _cuda(cpu if has_cpu else architectures.DEFAULT)
    if kind != "cpu" or (has_cpu and not re.fullmatch(r"[\w.+-]+", cpu, re.ASCII)):
        expected = "'cpu', 'cpu:<LLVM CPU name>', 'cuda' or 'cuda:sm_<number>'"
        raise TargetError(f"unknown target '{name}'; expected {expected}")
    return _named(cpu) if has_cpu and cpu != "native" else host()
