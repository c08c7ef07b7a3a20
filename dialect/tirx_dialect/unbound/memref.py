"""No op classes for the memref dialect."""
