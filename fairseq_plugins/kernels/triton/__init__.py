"""The GPU backend: Triton kernels, cuBLAS products and CUDA graphs."""
