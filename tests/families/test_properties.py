"""Agreement with SciPy where SciPy is sound, and the identities between a law's functions."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import GammaDistribution, MultivariateNormalDistribution
from distlib.model.support import Computed
from tests.helpers.derived import every_continuous_law, every_discrete_law, every_law
from tests.helpers.families import FAMILIES, every_family
from tests.helpers.rows import Mild

LEVELS = np.array([0.001, 0.0213, 0.1771, 0.4331, 0.7717, 0.9613, 0.999])


def parameters_of(family, data):
    return family.pick(Mild(lambda: data.draw(st.integers(0, 9973)) / 9973))


@every_family
def test_the_declared_support_is_the_kernels(family):
    declared = family.cls._family_support
    for parameters in family.samplers:
        law, named = family(parameters), dict(zip(family.cls._names, parameters, strict=True))
        ends = law.support_lower_bound, law.support_upper_bound
        low, high = (named.get(end, end) for end in declared.widest)
        assert low <= ends[0] <= ends[1] <= high
        for side, end in enumerate(ends):
            assert declared.is_finite(side, family.cls._domains) in (None, np.isfinite(end))
            # Only a law that is certain of its value falls short of an end that is stated.
            if not isinstance(declared[side], Computed) and ends[0] < ends[1]:
                assert end == (low, high)[side]


@pytest.mark.parametrize("family", [x for x in FAMILIES if x.cls._locations], ids=lambda x: x.name)
def test_the_declared_locations_shift_the_law(family):
    parameters = family.samplers[0]
    shifts = [3 * (name in family.cls._locations) for name in family.cls._names]
    moved = family(tuple(x + shift for x, shift in zip(parameters, shifts, strict=True)))
    np.testing.assert_allclose(moved.ppf(LEVELS), family(parameters).ppf(LEVELS) + 3, 1e-12, 1e-12)


@every_family
@given(data=st.data())
def test_every_function_agrees_with_scipy(family, data):
    parameters = parameters_of(family, data)
    law = family(parameters)
    if law.support_lower_bound == law.support_upper_bound:
        return
    x = law.ppf(LEVELS)
    with warnings.catch_warnings(action="ignore"):
        theirs = family.scipy(*parameters)
        for name in ("pmf", "logpmf") if family.is_discrete else ("pdf", "logpdf"):
            inside = x[(x > law.support_lower_bound) & (x < law.support_upper_bound)]
            np.testing.assert_allclose(getattr(law, name)(inside), getattr(theirs, name)(inside), 1e-6, 1e-9)
        for name in ("cdf", "sf", "logcdf", "logsf"):
            np.testing.assert_allclose(getattr(law, name)(x), getattr(theirs, name)(x), 1e-6, 1e-9)
        for name in ("ppf", "isf"):
            levels = LEVELS * (1 + 1e-7)  # off the steps of a discrete law
            found = getattr(law, name)(levels)
            below = levels if name == "ppf" else 1 - levels
            # SciPy's search for these quantiles can fail, or is slow, so its cdf judges them.
            if family.name == "Skellam":
                assert ((theirs.cdf(found - 1) < below) & (below <= theirs.cdf(found))).all()
            elif family.name == "VonMises":
                np.testing.assert_allclose(theirs.cdf(found), below, 1e-6, 1e-9)
            else:
                np.testing.assert_allclose(found, getattr(theirs, name)(levels), 1e-6, 1e-9)
        np.testing.assert_allclose(
            [law.support_lower_bound, law.support_upper_bound], theirs.support(), 1e-12, 1e-12
        )
        moments = [theirs.mean(), theirs.var()]
        if family.name == "T" and parameters[0] <= 1:
            # Both tails diverge, so the mean is undefined, though SciPy calls it infinite.
            moments[0] = np.nan
        heavy = ("GeneralizedExtremeValue", "GeneralizedPareto", "LogLogistic", "Burr", "NoncentralF")
        if family.name in heavy or (family.name == "NoncentralT" and parameters[0] > 1):
            # These moments diverge to infinity, though SciPy calls them undefined.
            moments = np.where(np.isnan(moments), np.inf, moments)
        np.testing.assert_allclose([law.mean, law.variance], moments, 1e-6, 1e-9)


@every_law
@given(data=st.data())
def test_identities(family, data):
    law = family(parameters_of(family, data))
    q = np.linspace(0, 1, 201)
    x = law.ppf(q)
    cdf, sf = law.cdf(x), law.sf(x)
    np.testing.assert_allclose(cdf + sf, 1, rtol=3e-16)
    assert (x[1:] >= x[:-1]).all()
    assert (np.diff(cdf) >= 0).all()
    assert (np.diff(sf) <= 0).all()
    np.testing.assert_allclose(law.probability(x[:-1], x[1:]), np.diff(cdf), atol=1e-14)
    assert law.median == x[100]
    assert (x[0], x[-1]) == (law.isf(1), law.isf(0)) == (law.support_lower_bound, law.support_upper_bound)
    assert [law.is_support_lower_bound_inclusive, law.is_support_upper_bound_inclusive] == np.isfinite(
        x[[0, -1]]
    ).tolist()
    assert law.is_support_connected is True
    # Rounding x moves the cdf by up to its change over one ulp, which is much beside a pole.
    around = [
        law.cdf(np.nextafter(x[1:-1], side) - (family.is_discrete and side < 0) * 0.5)
        for side in (-np.inf, np.inf)
    ]
    assert (around[0] - 1e-12 <= q[1:-1]).all()
    assert (q[1:-1] <= around[1] + 1e-12).all()
    np.testing.assert_array_equal(law.interval(0.5), (law.ppf(0.25), law.isf(0.25)))


@every_discrete_law
@given(data=st.data())
def test_masses_sum_to_the_cdf(family, data):
    law = family(parameters_of(family, data))
    first = law.support_lower_bound if law.is_support_lower_bound_inclusive else law.ppf(1e-320)
    k = np.arange(first - 1, min(law.isf(1e-6), 20000) + 2)
    np.testing.assert_allclose(law.probability(k).cumsum(), law.cdf(k + 0.5), rtol=1e-12, atol=1e-300)
    assert not law.probability(k + 0.5).any()
    assert (law.log_probability(k + 0.5) == -np.inf).all()


@every_law
def test_infinities_and_nan(family):
    law, x = family(), [-np.inf, np.inf, np.nan]
    expected = {
        "pdf": [0, 0],
        "logpdf": [-np.inf] * 2,
        "probability": [0, 0],
        "cdf": [0, 1],
        "sf": [1, 0],
        "logcdf": [-np.inf, 0],
        "logsf": [0, -np.inf],
    }
    for name, values in expected.items():
        np.testing.assert_array_equal(getattr(law, name)(x), [*values, np.nan])
    assert law.probability(-np.inf, np.inf) == 1
    assert np.isnan([law.ppf(np.nan), law.isf(np.nan), law.probability(np.nan, 1)]).all()
    assert type(law.cdf(1)) is type(law.mean) is type(law.median) is np.float64


@every_continuous_law
def test_a_point_has_no_probability(family):
    law = family()
    assert (law.probability(law.median), law.log_probability(law.median)) == (0, -np.inf)
    assert not hasattr(law, "pmf")


def test_an_empty_array_keeps_its_other_axes():
    empty, one = np.ones((3, 0)), GammaDistribution(shape=2)
    batch = GammaDistribution(shape=empty)
    vectors = MultivariateNormalDistribution(mu=[0, 0], covariance=np.ones((3, 0, 2, 2)))
    results = one.probability(empty), batch.log_probability(1), *one.interval(empty), *batch.interval(0.5)
    results += batch.truncate(1).is_support_lower_bound_inclusive, vectors.logpdf([0, 0])
    assert [x.shape for x in results] == [(3, 0)] * 8


def test_scipys_tools_take_a_law(device):
    law = GammaDistribution(device.rng(), 3, 2)
    draws = to_host(law.sample(5000))
    assert stats.kstest(draws, law.cdf).statistic == pytest.approx(
        stats.kstest(draws, stats.gamma(3, scale=2).cdf).statistic
    )
    np.testing.assert_allclose(
        stats.probplot(draws, dist=law)[1], stats.probplot(draws, dist=stats.gamma(3, scale=2))[1]
    )
