"""No op classes for the nvvm dialect."""
