"""Laws whose densities hold a Bessel function."""

import math

from scipy import stats

from tests.helpers.oracle import bessel
from tests.helpers.rows import Family, Wild


def _size(pick):
    """Return a parameter at which the oracle's sums are short. The edges have greater ones."""
    if isinstance(pick, Wild):
        return 10 ** pick.between(*pick.choice((-10, 1), (-1, 2), (0, 4)))
    return pick.shape()


def _rice(pick):
    sigma = pick.scale()
    return sigma * math.sqrt(_size(pick)), sigma


def _von_mises(pick):
    return pick.between(-4, 4) * pick.choice(0, 1), pick.shape() / 3


def _scipy_von_mises(mu, kappa):
    # SciPy's `vonmises` has the whole line for its support.
    return stats.vonmises_line(kappa, mu)


ROWS = [
    Family(
        "NoncentralChiSquared",
        lambda pick: (_size(pick), _size(pick)),
        stats.ncx2,
        [(3.0, 5.0), (2.999, 5.0), (0.4, 1.5), (2.0, 0.0), (1.0, 400.0)],
        (
            (2, 2),
            (1, 0),
            (1e-10, 1e-10),
            (1e-3, 30),
            (47.9, 1e-3),
            (82, 0.1),
            (5, 1e6),
            (1e17, 3),
            (1e14, 1e15),
        ),
        bound=6e-14,
        oracle=bessel.noncentral_chi_squared,
        summaries=bessel.noncentral_chi_squared_summaries,
        hard=(
            (1e-300, 0),
            (1e-300, 1380),
            (2, 2.1),
            (2, 30),
            (2.001, 1),
            (1.001e5, 0),
            (1e300, 1e300),
            (3, 2.1e8),
        ),
    ),
    Family(
        "Rice",
        _rice,
        lambda nu, sigma: stats.rice(nu / sigma, scale=sigma),
        [(2.0, 1.5), (0.0, 1.0), (90.0, 3.0)],
        ((0, 1), (4.9, 1), (1e-200, 1), (1e307, 1e307), (3e5, 0.7), (9e8, 1), (2e9, 1)),
        bound=3e-15,
        oracle=bessel.rice,
        summaries=bessel.rice_summaries,
        hard=((9.999, 1), (10, 1), (12.9, 1), (13, 1), (9999, 1), (1e4, 1), (1e30, 1), (5e-324, 5e-324)),
    ),
    Family(
        "Skellam",
        lambda pick: (_size(pick), _size(pick)),
        stats.skellam,
        [(5.0, 3.0), (19.9, 20.0), (1000.5, 0.1), (300.0, 400.0), (0.0, 4.0)],
        ((0, 0), (7, 0), (0, 30), (1e-300, 1e-300), (12, 12), (1000, 1), (1e9, 3e8), (2.0**52, 2.0**52)),
        bound=2e-15,
        oracle=bessel.skellam,
        summaries=bessel.skellam_summaries,
        hard=(
            (5, 1e-20),
            (1e-20, 5),
            (0, 5),
            (5000, 5000),
            (2e7 + 0.49, 2e7),
            (2e7, 2e7 + 0.51),
            (2.0**52, 0),
        ),
    ),
    Family(
        "VonMises",
        _von_mises,
        _scipy_von_mises,
        [(0.5, 2.0), (0.0, 0.0), (-3.0, 1e-9), (0.0, 1e12)],
        ((0, 0), (0, 19.9), (0, 20.1), (0, 350), (0, 730), (1e6, 3), (0, 1e40)),
        bound=6e-14,
        oracle=bessel.von_mises,
        summaries=bessel.von_mises_summaries,
        hard=((0, 5e-324), (0, 24.9), (0, 25.1), (0, 1e300)),
    ),
]
