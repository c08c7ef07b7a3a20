"""The tirx MLIR dialect: its ops, types, verifiers, analyses and the region-op registry."""
