"""The passes and pipelines that take tirx IR to upstream dialects, LLVM and machine code."""
