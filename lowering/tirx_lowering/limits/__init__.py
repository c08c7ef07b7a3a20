"""Keeping large and unusual programs from exhausting the stack, the memory or the user."""
