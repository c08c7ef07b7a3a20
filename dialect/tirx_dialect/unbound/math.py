"""No op classes for the math dialect."""
