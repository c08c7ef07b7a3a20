"""The routines that compiled kernels call, generated as llvm-dialect functions."""
