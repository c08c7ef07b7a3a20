"""No op classes for the vector dialect."""
