"""No op classes for the ub dialect."""
