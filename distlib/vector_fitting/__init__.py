"""Fits of the laws of vectors and categories, and their intervals."""
