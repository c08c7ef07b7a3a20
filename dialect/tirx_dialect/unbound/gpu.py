"""No op classes for the gpu dialect."""
