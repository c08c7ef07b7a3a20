"""Lowering S-TIR's blocks to plain tirx."""
