"""Counts how often intervals hold the truth, for the tests and the manual's table."""

from typing import NamedTuple

import numpy as np

from distlib.random import Generator
from tests.helpers.families import BY_NAME, FAMILIES
from tests.helpers.rows import Family

# Laws on or near an edge, where Wald's intervals fail.
_HARD = {
    "Bernoulli": (0.05,),
    "Poisson": (0.2,),
    "GammaPoisson": (3.0, 0.0),
    "T": (np.inf, 0.0, 1.0),
    "Rice": (0.8, 1.0),
    "FoldedNormal": (0.5, 1.0),
    "SkewNormal": (0.0, 1.0, 0.5),
    "Triangular": (0.0, 0.0, 1.0),
}
# The table's first zeta law is nearly always 1.
_CLEARER = {"Zeta": (2.0,)}


class Case(NamedTuple):
    family: Family
    parameters: tuple

    def __str__(self):
        return f"{self.family.name}({', '.join(f'{x:g}' for x in self.parameters)})"


CASES = [
    Case(family, _CLEARER.get(family.name, family.samplers[0]))
    for family in FAMILIES
    if not all(x.whole for x in family.cls._domains.values())
] + [Case(BY_NAME[name], parameters) for name, parameters in _HARD.items()]


def covered(case, size, count, method=None):
    """Return for each parameter how many 95% intervals held it, and how many fits converged. NaN misses."""
    law = case.family(case.parameters, Generator(2026).child(str(case), size))
    fixed = {name: getattr(law, name) for name, x in law._domains.items() if x.whole}
    fits = case.family.cls.fit(law.sample((size, count)), fixed=fixed)
    return {
        name: (np.sum((low <= getattr(law, name)) & (getattr(law, name) <= high)), np.sum(fits.converged))
        for name, (low, high) in fits.interval(method=method).items()
    }
