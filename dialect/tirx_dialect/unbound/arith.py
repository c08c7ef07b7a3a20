"""No op classes for the arith dialect."""
