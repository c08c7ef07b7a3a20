"""From the llvm dialect to machine code."""

FINISHED_LOOPS = "tirx-mlir: the loops are finished"
"""The `llvm.ident` of a module whose loops LLVM need not vectorise, unroll or move loads out of."""
