"""Maximum-likelihood fits. Each family's ``fit`` method makes one, and `compare` ranks several."""

from distlib.fitting.comparison import Comparison, compare
from distlib.fitting.prediction import RegressionFit
from distlib.fitting.result import Fit

__all__ = ["Comparison", "Fit", "RegressionFit", "compare"]
