"""The generalized gamma law and Johnson's SU."""

import numpy as np
from scipy import stats

from tests.helpers.oracle import flexible
from tests.helpers.rows import Family, Wild


def _prentice(pick):
    if not isinstance(pick, Wild):
        return pick.between(-3, 3), 10 ** pick.between(-1, 0), pick.choice(1, -1) * pick.between(0.2, 1.5)
    size = 10 ** pick.between(*pick.choice((-20, -2), (-2, 0), (0, 1), (1, 4)))
    return (
        pick.between(-1, 1) * pick.choice(0, 3, 600),
        10 ** pick.between(-1.5, 1),
        pick.choice(1, -1) * size,
    )


def _stacy(mu, sigma, q):
    if np.all(np.abs(q) < 1e-6):
        return stats.lognorm(sigma, scale=np.exp(mu))
    return stats.gengamma(1 / q**2, q / sigma, scale=np.exp(mu) * np.abs(q) ** (2 * sigma / q))


def _johnson(pick):
    if not isinstance(pick, Wild):
        return *pick.placed(), pick.between(-2, 2), 10 ** pick.between(-0.2, 0.7)
    return (
        *pick.placed(),
        pick.between(-1, 1) * pick.choice(0, 1e-9, 3, 100),
        10 ** pick.between(-1.5, pick.choice(1, 12)),
    )


ROWS = [
    Family(
        "GeneralizedGamma",
        _prentice,
        _stacy,
        [
            (1.0, 0.5, 0.6),
            (1.0, 0.2, -0.7),
            (0.0, 0.75, 0.0),
            (-2.0, 1.0, 1e-9),
            (0.5, 0.3, 2.5),
            (0.0, 0.1, -1.25),
        ],
        (
            (0, 1, 1),
            (0, 0.5, 2),
            (0, 1, -1),
            (1, 1, 0.1),
            (1, 1, -0.1414),
            (0, 1, 1e-30),
            (0, 1e-3, 300),
            (700, 0.01, 0.5),
        ),
        bound=1e-12,
        oracle=flexible.generalized_gamma,
        summaries=flexible.generalized_gamma_summaries,
        hard=(
            *(
                (0, sigma, q)
                for sigma in (1e-60, 1e-8, 0.6, 0.63, 5)
                for q in (0, 1e-40, -0.099, 0.1, 0.101, 0.32, 30)
            ),
            *((0, sigma, -1) for sigma in (0.2499, 0.25, 0.3, 0.4, 0.5, 0.99)),
            *((3, 1e-51, q) for q in (1e50, -1e50)),
            (0, 1 / 3, 3),
        ),
    ),
    Family(
        "JohnsonSU",
        _johnson,
        lambda location, scale, gamma, delta: stats.johnsonsu(gamma, delta, location, scale),
        [(1.0, 2.0, -0.5, 2.5), (0.0, 1.0, 1.5, 0.7), (0.0, 1e-20, 0.0, 0.2)],
        ((0, 1, 0, 1), (0, 1e-300, 0, 0.005), (1e308, 1e308, 1, 1), (0, 1e20, 0, 1e20), (0, 1e-9, -40, 2)),
        bound=1e-12,
        oracle=flexible.johnson_su,
        summaries=flexible.johnson_su_summaries,
        hard=tuple(
            (0, 1, gamma, delta)
            for gamma in (0, 1e-20, -1, 8, 100)
            for delta in (0.01, 0.08, 0.125, 1e3, 1e30)
        ),
    ),
]
