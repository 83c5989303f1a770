"""Exact values from mpmath and the textbook formulas, sharing no code with the kernels."""
