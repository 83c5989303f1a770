"""Counts how often intervals hold the truth, for the tests and the manual's table."""

from typing import NamedTuple

import numpy as np

from distlib.random import Generator
from tests.helpers.families import BY_NAME, FAMILIES
from tests.helpers.rows import Family

# Laws on or near an edge, where Wald's intervals fail.
_NEAR_EDGES = {
    "Bernoulli": (0.05,),
    "Poisson": (0.2,),
    "GammaPoisson": (3.0, 0.0),
    "T": (np.inf, 0.0, 1.0),
    "Rice": (0.8, 1.0),
    "FoldedNormal": (0.5, 1.0),
    "SkewNormal": (0.0, 1.0, 0.5),
    "Triangular": (0.0, 0.0, 1.0),
}
# Small samples of these often lead to a limit law or a corner, and take seconds in the fits alone.
SLOW = {
    "Burr",
    "GeneralizedExtremeValue",
    "GeneralizedGamma",
    "GeneralizedPareto",
    "JohnsonSU",
    "NegativeBinomial",
}
SLOW |= {"NoncentralF", "SkewNormal", "Trapezoidal", "Triangular", "TruncatedNormal"}
# The table's first zeta law is nearly always 1.
_CLEARER = {"Zeta": (2.0,)}


class Case(NamedTuple):
    family: Family
    parameters: tuple

    def __str__(self):
        return f"{self.family.name}({', '.join(f'{x:g}' for x in self.parameters)})"


HARD = [Case(BY_NAME[name], parameters) for name, parameters in _NEAR_EDGES.items()]
CASES = [
    *(
        Case(family, _CLEARER.get(family.name, family.samplers[0]))
        for family in FAMILIES
        if not all(x.whole for x in family.cls._domains.values())
    ),
    *HARD,
]


def covered(case, size, count):
    """Return how many profile and Wald intervals held each parameter, and how many fits converged."""
    law = case.family(case.parameters, Generator(2026, device="cpu").child(str(case), size))
    fixed = {name: getattr(law, name) for name, x in law._domains.items() if x.whole}
    fits = case.family.cls.fit(law.sample((size, count)), fixed=fixed)
    profile, wald = (
        [
            np.sum((low <= getattr(law, name)) & (getattr(law, name) <= high))
            for name, (low, high) in found.items()
        ]
        for found in (fits.interval(), fits.interval(method="wald"))
    )
    return profile, wald, np.sum(fits.converged)
