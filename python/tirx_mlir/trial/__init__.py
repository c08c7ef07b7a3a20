"""Trying a kernel out with arguments that are given as text or made up, as `tirx-run` does."""
