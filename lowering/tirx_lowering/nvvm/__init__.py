"""From `gpu.launch` to NVVM kernels, and the host code that launches them."""
