"""The NVIDIA architectures that we compile for."""

from dataclasses import dataclass

DEFAULT = "sm_80"
"""Every later GPU runs its PTX."""

NEWEST_PTX = 90


@dataclass(frozen=True)
class Architecture:
    name: str
    ptx_version: int
    """The oldest PTX that we emit for it, times ten. Older PTX loads on older drivers."""
    shared_bytes: int
    """The most shared memory that one block can have."""


# The PTX version, the KB of shared memory, and the suffixes that unlock a chip's own features.
_CHIPS = {
    80: (80, 163, ""),
    86: (80, 99, ""),
    87: (80, 163, ""),
    89: (80, 99, ""),
    90: (80, 227, "a"),
    100: (86, 227, "af"),
    103: (88, 227, "af"),
    110: (90, 227, "af"),
    120: (87, 99, "af"),
    121: (88, 99, "af"),
}
_FIRST_FAMILY_PTX = 88

ARCHITECTURES = {
    f"sm_{number}{suffix}": Architecture(
        f"sm_{number}{suffix}", max(ptx, _FIRST_FAMILY_PTX * (suffix == "f")), kilobytes << 10
    )
    for number, (ptx, kilobytes, suffixes) in _CHIPS.items()
    for suffix in ("", *suffixes)
}


def unknown(name: str) -> str:
    return f"unknown CUDA architecture '{name}'; expected one of {', '.join(ARCHITECTURES)}"
