"""A law on a generator other than its own: `with_rng`, and `rvs` as SciPy and scikit-learn call it."""

import functools
import pickle

import attrs
import numpy as np
import pytest
from scipy import sparse, stats

from distlib import distributions as d
from distlib.dispatch.intake import to_host
from distlib.random import Generator
from tests.helpers.vectors import VECTOR_LAWS


@attrs.frozen(eq=False)
class Ramp(d.ContinuousDistribution):
    top: float = 1.0
    support_lower_bound = 0.0

    @property
    def support_upper_bound(self):
        return self.top

    def density(self, x):
        return 2 * x / self.top**2

    def inverse_cumulative_probability(self, q):
        return self.top * np.sqrt(q)


BUILDERS = [
    lambda rng: d.GammaDistribution(rng, 2, 3),
    lambda rng: d.PoissonDistribution(rng, [3, 40]).zero_inflated(0.2),
    lambda rng: d.NormalDistribution(rng).truncate(0, 1).exp() * 2,
    lambda rng: d.MixtureDistribution(None, [d.NormalDistribution(rng), d.TDistribution(rng, 3)], [0.5, 0.5]),
    lambda rng: d.CategoricalDistribution(rng, logits=[0, 1, 2]),
    lambda rng: d.EmpiricalDistribution(rng, [0.5, 7, 9]),
    lambda rng: d.MultinomialDistribution(rng, 9, [0.5, 0.5]),
    lambda rng: d.MultivariateHypergeometricDistribution(rng, [5, 6], 4),
    lambda rng: Ramp(rng, 2.0),
    *VECTOR_LAWS,
]
every_kind = pytest.mark.parametrize("build", BUILDERS)


@every_kind
def test_another_generator_draws_as_if_the_law_were_built_on_it(device, build):
    law, rng = build(Generator(1)), device.rng(2)
    law.sample((3, 2))
    twin, expected = law.with_rng(rng), build(Generator(2)).sample((6, 2))
    assert twin == law
    assert twin.rng is rng
    assert np.array_equal(to_host(twin.sample((2, 2))), expected[:2])
    assert np.array_equal(to_host(pickle.loads(pickle.dumps(twin)).sample((2, 2))), expected[2:4])
    for drawn in law.rvs((4, 2), rng), twin.with_rng(Generator(2).advance(4)).rvs((4, 2)):
        assert type(drawn) is np.ndarray
        assert np.array_equal(drawn, expected[2:])
    assert np.array_equal(law.with_rng(2).sample((6, 2)), expected)
    assert np.array_equal(law.rvs((6, 2), random_state=2), expected)
    assert law.rng.position == 6


def test_no_part_keeps_the_former_generator():
    mixture = BUILDERS[3](Generator(1)).with_rng(None)
    assert pickle.loads(pickle.dumps(mixture)).rng is None
    assert [law.rng for law in mixture.components] == [None, None]


def test_parameters_are_shared_and_a_users_caches_are_not():
    class Own(d.GammaDistribution):
        @functools.cached_property
        def doubled(self):
            return self * 2

    law, rng = Own(Generator(1), [1, 2], 3), Generator(2)
    assert law.doubled.rng is law.rng
    assert law.with_rng(rng).doubled.rng is rng
    assert law.with_rng(rng).shape is law.shape


def test_a_users_density_is_inverted_once_for_all_generators():
    calls = []

    class Flat(d.ContinuousDistribution):
        support_lower_bound, support_upper_bound = 0.0, 1.0

        def log_density(self, x):
            calls.append(x)
            return 0 * x

    law = Flat()
    first = law.with_rng(1).sample(3)
    calls.clear()
    assert np.array_equal(law.with_rng(2).with_rng(1).sample(3), first)
    assert not calls


def test_one_draw_is_a_scalar(device):
    assert type(d.NormalDistribution(device.rng()).rvs()) is np.float64
    assert type(d.PoissonDistribution(device.rng(), 3).rvs()) is np.int64


@pytest.mark.parametrize(
    ("arguments", "error", "says"),
    [
        ((-1,), ValueError, "size must not be negative"),
        ((2.0,), TypeError, "size must be an integer"),
        ((2, "a"), TypeError, "random_state must be a distlib"),
        ((2, [1, 2]), TypeError, "random_state must be one seed"),
    ],
)
def test_bad_arguments_are_named(arguments, error, says):
    law = d.NormalDistribution(Generator(1))
    with pytest.raises(error, match=says):
        law.rvs(*arguments)
    assert law.rng.position == 0


def test_scipys_monte_carlo_test(device):
    data = np.full(16, 0.25)
    law = d.NormalDistribution(device.rng())
    result = stats.monte_carlo_test(data, law.rvs, np.mean, alternative="greater", n_resamples=9999)
    assert result.pvalue == pytest.approx(stats.norm.sf(1), abs=5 * 0.5 / np.sqrt(9999))


def test_scipys_random_array(device):
    law = d.PoissonDistribution(device.rng(3), 50)
    array = sparse.random_array((20, 10), density=0.1, rng=0, data_sampler=law.rvs)
    assert sorted(array.data) == sorted(d.PoissonDistribution(Generator(3), 50).sample(20))


@pytest.mark.interop
def test_scikit_learns_randomized_search():
    from sklearn.model_selection import RandomizedSearchCV
    from sklearn.tree import DecisionTreeRegressor

    x = np.arange(20.0)[:, None]
    laws = {
        "max_depth": d.UniformDiscreteDistribution(None, 1, 9),
        "ccp_alpha": d.LogUniformDistribution(None, 1e-3, 1),
    }
    search = RandomizedSearchCV(
        DecisionTreeRegressor(), laws, n_iter=4, cv=2, random_state=0, error_score="raise"
    )
    first, second = (search.fit(x, x[:, 0]).cv_results_["params"] for _ in range(2))
    assert first == second
    assert len({tried["ccp_alpha"] for tried in first}) == 4


@pytest.mark.interop
def test_a_law_of_dask_arrays_forgets_its_generator():
    import dask.array as da

    law, rng = d.DirichletDistribution(Generator(1), da.ones(3)), Generator(2)
    assert law.marginal(0).rng is law.rng
    assert law.with_rng(rng).marginal(0).rng is rng
