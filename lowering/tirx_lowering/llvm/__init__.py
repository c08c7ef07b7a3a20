"""Passes that give a core module its ABI and take it to the llvm dialect."""
