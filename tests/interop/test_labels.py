"""Arrays with labels are never paired against them."""

import importlib
import operator
import pickle

import numpy as np
import pytest

from distlib import distributions as d
from distlib.random import Generator
from distlib.special.beta import log_beta

pytestmark = pytest.mark.interop
Normal, Weibull, Empirical = d.NormalDistribution, d.WeibullDistribution, d.EmpiricalDistribution
VALUES = np.random.default_rng(0).uniform(0.1, 0.9, (6, 3))
ROWS = np.arange(12.0).reshape(6, 2)


@pytest.fixture(scope="module")
def pd():
    return importlib.import_module("pandas")


@pytest.fixture(scope="module")
def xr():
    return importlib.import_module("xarray")


@pytest.fixture(params=["pandas", "xarray"])
def column(request, pd, xr):
    keys = list("abcdef")
    if request.param == "pandas":
        return lambda i: pd.Series(VALUES[:, i], keys)
    return lambda i: xr.DataArray(VALUES[:, i], {"row": keys})


def rows_like(a):
    """Return a batch of finite laws that has the labels of a column."""
    return Empirical(values=ROWS) + a


MEETINGS = {
    "constructor": lambda a, b: Normal(mu=a, sigma=b).mean,
    "unchecked": lambda a, b: Normal(mu=a, sigma=b, validate=False).mean,
    "gamma moments": lambda a, b: d.GammaDistribution.from_moments(mean=a, standard_deviation=b).shape,
    "from_moments": lambda a, b: d.LogNormalDistribution.from_moments(mean=a, standard_deviation=b).mu,
    **{
        name: lambda a, b, name=name: getattr(Normal(mu=a), name)(b)
        for name in (
            "pdf",
            "logcdf",
            "sf",
            "ppf",
            "isf",
            "hazard",
            "probability",
            "interval",
            "limited_mean",
            "crps",
        )
    },
    "ilogsf": lambda a, b: Normal(mu=a).ilogsf(-b),
    "interval's ends": lambda a, b: Normal().probability(a, b + 1),
    "divergence": lambda a, b: Normal(mu=a).kl_divergence(Normal(mu=b)),
    "truncate": lambda a, b: Normal(mu=a).truncate(b).cdf(1),
    "affine": lambda a, b: (Normal() * a + b).mean,
    "difference": lambda a, b: (-(Normal() - a)).cdf(b),
    "exp": lambda a, b: Normal(mu=a).exp().cdf(b),
    "log": lambda a, b: d.LogNormalDistribution(mu=a).log().cdf(b),
    "mixture": lambda a, b: d.MixtureDistribution(None, [Normal(mu=a), Normal(mu=b)]).mean,
    "zero_inflated": lambda a, b: d.PoissonDistribution(rate=a).zero_inflated(b).mean,
    "empirical": lambda a, b: Empirical(values=a, weights=b).mean,
    "finite truncate": lambda a, b: rows_like(a).truncate(b).mean,
    "finite hazard": lambda a, b: rows_like(a).exp().hazard(b),
    "finite shortfall": lambda a, b: rows_like(a).expected_shortfall(b),
    "categories": lambda a, b: d.CategoricalDistribution(weights=a).kl_divergence(
        d.CategoricalDistribution(weights=b)
    ),
    "coordinates": lambda a, b: d.MultivariateNormalDistribution(mu=a, covariance=np.eye(6)).logpdf(b),
    "special": log_beta,
    "censoring": lambda a, b: Weibull.fit(a, right_censored=b > 0.7).aic,
    "window": lambda a, b: Weibull.fit(a, truncation=(b / 10, np.inf)).aic,
    "fixed": lambda a, b: Normal.fit(a, fixed={"sigma": b}).aic,
    "two options": lambda a, b: Normal.fit(VALUES, weights=a, fixed={"sigma": b}).aic,
    "weights": lambda a, b: Empirical.fit(a, weights=b).aic,
    "trials": lambda a, b: (
        d.MultinomialDistribution.fit(ROWS, weights=a, fixed={"n": 0 * b + ROWS.sum(1)}).aic
    ),
}


@pytest.mark.parametrize("meet", MEETINGS.values(), ids=MEETINGS)
def test_labels_must_agree_wherever_arrays_meet(meet, column):
    a, b = column(0), column(1)
    expected = meet(a.to_numpy(), b.to_numpy())
    for own, other in (a, b), (a, b.to_numpy()), (a.to_numpy(), b):
        np.testing.assert_equal(meet(own, other), expected)
    with pytest.raises(ValueError, match=r"disagree, got '[af]' and '[af]' at index 0.*align.*to_numpy\(\)"):
        meet(a, b[::-1])


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_the_frameworks_constructors(framework, column):
    family = importlib.import_module(f"distlib.{framework}").Normal
    assert family(column(0), column(1)).batch_shape == (6,)
    with pytest.raises(ValueError, match="labels of mu and sigma disagree"):
        family(column(0), column(1)[::-1])


def test_dimensions_must_be_in_one_order(xr):
    square = xr.DataArray(VALUES[:3], dims=("time", "site"))
    np.testing.assert_equal(Normal(mu=square, sigma=square[0]).variance[2], VALUES[0] ** 2)
    for other in square.T, square[:, 0], square[0].rename(site="place"):
        with pytest.raises(ValueError, match=r"dimension '\w+'.*xarray.broadcast.*to_numpy"):
            Normal(mu=square, sigma=other)
    with pytest.raises(ValueError, match="different axes"):
        Normal.fit(square, weights=square.T)
    with pytest.raises(ValueError, match="dimension 'time' on different axes"):
        Normal(mu=square[:, :1]).cdf(square[:, 0])


def test_labels_say_which_way_an_option_goes(pd, xr):
    x, weights = VALUES[:3], VALUES[3]
    frame, square = pd.DataFrame(x, columns=list("abc")), xr.DataArray(x, dims=("time", "site"))
    down, across = pd.Series(weights), pd.Series(weights, list("abc"))
    for data, own in (frame, down), (square, xr.DataArray(weights, dims="time")):
        np.testing.assert_allclose(Normal.fit(data, weights=own).law.mu, np.average(x, 0, weights))
    for data, own in (frame, across), (square, xr.DataArray(weights, dims="site")):
        np.testing.assert_equal(Normal.fit(data, fixed={"sigma": own}).law.sigma, weights)
    with pytest.raises(ValueError, match="ambiguous"):
        Normal.fit(pd.DataFrame(x), weights=down)


def test_frames_of_one_column(pd):
    frame = pd.DataFrame({"t": VALUES[:, 0], "c": VALUES[:, 1] > 0.7}, list("abcdef"))
    expected = Weibull.fit(frame.t, right_censored=frame.c).aic
    for t, c in (["t"], "c"), ("t", ["c"]), (["t"], ["c"]):
        assert np.ravel(Weibull.fit(frame[t], right_censored=frame[c]).aic).tolist() == [expected]
        with pytest.raises(ValueError, match="disagree"):
            Weibull.fit(frame[t], right_censored=frame[c][::-1])
    with pytest.raises(ValueError, match="the same index on different axes"):
        Normal(mu=frame.t).cdf(frame[["t"]])


def test_coordinates_keep_their_names(pd):
    frame = pd.DataFrame(VALUES, columns=list("xyz"))
    turned, family = frame[list("zyx")], d.MultivariateNormalDistribution
    expected = family.fit(VALUES).law.logpdf(VALUES)
    unnamed_rows = frame.cov(ddof=0).reset_index(drop=True)
    for law in (
        family.fit(frame).law,
        family(None, frame.mean(), frame.cov(ddof=0)),
        family(None, frame.mean(), unnamed_rows),
    ):
        np.testing.assert_allclose(law.logpdf(frame), expected)
        with pytest.raises(ValueError, match="disagree"):
            law.logpdf(turned)
    for call in (
        lambda: family(None, turned.mean(), frame.cov()),
        lambda: family(None, VALUES[0], frame.cov()[list("zyx")]),
        lambda: family.fit(frame, fixed={"mu": turned.mean()}),
        lambda: Normal.fit(frame).law.cdf(turned),
    ):
        with pytest.raises(ValueError, match="disagree"):
            call()


def test_what_does_not_meet_is_not_compared(pd):
    a, b = pd.Series([1.0, 2, 4]), pd.Series([4.0, 2, 1], [7, 8, 9])
    assert Empirical(values=a).kl_divergence(Empirical(values=b)) == 0
    assert d.MixtureDistribution(None, [Empirical(values=a), Empirical(values=b)]).mean == pytest.approx(
        7 / 3
    )
    for law in Empirical(values=a), Normal.fit(a).law, Normal(mu=a)[::-1], Normal(mu=a[:1]):
        np.testing.assert_equal(law.cdf(b), law.cdf(b.to_numpy()))
    assert Normal(mu=a) == Normal(mu=a.to_numpy())
    assert b"pandas" not in pickle.dumps((Normal(mu=a), Normal.fit(a.to_frame())))


@pytest.fixture
def table(pd):
    """Return a frame whose two axes differ only in their names."""
    return pd.DataFrame(VALUES[:2, :2], pd.Index([0, 1], name="vs"), pd.Index([0, 1], name="am"))


def test_a_name_on_another_level_or_axis(table, xr):
    by_row = table.mean(axis=1)
    with pytest.raises(
        ValueError, match=r"levels of mu and sigma.*\['vs', 'am'\] and \['am', 'vs'\].*to_numpy"
    ):
        Normal(mu=table.stack(), sigma=table.T.stack())
    for call in (
        lambda: Normal(mu=table, sigma=by_row),
        lambda: Normal(mu=table, sigma=table.T),
        lambda: Normal(mu=table.rename_axis(columns=None), sigma=by_row),
        lambda: Normal(mu=xr.DataArray(table.to_numpy(), dims=("vs", "am")), sigma=by_row),
        lambda: Normal(mu=table.rename_axis(index=None, columns=None), sigma=table).cdf(by_row),
        lambda: Normal(mu=table).kl_divergence(Normal(mu=table.T)),
        lambda: Normal.fit(table, weights=table.T),
        lambda: d.CategoricalDistribution(weights=table).pmf(table.mean()),
    ):
        with pytest.raises(ValueError, match=r"hold '(vs|am)' on different axes.*to_numpy"):
            call()


def test_names_that_show_no_mispairing(table):
    long, by_row = table.stack(), table.mean(axis=1)
    for mu, sigma in (
        (table, table.mean()),
        (table, by_row.to_frame()),
        (table.rename_axis(columns="vs"), by_row),
        (by_row, by_row.rename_axis("engine")),
        (long, long.rename_axis([None, "am"])),
        (long, table.T.stack().reorder_levels(long.index.names).reindex(long.index)),
    ):
        assert Normal(mu=mu, sigma=sigma) == Normal(mu=mu.to_numpy(), sigma=sigma.to_numpy())
    law = d.CategoricalDistribution(weights=by_row)
    np.testing.assert_allclose(law.pmf(by_row.index.to_series()), law.p)


@pytest.mark.parametrize("form", ["p", "weights", "logits"])
def test_categories_out_of_order(form, pd, xr):
    family, p = d.CategoricalDistribution, pd.Series([0, 0, 0, 0, 1, 2, 2, 2]).value_counts(normalize=True)
    for given in p, p.set_axis([0.0, 2.0, 1.0]), pd.DataFrame([p, p]), xr.DataArray(p, dims="k"):
        with pytest.raises(ValueError, match=rf"labels of {form} .* got 2(.0)? at index 1.*sort.*to_numpy"):
            family(**{form: given})
    for given in (
        p.sort_index(),
        p.set_axis(list("cab")),
        p.set_axis([8, 4, 6]),
        pd.DataFrame([p.array] * 2, [1, 0]),
    ):
        assert family(**{form: given}) == family(**{form: given.to_numpy()})


def test_fixed_categories_out_of_order(pd):
    y = pd.Series([True, True, False])
    with pytest.raises(ValueError, match=r"labels of p .* got True at index 0"):
        d.CategoricalDistribution.fit(y, fixed={"p": y.value_counts(normalize=True)})


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_the_frameworks_categories_out_of_order(framework, pd):
    family, weights = importlib.import_module(f"distlib.{framework}").Categorical, pd.Series([3.0, 1], [1, 0])
    assert float(family(weights=weights.sort_index()).mean) == pytest.approx(0.75)
    with pytest.raises(ValueError, match="categories out of order"):
        family(weights=weights)


def test_a_mask_must_agree_with_what_it_picks_from(column, pd):
    a, frame = column(0), pd.DataFrame(VALUES[:, [0] * 4].T * [[1], [2], [3], [4]], columns=list("abcdef"))
    mask, kept = a > 0.5, Normal.fit(frame, fixed={"sigma": [[1], [2], [3], [4]]})
    for pick in (
        lambda m: Normal(mu=a)[m].mu,
        lambda m: Normal(mu=a, sigma=np.ones((2, 1)))[1, m].mu,
        lambda m: Normal(mu=frame)[None, ..., m].mu,
        lambda m: Normal(mu=frame.T)[m].mu,
        lambda m: Normal(mu=frame.T)[m, ..., 0].mu,
        lambda m: d.DirichletDistribution(alpha=frame.T)[m].alpha,
        lambda m: Normal.fit(frame)[m].aic,
        lambda m: Empirical.fit(frame)[m].aic,
        lambda m: kept[m].aic,
        lambda m: Normal.fit(frame.T, axis=1, fixed={"sigma": [1, 2, 3, 4]})[m].aic,
    ):
        np.testing.assert_equal(pick(mask), pick(mask.to_numpy()))
        with pytest.raises(ValueError, match=r"and mask disagree, got 'a' and 'f' at index 0.*mask.to_numpy"):
            pick(mask[::-1])


def test_masks_of_a_table_and_positions(table, pd):
    law = Normal(mu=table)
    assert law[table > 0].batch_shape == (4,)
    assert law[pd.Series([1, 0], ["x", "y"])] == law[::-1]
    for mask in table.T > 0, table.mean() > 0:
        with pytest.raises(ValueError, match="different axes"):
            law[mask]


@pytest.mark.parametrize("combine", [operator.add, operator.sub, operator.mul])
def test_an_array_before_a_law(combine, pd, xr):
    series = pd.Series(VALUES[0], list("abc"))
    for left in series, pd.DataFrame(VALUES, columns=list("abc")):
        law = combine(left, d.ExponentialDistribution())
        assert law == combine(left.to_numpy(), d.ExponentialDistribution())
        for call in (
            lambda law=law: law.cdf(series[::-1]),
            lambda left=left: combine(left, Normal(mu=series[::-1])),
        ):
            with pytest.raises(ValueError, match="disagree"):
                call()
    array = xr.DataArray(series)
    for left in array, array[0], array.variable, array.chunk(), array.to_dataset(name="x"):
        with pytest.raises(TypeError, match="Put the law first"):
            combine(left, Normal())


def test_labels_place_an_option_on_any_axis(pd, xr):
    frame = pd.DataFrame(VALUES, list("abcdef"), list("xyz"))
    counts, depth = (frame * 10).round(), frame.x
    cube = xr.DataArray(np.random.default_rng(0).normal(size=(3, 3, 3)), dims=("lat", "lon", "t"))
    for mu in frame.mean(), frame.mean().to_frame():
        for data, axis in (frame.T, 1), (frame, 0):
            np.testing.assert_allclose(Normal.fit(data, axis=axis, fixed={"mu": mu}).law.sigma, VALUES.std(0))
    for axis, name in enumerate(cube.dims):
        fit = Normal.fit(cube, axis=axis, fixed={"mu": cube.mean(name)})
        np.testing.assert_allclose(fit.law.sigma, cube.std(name))
    fit = d.PoissonDistribution.fit(counts.T, exposure=depth.to_frame(), axis=1)
    np.testing.assert_allclose(fit.law.rate, counts.sum() / depth.sum())
    fit = Empirical.fit(frame.T, weights=depth.to_frame(), axis=1)
    np.testing.assert_allclose(fit.law.mean, np.average(VALUES, 0, depth))
    trials = pd.DataFrame({"k": [1, 2, 5], "n": [4, 5, 7]})
    assert d.BinomialDistribution.fit(trials.k, fixed={"n": trials[["n"]]}).parameters["p"] == pytest.approx(
        0.5
    )
    for call in (
        lambda: Normal.fit(frame.T, axis=1, fixed={"mu": frame.mean()[::-1]}),
        lambda: d.PoissonDistribution.fit(counts.T, exposure=depth.to_frame()[::-1], axis=1),
    ):
        with pytest.raises(ValueError, match=r"labels of data and \w+ disagree"):
            call()


def test_names_place_an_option_where_keys_cannot(table):
    by_row = table.mean(axis=1)
    np.testing.assert_allclose(Normal.fit(table, weights=by_row).law.mu, np.average(table, 0, by_row))
    np.testing.assert_allclose(Normal.fit(table, axis=1, fixed={"sigma": by_row}).law.sigma, by_row)


@pytest.mark.parametrize("name", ["Poisson", "Categorical", "Empirical", "Multinomial", "MultivariateNormal"])
def test_an_axis_by_its_name(name, xr):
    fit = getattr(d, f"{name}Distribution").fit
    data = xr.DataArray(np.random.default_rng(0).poisson(3, (3, 9, 2)), dims=("batch", "cell", "gene"))
    np.testing.assert_equal(fit(data, axis="cell").aic, fit(data, axis=1).aic)
    with pytest.raises(ValueError, match=r"dimensions \('batch', 'cell', 'gene'\), got 'time'"):
        fit(data, axis="time")
    with pytest.raises(TypeError, match=r"axis must be an integer.*got 'cell'"):
        fit(data.to_numpy(), axis="cell")


def test_the_first_label_that_differs(pd):
    for index, got in (
        (lambda x: pd.Index([1, 2, x], dtype="Int64"), "3 and 4"),
        (lambda x: pd.Index([1, None, x], dtype="Int64"), "3 and 4"),
        (lambda x: pd.Index([1, np.nan, x]), "3.0 and 4.0"),
        (lambda x: pd.Index([np.int64(1), np.int64(2), x], dtype=object), "3 and 4"),
        (lambda x: pd.MultiIndex.from_arrays([[1, np.nan, 1], [1, 2, x]]), r"\(1.0, 3\) and \(1.0, 4\)"),
    ):
        with pytest.raises(ValueError, match=f"got {got} at index 2"):
            Normal(mu=pd.Series(1.0, index(3)), sigma=pd.Series(1.0, index(4)))
    plain = pd.Series(1.0, [5, 3])
    assert Normal(mu=plain, sigma=plain.set_axis(plain.index.astype("Int64"))).batch_shape == (2,)


def test_a_dask_array_of_unknown_chunks():
    lazy = importlib.import_module("dask.array").from_array(VALUES[:, 0], 2)
    unknown = lazy[lazy > 0.2]
    for name, call in {
        "data": lambda: Weibull.fit(unknown, right_censored=unknown > 0.8),
        "weights": lambda: Weibull.fit(lazy, weights=unknown),
        "mu": lambda: Normal(mu=unknown),
    }.items():
        with pytest.raises(
            ValueError, match=rf"{name} is a Dask array of unknown chunk.*compute_chunk_sizes"
        ):
            call()


def test_choices_are_neither_mispaired_nor_rounded(pd):
    rng, ids = Generator(1), [2**60 + 1, 2**60 + 3]
    with pytest.raises(ValueError, match="out of order"):
        rng.choice(3, 5, weights=pd.Series([2, 2, 0, 1]).value_counts())
    with pytest.raises(ValueError, match="labels of n and weights disagree"):
        rng.choice(pd.Index(["a", "b"]), weights=pd.Series({"b": 1, "a": 0}))
    with pytest.raises(ValueError, match="range within"):
        rng.choice(range(0, 2**64, 2**20))
    assert rng.position == 0
    assert rng.choice(pd.Index(["a", "b"]), weights=pd.Series([0, 1])) == "b"
    assert (
        sorted(rng.choice(pd.Series([*ids, None], dtype="Int64"), 2, replace=False, weights=[1, 1, 0])) == ids
    )
    assert sorted(rng.permutation(pd.DataFrame({"id": ids, "x": [0.5, 1]}))[:, 0]) == ids
