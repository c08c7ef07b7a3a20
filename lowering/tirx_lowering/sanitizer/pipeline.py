"""Where the sanitizer stands in `tirx-to-core`."""


def sanitized(shared: list[str], for_cpu: list[str]) -> list[str]:
    """The passes of a sanitized build, given those that all targets share and the CPU's own."""
    return [*shared, *for_cpu]
