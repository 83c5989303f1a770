"""Maximum-likelihood fits. Each family's ``fit`` method makes one, and `compare` ranks several."""

import importlib
from typing import TYPE_CHECKING

from distlib.fitting.comparison import Comparison, compare
from distlib.fitting.prediction import RegressionFit
from distlib.fitting.result import Fit

if TYPE_CHECKING:
    from distlib.checking.empirical import Empirical
    from distlib.checking.goodness import GoodnessOfFit
    from distlib.checking.ratio import LikelihoodRatio, likelihood_ratio
else:
    _CHECKS = {
        "Empirical": "empirical",
        "GoodnessOfFit": "goodness",
        "LikelihoodRatio": "ratio",
        "likelihood_ratio": "ratio",
    }

    def __getattr__(name: str) -> object:
        """Import a check when it is first used, since its folder lies above this one."""
        if name not in _CHECKS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"distlib.checking.{_CHECKS[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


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
