"""Passes that map loops and regions onto the lanes and threads of a CPU."""
