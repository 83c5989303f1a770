"""Hands on `NormalFit`, which stored pickles name by this module."""

from distlib.fitting.multivariate_normal import NormalFit

__all__ = ["NormalFit"]
