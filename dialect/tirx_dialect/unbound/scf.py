"""No op classes for the scf dialect."""
