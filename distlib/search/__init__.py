"""Finds the maximum of a univariate likelihood, for batches of fits."""
