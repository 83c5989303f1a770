"""What the tests of PyTorch and JAX share: ordinary parameters, and derivatives that are often wrong."""

import math
from typing import NamedTuple

import mpmath as mp
import numpy as np

from tests.helpers.families import FAMILIES

POINTS = [0.07, 0.43, 0.91]
# Poisson counts, and the shape and the scale of their rate's gamma law before and after them.
COUNTS, PRIOR = [3.0, 7.0, 4.0, 0.0, 6.0], (2.0, 2.0)
POSTERIOR = PRIOR[0] + sum(COUNTS), 1 / (1 / PRIOR[1] + len(COUNTS))
# Laws with much of their mass nearer to an end than a narrow type can tell.
CROWDED = [
    ("Dirichlet", {"alpha": [0.05] * 10}),
    ("Dirichlet", {"alpha": [0.002] * 3}),
    ("Gamma", {"shape": 0.002}),
    ("Beta", {"alpha": 0.002, "beta": 0.05}),
    ("InverseGamma", {"shape": 0.002}),
    ("Weibull", {"shape": 0.01}),
    ("Triangular", {"low": 100.0, "mode": 101.0, "high": 102.0}),
    ("GeneralizedPareto", {"location": 1.0, "shape": -20.0}),
]


def parameters_of(family):
    """Return ordinary parameters by name."""
    return dict(zip(family.parameter_names, family.samplers[0], strict=True))


def laws_of_every_kind(laws):
    """Return a law of each of a package's classes."""
    return [
        *(getattr(laws, family.name)(**parameters_of(family)) for family in FAMILIES),
        laws.Dirichlet([1.0, 2]),
        laws.Categorical(logits=[1.0, 2]),
        laws.Multinomial(5, [0.5, 0.5]),
        laws.Gamma(2).truncate(1).clip(high=3),
        laws.Poisson(2).zero_inflated(0.5),
        laws.Geometric(logits=1),
    ]


class Case(NamedTuple):
    family: str
    parameters: dict
    member: str
    argument: float
    within: str
    true: float

    def __str__(self):
        return f"{self.family}-{self.member}-{self.within}"


def _slope(function, x):
    with mp.workdps(60):
        return float(mp.diff(function, x))


def _beta_quantile_near_one(alpha, beta, q):
    # The upper tail at a distance d from one is d**beta / (beta B), to within a share of about d.
    return -((q * beta * mp.beta(alpha, beta)) ** (1 / beta))


_GAMMA_LEVEL = 1 - 4 * math.exp(-3)
CASES = [
    Case("Poisson", {"rate": 0.0}, "log_prob", 0, "rate", -1),
    Case("Binomial", {"n": 5, "p": 0.0}, "log_prob", 0, "p", -5),
    Case("Binomial", {"n": 5, "p": 1.0}, "log_prob", 5, "p", 5),
    Case("Gamma", {"shape": 2.0}, "icdf", _GAMMA_LEVEL, "shape", 1.3217985181779629),
    Case(
        "TruncatedNormal",
        {"mu": 2.0, "sigma": 0.02, "low": 0, "high": 1},
        "log_prob",
        0.9995,
        "mu",
        -0.25079840471787181,
    ),
    Case(
        "Gamma",
        {"shape": 2.5},
        "log_sf",
        2000.0,
        "shape",
        _slope(lambda a: mp.log(mp.gammainc(a, 2000, regularized=True)), 2.5),
    ),
    Case("Normal", {"mu": 0.0}, "log_cdf", -100.0, "mu", _slope(lambda mu: mp.log(mp.ncdf(-100 - mu)), 0)),
    Case("Exponential", {"scale": 3.0}, "isf", 1e-200, "scale", 200 * math.log(10)),
    # These quantiles round to an end of the support, or to the location.
    Case("Uniform", {"low": 2.0, "high": 5.0}, "icdf", 1e-30, "high", 1e-30),
    Case("Pareto", {"scale": 1.0, "shape": 2.0}, "icdf", 1e-13, "shape", -0.25e-13),
    Case("Logistic", {"location": 1e20, "scale": 1.0}, "icdf", 0.75, "scale", math.log(3)),
    Case(
        "Beta",
        {"alpha": 2.0, "beta": 0.5},
        "isf",
        1e-12,
        "beta",
        _slope(lambda beta: _beta_quantile_near_one(2, beta, mp.mpf(1e-12)), 0.5),
    ),
]


class Hessian(NamedTuple):
    """A member at a point and then parameters, and its formula in mpmath."""

    name: str
    law: object
    member: str
    point: tuple
    exact: object

    def __str__(self):
        return f"{self.name}-{self.member}"

    @mp.workdps(50)
    def true(self):
        places = range(len(self.point))
        orders = [[[(k == i) + (k == j) for k in places] for j in places] for i in places]
        return np.array([[mp.diff(self.exact, self.point, x) for x in row] for row in orders], float)


def _gamma_above(x, shape, scale):
    return mp.gammainc(shape, x / scale, regularized=True)


HESSIANS = [
    Hessian(
        "Gamma", lambda m, p: m.Gamma(*p), "log_sf", (2000.0, 2.5, 1.5), lambda *p: mp.log(_gamma_above(*p))
    ),
    Hessian(
        "Normal", lambda m, p: m.Normal(*p), "log_cdf", (-80.0, 0.5, 2.0), lambda *p: mp.log(mp.ncdf(*p))
    ),
    Hessian(
        "Truncated",
        lambda m, p: m.Gamma(p[0]).truncate(p[1]),
        "log_prob",
        (901.0, 2.5, 900.0),
        lambda x, shape, low: (shape - 1) * mp.log(x) - x - mp.log(mp.gammainc(shape, low)),
    ),
]


# Location-scale families, with their other parameters.
NOT_CENTRED = [("Normal", {}), ("Gumbel", {}), ("T", {"df": 4.0}), ("SkewNormal", {"shape": 2.0})]


def laws_with_mixed_ends(laws):
    inf = float("inf")
    return [
        laws.Normal(0.0, 1.0).truncate([0, 0, -inf, -inf], [inf, 1, 1, inf]),
        laws.GeneralizedPareto(0.0, 1.0, [-0.2, 0.2]),
        laws.GeneralizedExtremeValue(0.0, 1.0, [-0.2, 0, 0.2]),
    ]
