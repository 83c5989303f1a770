"""Laws of extremes, lifetimes and losses."""

import sys

from scipy import stats

from tests.helpers.oracle import extremes as exact
from tests.helpers.rows import Family, Wild

LEAST, GREATEST = 5e-324, sys.float_info.max


def _tailed(pick):
    if not isinstance(pick, Wild):
        return *pick.placed(), pick.choice(-1, 1) * pick.between(0.02, 0.95)
    decades = pick.choice((-20, -2), (-2, 0.5), (-2, 0.5), (0, 4), (-320, 100))
    return *pick.placed(), pick.choice(-1, 1) * 10 ** pick.between(*decades)


def _passage(pick):
    mu = pick.scale()
    decades = pick.choice((-15, 15), (-3, 3)) if isinstance(pick, Wild) else (-1.5, 2)
    return mu, mu * 10 ** pick.between(*decades)


def _burr(pick):
    if isinstance(pick, Wild):
        return pick.shape(), pick.shape(), pick.scale()
    return 10 ** pick.between(-0.3, 1.3), 10 ** pick.between(-0.5, 1.5), pick.scale()


_TAILED_SAMPLERS = [
    (1.5, 2.0, 0.1),
    (0.0, 1.0, 0.0),
    (-1.0, 3.0, -0.4),
    (0.0, 1.0, -2.0),
    (0.0, 1e-30, 200.0),
]
_TAILED_EDGES = (
    *((0, 1, shape) for shape in (0, 1e-15, -1e-8, LEAST, 1, -1, -0.3, -30)),
    # An end at zero, which doubles approach far more closely than any other.
    (3, 6, 2),
    (-3, 0.75, -0.25),
    (0, 1e-300, 5),
    (0, LEAST, 0.3),
    (-1e308, 1e308, -0.5),
)
_TAIL_SHAPES = (
    -1e100,
    -150,
    -60,
    -1.001,
    -0.999,
    -0.0626,
    0.0624,
    0.0626,
    0.2499999,
    0.25,
    1 / 3,
    0.4,
    0.5,
    1e100,
)

ROWS = [
    Family(
        "GeneralizedExtremeValue",
        _tailed,
        lambda location, scale, shape: stats.genextreme(-shape, location, scale),
        _TAILED_SAMPLERS,
        _TAILED_EDGES,
        bound=1e-14,
        oracle=exact.generalized_extreme_value,
        summaries=exact.generalized_extreme_value_summaries,
        hard=tuple((0, 3, shape) for shape in (*_TAIL_SHAPES, -0.72, -0.74, -0.2776, 1e-4)),
    ),
    Family(
        "GeneralizedPareto",
        _tailed,
        lambda location, scale, shape: stats.genpareto(shape, location, scale),
        _TAILED_SAMPLERS,
        _TAILED_EDGES,
        bound=1e-14,
        oracle=exact.generalized_pareto,
        summaries=exact.generalized_pareto_summaries,
        hard=tuple((0, 3, shape) for shape in _TAIL_SHAPES),
    ),
    Family(
        "InverseGaussian",
        _passage,
        lambda mu, shape: stats.invgauss(mu / shape, scale=shape),
        [(1.5, 4.0), (1.0, 0.01), (2.0, 1e9), (1e20, 1.0), (1e200, 1.0)],
        ((1.65, 590), (0.001, 1), (1, 1), (1, 1e26), (1e40, 1)),
        bound=2e-14,
        oracle=exact.inverse_gaussian,
        summaries=exact.inverse_gaussian_summaries,
        hard=((1, 249), (1, 251), (1, 2e-20), (GREATEST, LEAST), (LEAST, GREATEST), (GREATEST, GREATEST)),
    ),
    Family(
        "InverseGamma",
        lambda pick: (pick.shape(), pick.scale()),
        lambda shape, scale: stats.invgamma(shape, scale=scale),
        [(6.5, 2.0), (0.05, 1.0), (0.999, 1.0), (1.0, 3.0), (1e12, 1e12)],
        ((1, 1), (2, 1), (1e-3, 1e-300), (2.0**53, 1), (49.9, 1), (50, 1)),
        bound=2e-14,
        oracle=exact.inverse_gamma,
        summaries=exact.inverse_gamma_summaries,
        hard=tuple((shape, GREATEST) for shape in (1e-300, 2.5, 3, 3.5, 4, 4.000001, 1e30, 1e300)),
    ),
    Family(
        "LogLogistic",
        lambda pick: (pick.shape(), pick.scale()),
        lambda shape, scale: stats.fisk(shape, scale=scale),
        [(6.0, 2.0), (0.3, 1.0)],
        ((1, 1), (2, 1), (2.000001, 1), (1e9, 1), (0.02, 1e-300)),
        bound=1e-15,
        oracle=exact.log_logistic,
        summaries=exact.log_logistic_summaries,
        hard=tuple((shape, 3) for shape in (1e-300, 2.5, 3, 3.000001, 4, 4.000001, 15.9, 16.1, 1e18, 1e300)),
    ),
    Family(
        "Burr",
        _burr,
        lambda c, k, scale: stats.burr12(c, k, scale=scale),
        [(2.5, 3.0, 2.0), (0.5, 0.8, 1.0), (100.0, 0.01, 1.0), (2.0, 1e12, 1e6)],
        ((1, 1, 1), (3, 1 / 3, 1), (0.1, 20.000001, 1), (1e12, 1e-11, 1), (2, 1e40, 1), (0.02, 500, 1e100)),
        bound=3e-15,
        oracle=exact.burr,
        summaries=exact.burr_summaries,
        hard=(
            *((c, k, 3) for c in (0.9, 1.1, 15, 17, 1e6, 1e35) for k in (0.3, 1, 4.5, 17, 1e9)),
            *((1e-9, 1 + step, 1) for step in (1e-12, 9e-4, -1.1e-3)),
            (0.01, 401, 1),
            (1e40, 1e-39, 1),
        ),
    ),
    Family(
        "Rayleigh",
        lambda pick: (pick.scale(),),
        lambda scale: stats.rayleigh(scale=scale),
        [(2.0,)],
        ((1,), (1e308,), (1e-308,)),
        bound=1e-15,
        oracle=exact.rayleigh,
        summaries=exact.rayleigh_summaries,
        hard=((LEAST,), (GREATEST,)),
    ),
]
