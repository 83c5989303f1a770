"""What plots show."""

import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from distlib import distributed
from distlib.distributions import BinomialDistribution, CauchyDistribution, NormalDistribution
from tests.families import every_family


@every_family
@pytest.mark.parametrize(
    ("kind", "function"), [("density", "pdf"), ("cumulative", "cdf"), ("survival", "sf")]
)
def test_the_curve_is_the_function_over_the_body_of_the_law(family, kind, function):
    law, ax = family(), Figure().subplots()
    assert law.plot(kind, ax) is ax
    x, y = ax.lines[0].get_data()
    np.testing.assert_array_equal(y, getattr(law, function)(x))
    assert x[0] <= law.ppf(0.1) < law.ppf(0.75) <= x[-1]
    assert bool(ax.collections) == (family.is_discrete and kind == "density")


def test_a_histogram_counts_the_samples_out_of_view():
    law = CauchyDistribution(rng=0)
    heights, edges, _ = law.plot(ax=Figure().subplots(), samples=100_000).patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(law.probability(edges[0], edges[-1]), abs=0.005)


def test_batches_huge_counts_and_errors():
    assert len(NormalDistribution(mu=[0, 1, 2]).plot(ax=Figure().subplots()).lines) == 3
    assert BinomialDistribution(n=10**15, p=0.5).plot(ax=Figure().subplots()).lines[0].get_xdata().size <= 81
    with pytest.raises(ValueError, match=r"kind must be .*'pdf'"):
        NormalDistribution().plot("pdf")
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
