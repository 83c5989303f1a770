"""What plots show."""

import sys

import attrs
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from distlib import distributed
from distlib.distributions import (
    BinomialDistribution,
    ExponentialDistribution,
    GeometricDistribution,
    NormalDistribution,
    ParetoDistribution,
    ZipfDistribution,
)
from tests.helpers.derived import every_law


@every_law
@pytest.mark.parametrize(
    ("kind", "function"),
    [("density", "pdf"), ("cumulative", "cdf"), ("survival", "sf"), ("hazard", "hazard")],
)
def test_the_curve_is_the_function_over_the_body_of_the_law(family, kind, function):
    law, ax = family(), Figure().subplots()
    assert law.plot(kind, ax) is ax
    x, y = ax.lines[0].get_data()
    np.testing.assert_array_equal(y, getattr(law, function)(x))
    assert x[0] <= law.ppf(0.1) <= law.ppf(0.75) <= x[-1]
    # A steep zeta law has both quantiles at one.
    assert law.ppf(0.1) < law.ppf(0.75) or family.name == "Zeta"
    assert bool(ax.collections) == (family.is_discrete and kind in ("density", "hazard"))


@pytest.mark.parametrize("scale", [None, "linear", "log"])
@pytest.mark.parametrize("kind", ["density", "cumulative", "survival"])
@pytest.mark.parametrize(
    "law", [ParetoDistribution(None, 1, 1.1), ZipfDistribution(None, 10**6, 1.5)], ids=repr
)
def test_no_sample_is_hidden(law, kind, scale):
    claims = attrs.evolve(law, rng=0).sample(5000)
    ax = law.plot(kind, Figure().subplots(), [*claims, np.nan], xscale=scale, yscale=scale)
    assert ax.get_xscale() == (scale or "symlog")
    assert ax.get_xlim()[0] <= claims.min() < claims.max() <= ax.get_xlim()[1]
    heights, edges, _ = ax.patches[0].get_data()
    if kind == "density":
        assert heights @ np.diff(edges) == pytest.approx(1)
    else:
        np.testing.assert_allclose(
            heights, np.mean((claims[:, None] > edges[:-1]) == (kind == "survival"), axis=0)
        )


@pytest.mark.parametrize(
    "law", [ExponentialDistribution(rng=0, scale=4), GeometricDistribution(rng=0, p=0.25)], ids=repr
)
def test_the_samples_hazard_is_deaths_over_exposure(law):
    heights, _, _ = law.plot("hazard", Figure().subplots(), 200_000).patches[0].get_data()
    np.testing.assert_allclose(heights[:5], 0.25, 0.05)


def test_a_quantile_plot():
    x, y = NormalDistribution().plot("qq", Figure().subplots(), [3, 1]).lines[0].get_data()
    np.testing.assert_allclose([x, y], [stats.norm.ppf([0.25, 0.75]), [1, 3]])


def test_styles_and_legends():
    ax = NormalDistribution(mu=1 / 3, sigma=12345.678).plot(ax=Figure().subplots())
    BinomialDistribution(n=10, p=0.5).plot(ax=ax, label="mine", color="red", ls=":")
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "Normal(mu=0.3333, sigma=1.235e+04)",
        "mine",
    ]
    assert (ax.lines[1].get_color(), ax.lines[1].get_linestyle()) == ("red", ":")


def test_batches_huge_counts_and_errors():
    assert len(NormalDistribution(mu=[0, 1, 2]).plot(ax=Figure().subplots()).lines) == 3
    assert BinomialDistribution(n=10**15, p=0.5).plot(ax=Figure().subplots()).lines[0].get_xdata().size <= 81
    with pytest.raises(ValueError, match=r"kind must be .*'pdf'"):
        NormalDistribution().plot("pdf")
    with pytest.raises(ValueError, match=r"positive on a log scale, got -1\.0"):
        NormalDistribution().plot(ax=Figure().subplots(), samples=[-1, 2], xscale="log")
    with pytest.raises(ValueError, match=r"\(11,\)"):
        NormalDistribution(mu=np.arange(11)).plot()


def test_a_missing_extra_is_named(monkeypatch):

    for module, extra, use in (
        ("matplotlib.pyplot", "plot", NormalDistribution().plot),
        ("dask.array", "dask", lambda: distributed.sample(NormalDistribution(), 3)),
        ("ml_dtypes", "bfloat16", lambda: NormalDistribution().sample(dtype="bfloat16")),
    ):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ImportError, match=rf"\[{extra}\]"):
            use()
