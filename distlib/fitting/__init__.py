"""Maximum-likelihood fits. Each family's ``fit`` method makes one, and `compare` ranks several."""

from distlib.fitting.comparison import Comparison, compare
from distlib.fitting.empirical import Empirical
from distlib.fitting.goodness import GoodnessOfFit
from distlib.fitting.prediction import RegressionFit
from distlib.fitting.ratio import LikelihoodRatio, likelihood_ratio
from distlib.fitting.result import Fit

__all__ = [
    "Comparison",
    "Empirical",
    "Fit",
    "GoodnessOfFit",
    "LikelihoodRatio",
    "RegressionFit",
    "compare",
    "likelihood_ratio",
]
