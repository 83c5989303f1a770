"""Each family's skewness, kurtosis, entropy, mode and divergence against mpmath."""

import contextlib
import itertools
import sys

import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from tests.helpers.families import BY_NAME, INF, every_family
from tests.helpers.oracle import summaries
from tests.helpers.oracle.summary_errors import worst_divergence, worst_summary
from tests.helpers.rows import Mild, Wild

BOUND = 1e-12
NAMES = ("skewness", "excess_kurtosis", "entropy", "mode")
LEAST, GREATEST = 5e-324, sys.float_info.max
SHAPES = (1e-300, 1e-30, 0.5, 1, 1e30, 1e300)
PLACES = ((0, LEAST), (-GREATEST, GREATEST), (GREATEST, 1))

# The ends of each domain, the seams between methods, and modes that one rounding error would move.
HARD = {
    "Binomial": [
        *((n, p) for n in (2, 9, 2**53 - 1, 2**53) for p in (0.1, 0.3, 1 / 3, 0.75, 1, LEAST)),
        (40000, 0.5),
        (10**7, 1.002e-3),
    ],
    "Poisson": [(3,), (1,), (LEAST,), (9999,), (1e4,), (1e8,), (2.0**53,), (1e40,), (1e300,)],
    "Geometric": [(LEAST,), (1 - 2**-53,)],
    "NegativeBinomial": [
        *((r, p) for r in (2, 11, 1e40) for p in (0.1, 0.25, 1e-20)),
        (1e30, 1e-300),
        (2.0**54, 0.75),
        (1 + 3 * 0.1, 0.1),
        (6001, 0.4),
        (2, 9e-9),
        (0.5, 1e-33),
        (1e-100, 1 - 2**-53),
    ],
    "Hypergeometric": [
        *((size, k, n) for size in (2, 3, 4) for k in range(1, size) for n in range(1, size)),
        *((size, size - k, size - 3) for size in (2**53 - 1, 2**53) for k in (0, 1, 2**52 + 1)),
        (2**53, 2**53, 2**53),
        (2**53 - 2, 2**52 - 1, 2**52 - 1),
        (160000, 80000, 80000),
        (10**7, 330000, 330000),
    ],
    "Zipf": [(2, 201), (10**6, 1000), (3, 1500)],
    "LogNormal": [(0, 2e-12), (0, 1e-200), (0, 13.3), (0, 21.7), (1e10 + 3, 1e5 + 1e-5), (-1, 1e200)],
    "Gamma": [(shape, scale) for shape in SHAPES for scale in (LEAST, GREATEST)],
    "ChiSquared": [(df,) for df in SHAPES],
    "Nakagami": [*((shape, GREATEST) for shape in SHAPES), (0.499, LEAST), (0.501, LEAST)],
    "Beta": [*itertools.product(SHAPES, SHAPES), (2, 1e12), (1e12, 2e12), (1e12, 1e12 + 1)],
    "T": [(df, 0, 1) for df in (*SHAPES, 2.5, 3.5, 4, 4.000001, GREATEST, INF)],
    "F": [*itertools.product(SHAPES, SHAPES), *((3, df) for df in (5, 6, 7, 8, 8.01)), (1e-9, 1.000001e-9)],
    "TruncatedNormal": [
        *((0, 1, low, high) for low in (-30, -3, -1, -0.01, 0) for high in (0.01, 0.99, 1.01, 2, 9, 31)),
        (0, 1, 100, 101),
        (0, 1, 100, 100 + 1e-9),
        (0, 1, 1e-40, 1e-40 + 1e-50),
        (-1e99, 1, 0, INF),
    ],
    "FoldedNormal": [
        *((mu, 3) for mu in (1e-9, 3, 3 + 1e-15, 3.001, 4, 6, 12, 19.2, 19.3, 27.1, 110)),
        (1e15, 1),
        *PLACES,
    ],
    "Weibull": [(shape, 3) for shape in (*SHAPES, 4e-309, 0.002, 0.003, 0.005, 0.999, 1.001, 3.6, 1e6, 8e11)],
    "Pareto": [(LEAST, shape) for shape in (*SHAPES, 2.5, 3, 3.5, 4, 4.000001, GREATEST)],
    "LogUniform": [(1, 7.38), (1, 7.4), (LEAST, GREATEST), (1, 1 + 2**-52)],
    "Uniform": [(0, LEAST), (-GREATEST, GREATEST)],
    "Triangular": [(0, LEAST, 3 * LEAST), (-GREATEST, -GREATEST, GREATEST)],
    "Trapezoidal": [(0, 1e-20, 1, 1), (0, LEAST, 2 * LEAST, 5 * LEAST)],
    **dict.fromkeys(("Normal", "Levy", "Cauchy", "Gumbel", "Laplace", "Logistic"), PLACES),
}


def rows_of(family, count):
    uniform = np.random.default_rng(8).random
    picked = [family.pick(kind(uniform)) for kind in (Mild, Wild, Wild) for _ in range(count)]
    return [*family.samplers, *family.edges, *HARD.get(family.name, family.hard), *picked]


def law_of(family, rows, device):
    return family([device.put(column) for column in np.array(rows, float).T])


@every_family
def test_summaries(family, device):
    rows = rows_of(family, 4 if family.is_discrete or family.name == "FoldedNormal" else 20)
    law = law_of(family, rows, device)
    # The entropy and the mode of these two have no formula to compare with: see test_skewed.py.
    names = NAMES[:2] if family.name in ("NoncentralT", "NoncentralF") else NAMES
    columns = [to_host(getattr(law, name)).tolist() for name in names]
    results = list(zip(*columns, strict=True))
    error, row, column = worst_summary(family, rows, results)
    assert error < BOUND, (rows[int(row)], names[int(column)], results[int(row)])


@every_family
@pytest.mark.ptx
def test_a_gpu_and_scalars_give_the_summaries_of_host_arrays(family, gpu):
    rows = family.samplers[:2]
    on_host = family(np.array(rows, float).T)
    for name in NAMES:
        expected = getattr(on_host, name)
        np.testing.assert_allclose(to_host(getattr(law_of(family, rows, gpu), name)), expected, BOUND)
        np.testing.assert_allclose([getattr(family(row), name) for row in rows], expected, BOUND)


def pairs_of(family, count):
    """Return pairs of parameters: unrelated, and with some or all moved by an ulp to a few times."""
    rng = np.random.default_rng(9)
    rows = np.array(rows_of(family, count), float)
    pairs = []
    for row in rows:
        moved = rng.choice([0, 1, 1, -1], (6, row.size)) * rng.choice([1, rng.random()], (6, row.size))
        with np.errstate(over="ignore"):
            near = row * np.exp(moved * [[2**-52], [1e-12], [1e-7], [1e-3], [0.4], [3]])
        for other in (row, *near, *rng.choice(rows, 2)):
            if family.name in ("Binomial", "NegativeBinomial"):
                other[0] = row[0]
            elif family.name == "UniformDiscrete":
                other = np.round(other)
            with contextlib.suppress(ValueError):
                family(other.tolist())
                pairs.append((row.tolist(), other.tolist()))
    return pairs


@pytest.mark.parametrize("name", summaries.DIVERGENCES)
def test_divergences_within_a_family(name, device):
    family = BY_NAME[name]
    pairs = pairs_of(family, 8)
    own, other = (law_of(family, rows, device) for rows in zip(*pairs, strict=True))
    results = to_host(own.kl_divergence(other)).tolist()
    for pair, result in zip(pairs, results, strict=True):
        assert result >= 0, pair
    error, place = worst_divergence(family, pairs, results)
    assert error < BOUND, (pairs[int(place)], results[int(place)])


@pytest.mark.parametrize("name", summaries.DIVERGENCES)
@pytest.mark.ptx
def test_a_gpu_and_scalars_give_the_divergences_of_host_arrays(name, gpu):
    family = BY_NAME[name]
    own, other = zip(*pairs_of(family, 0)[:9], strict=True)
    expected = family(np.array(own).T).kl_divergence(family(np.array(other).T))
    on_gpu = law_of(family, own, gpu).kl_divergence(law_of(family, other, gpu))
    np.testing.assert_allclose(to_host(on_gpu), expected, BOUND)
    scalars = [family(a).kl_divergence(family(b)) for a, b in zip(own, other, strict=True)]
    np.testing.assert_allclose(scalars, expected, BOUND)


def test_checked_hypergeometric_parameters_are_judged_once_and_others_each_time(monkeypatch):
    family, wide = BY_NAME["Hypergeometric"], (10**11, 5 * 10**10, 5 * 10**10)
    draws = np.array([10])
    checked, unchecked = family((*wide[:2], draws)), family((*wide[:2], draws), validate=False)
    assert checked.cdf(5) == unchecked.cdf(5)
    draws[0] = wide[2]
    for law in (unchecked, checked._with_parameters({"draws": draws}), family(wide)):
        for _ in range(2):
            with pytest.raises(ValueError, match="variance of at most 1e9"):
                law.cdf(5)
    monkeypatch.delattr(family.cls, "_too_wide")
    assert checked.cdf(10) == 1
