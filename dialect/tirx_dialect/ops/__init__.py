"""The ops of the tirx dialect. Importing this package defines them all."""

from tirx_dialect.ops import access, arguments, arithmetic, calls, control, regions, tensors, warps

__all__ = ["access", "arguments", "arithmetic", "calls", "control", "regions", "tensors", "warps"]
