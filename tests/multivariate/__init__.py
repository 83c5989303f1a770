"""The laws of vectors, and row kernels."""
