"""Passes that make kernels of thread regions, for a GPU and for a CPU alike."""
