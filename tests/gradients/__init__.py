"""Derivatives, and the laws of PyTorch and JAX."""
