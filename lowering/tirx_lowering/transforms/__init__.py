"""Passes from tirx IR to tirx IR that no lowering needs."""
