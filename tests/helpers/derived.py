"""Derived laws and users' own, as more rows for the suites that run on every law."""

import inspect
import math
from collections.abc import Callable

import attrs
import mpmath as mp
import numpy as np
import pytest
from scipy import special

from distlib import distributions
from distlib.dispatch.intake import to_host
from distlib.model import POSITIVE, Parameter, family, parameter
from tests.helpers.families import FAMILIES
from tests.helpers.oracle import derived
from tests.helpers.rows import Family, Mild

INF = math.inf


@family
class OwnGamma(distributions.ContinuousDistribution):
    shape: Parameter = parameter(POSITIVE)
    scale: Parameter = parameter(POSITIVE, 1)

    support_lower_bound = 0

    def log_density(self, x):
        z = np.divide(x, self.scale)
        with np.errstate(all="ignore"):
            inside = (
                special.xlogy(self.shape - 1, x)
                - z
                - special.gammaln(self.shape)
                - self.shape * np.log(self.scale)
            )
        return np.where((z < 0) | (z == INF), -INF, inside)[()]


@family
class OwnPoisson(distributions.DiscreteDistribution):
    rate: Parameter = parameter(POSITIVE)

    support_lower_bound = 0

    def log_density(self, x):
        k = np.asarray(x, float)
        with np.errstate(all="ignore"):
            inside = special.xlogy(k, self.rate) - self.rate - special.gammaln(k + 1)
        return np.where((k < 0) | (k == INF) | (k > np.floor(k)), -INF, inside)[()]


class Laws:
    """Builds the library's laws, by the families' short names, with one generator."""

    def __init__(self, rng=None, **options):
        self._rng, self._options = rng, options

    def __getattr__(self, name):
        cls = globals()[name] if name.startswith("Own") else getattr(distributions, f"{name}Distribution")
        return lambda *parameters: cls(self._rng, *parameters, **self._options)

    def Mixture(self, components, weights):
        weights = np.stack(np.broadcast_arrays(*map(to_host, weights)), axis=-1)
        return distributions.MixtureDistribution(self._rng, components, weights, **self._options)


@attrs.frozen
class Derived:
    """A row like `Family`. `build` takes `Laws`, the library's or the oracle's, and the parameters."""

    name: str
    build: Callable
    pick: Callable
    samplers: list[tuple]
    edges: tuple[tuple, ...] = ()
    bound: float = 1e-12

    mixed = Family.mixed

    @property
    def is_discrete(self):
        return isinstance(self(), distributions.DiscreteDistribution)

    @property
    def is_users(self):
        return "Own" in self.name

    @property
    def parameter_names(self):
        return list(inspect.signature(self.build).parameters)[1:]

    def exact(self, parameters):
        return self.build(derived.Laws(), *map(mp.mpf, parameters)).exact

    def __call__(self, parameters=None, rng=None, **options):
        return self.build(Laws(rng, **options), *(self.samplers[0] if parameters is None else parameters))


def _gamma_window(pick):
    shape = min(pick.shape(), 1e6)
    low = (shape + 1) * pick.between(0, 1) * pick.choice(1, 1, 10 ** pick.decades[1], pick.scale() ** 0.02)
    return shape, low, pick.choice(INF, low + (low + 1) * 10 ** pick.between(-3, 1))


def _two_normals(pick):
    return pick.between(0, 1) * pick.choice(3, 10, 100), 10 ** pick.between(-2, 2), 10 ** pick.between(-6, 1)


def _ranked(pick):
    n = max(pick.count(10**4), 1)
    rank = max(pick.count(n), 1)
    return pick.choice(rank, n + 1 - rank), n


def _moderate(pick):
    return 10 ** pick.between(-1, 2)


DERIVED = [
    Derived(
        "TruncatedGamma",
        lambda laws, shape, low, high: laws.Gamma(shape, 1).truncate(low, high),
        _gamma_window,
        [(2.5, 3.0, 9.0), (2.0, 800.0, 801.0), (0.5, 0.0, 1.0), (30.0, 29.0, 29.001)],
        ((2.5, 0, 1e-200), (2.5, 3244, INF), (1e-3, 1e-300, 1e-100), (2, 1e6, INF)),
    ),
    Derived(
        "TruncatedCauchy",
        lambda laws, low, width: laws.Cauchy(0, 1).truncate(low, low + width),
        lambda pick: (float(np.float32(pick.between(-9, 9))), 2.0 ** round(pick.between(-9, 20))),
        [(-1.0, 4.0), (2.0**60, 2.0**63)],
        ((0, INF), (2.0**200, 2.0**203), (0, 2.0**-500)),
    ),
    Derived(
        "TruncatedPoisson",
        lambda laws, rate, low, high: laws.Poisson(rate).truncate(low, high),
        lambda pick: (
            min(pick.shape(), 1e6),
            (low := pick.count(10**4)),
            low + pick.choice(INF, pick.count(1000)),
        ),
        [(3.0, 1.0, INF), (2.7, 402.0, INF), (1e6, 999_990.0, 1_000_003.0)],
        ((1e-12, 1, INF), (3, 2, 2), (1e4, 0, 5), (3, 1.5, 6.5)),
    ),
    Derived(
        "ScaledGamma",
        lambda laws, shape, shift, scale: shift + scale * laws.Gamma(shape, 1),
        lambda pick: (
            min(pick.shape(), 1e12),
            pick.between(-9, 9),
            pick.choice(1, -1) * 10 ** pick.between(-1, 3),
        ),
        [(2.5, 3.0, -2.0), (1.5, -1.0, 0.1)],
        ((1e12, -3e12, 3), (2, 0, 1e-200), (2, 0, -1e200)),
    ),
    Derived(
        "MirroredBeta",
        lambda laws, alpha, beta: (1 - laws.Beta(alpha, beta)) / 3,
        lambda pick: (_moderate(pick) + 1, _moderate(pick) + 1),
        [(2.0, 3.0)],
        # Within the last ulp of the base's support, its functions are extrapolated.
        bound=1e-11,
    ),
    Derived(
        "MirroredBinomial",
        lambda laws, n, p, shift: shift - laws.Binomial(n, p),
        lambda pick: (pick.count(10**12), pick.probability(), pick.count(10**12)),
        [(10.0, 0.3, 4.0), (1000.0, 0.5, -7.0)],
    ),
    Derived(
        "ExpGamma",
        lambda laws, shape, scale: laws.Gamma(shape, scale).exp(),
        lambda pick: (1 + _moderate(pick), 10 ** pick.between(-3, -0.7)),
        [(2.7, 0.1)],
        ((2.7, 2.2),),
    ),
    Derived(
        "LogGamma",
        lambda laws, shape: laws.Gamma(shape, 1).log(),
        lambda pick: (min(pick.shape(), 1e9),),
        [(2.7,), (1e-3,)],
    ),
    Derived(
        "RankedNormal",
        lambda laws, rank, n: laws.Normal(3, 2).order_statistic(rank, n),
        _ranked,
        [(3.0, 10.0), (1.0, 1.0), (1000.0, 1000.0), (1.0, 1e12)],
    ),
    Derived(
        "RankedPoisson",
        lambda laws, rank, n, rate: laws.Poisson(rate).order_statistic(rank, n),
        lambda pick: (*_ranked(pick), min(pick.shape(), 1e5)),
        [(2.0, 5.0, 4.0), (100.0, 100.0, 1e4)],
    ),
    Derived(
        "TwoNormals",
        lambda laws, mu, sigma, weight: laws.Mixture(
            [laws.Normal(0, 1), laws.Normal(mu, sigma)], [1, weight]
        ),
        _two_normals,
        [(4.0, 0.6, 0.3), (100.0, 2.0, 1.0), (1.0, 1.0, 0.0)],
        ((1e9, 1, 3), (0, 1e-9, 1e-3), (5, 1, 1e-200)),
    ),
    Derived(
        "ZeroInflatedPoisson",
        lambda laws, rate, probability: laws.Poisson(rate).zero_inflated(probability),
        lambda pick: (min(pick.shape(), 1e12), pick.probability()),
        [(2.3, 0.25), (500.0, 0.9), (3.0, 0.0)],
        ((3, 1), (1e-9, 0.5)),
    ),
    Derived(
        "Nested",
        lambda laws, shift, weight, high: laws.Mixture(
            [laws.Gamma(2, 1) + shift, 5 - laws.Weibull(3, 2), laws.Laplace(1, 2) / 4], [weight, 1, 2]
        ).truncate(0, high),
        lambda pick: (pick.between(-2, 9), _moderate(pick), pick.choice(INF, 1 + _moderate(pick))),
        [(1.0, 3.0, 8.0), (-2.0, 0.5, INF)],
    ),
    Derived(
        "OwnGamma",
        lambda laws, shape, scale: laws.OwnGamma(shape, scale),
        lambda pick: (_moderate(pick), Mild.scale(Mild(pick.uniform))),
        [(2.5, 2.0), (0.3, 1.0)],
        ((1e4, 1e5), (2, 1e-100)),
        1e-9,
    ),
    Derived(
        "OwnPoisson",
        lambda laws, rate: laws.OwnPoisson(rate),
        lambda pick: (_moderate(pick),),
        [(4.0,), (3000.0,)],
        ((1e-9,),),
        1e-9,
    ),
    Derived(
        "TruncatedOwnGamma",
        lambda laws, shape, low: laws.OwnGamma(shape, 1).truncate(low),
        lambda pick: (_moderate(pick), pick.between(0, 9)),
        [(2.5, 3.0)],
        ((2, 800),),
        1e-9,
    ),
]


def _marked(rows):
    return pytest.mark.parametrize("family", rows, ids=lambda row: row.name)


LAWS = FAMILIES + DERIVED
every_derived = _marked(DERIVED)
every_law = _marked(LAWS)
every_discrete_law = _marked([row for row in LAWS if row.is_discrete])
every_continuous_law = _marked([row for row in LAWS if not row.is_discrete])
every_sampler = pytest.mark.parametrize(
    ("family", "parameters"),
    [
        pytest.param(row, parameters, id=f"{row.name}{parameters}")
        for row in LAWS
        for parameters in row.samplers
    ],
)
