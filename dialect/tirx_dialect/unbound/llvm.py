"""No op classes for the llvm dialect."""
