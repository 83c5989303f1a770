"""Maximum-likelihood fits. Each family's ``fit`` method makes one."""

from distlib.fitting.result import Fit

__all__ = ["Fit"]
