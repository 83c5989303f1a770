"""The noncentral t and F laws, and the skew normal."""

import sys

from scipy import stats

from tests.helpers.oracle import skewed
from tests.helpers.rows import Family, Wild

GREATEST = sys.float_info.max


def _skew_normal(pick):
    size = pick.choice(pick.scale, pick.shape)() if isinstance(pick, Wild) else pick.shape()
    return *pick.placed(), pick.choice(1, -1) * size


def _noncentrality(pick, mild, wild):
    """Return a size up to one of these powers of ten, as far as the oracle's sums are affordable."""
    if isinstance(pick, Wild):
        return 10 ** pick.between(pick.choice(-20, -1, 0), wild)
    return 10 ** pick.between(-1, mild)


def _noncentral_f(pick):
    # SciPy's density underflows in the tail of a df2 below one.
    df2 = pick.shape() if isinstance(pick, Wild) else 1 + pick.shape()
    return pick.shape(), df2, _noncentrality(pick, 2, 3.7)


ROWS = [
    Family(
        "SkewNormal",
        _skew_normal,
        lambda location, scale, shape: stats.skewnorm(shape, location, scale),
        [(1.0, 2.0, 3.0), (0.0, 1.0, -0.5), (0.0, 1.0, 1e200)],
        ((0, 1, 0), (0, 1, 1), (0, 1, -1.0001), (0, 1, 500), (0, 1, 1e300)),
        bound=6e-14,
        oracle=skewed.skew_normal,
        summaries=skewed.skew_normal_summaries,
        hard=tuple((0, 1, shape) for shape in (5e-324, 1e-10, 0.999, 1.5, -GREATEST)),
    ),
    Family(
        "NoncentralT",
        lambda pick: (pick.shape(), pick.choice(1, -1) * _noncentrality(pick, 0.5, 1.8)),
        stats.nct,
        [(9.0, 1.5), (0.5, -2.0), (1e9, 30.0)],
        ((3, 0), (1, 1), (1000, 23), (5, -120), (1e20, 2)),
        bound=3e-13,
        oracle=skewed.noncentral_t,
        summaries=skewed.noncentral_t_summaries,
        hard=tuple((df, shift) for df in (1e-10, 2.5, 3.5, 4, 4.000001, 1e14, 1e300) for shift in (0, -1e7)),
    ),
    Family(
        "NoncentralF",
        _noncentral_f,
        stats.ncf,
        [(5.0, 12.0, 3.0), (0.5, 1.0, 0.7), (1e6, 3.0, 1e4)],
        ((10, 5, 0), (2, 2, 1), (3, 20, 2e4), (1e-10, 1e-10, 50), (1e15, 1e15, 100)),
        bound=4e-13,
        oracle=skewed.noncentral_f,
        summaries=skewed.noncentral_f_summaries,
        hard=tuple(
            (df1, df2, noncentrality)
            for df1 in (1e-10, 1e300)
            for df2 in (5, 7, 8.01, 1e300)
            for noncentrality in (0, 1e15)
        ),
    ),
]
