"""distlib.jax against the real JAX, which is imported late so that the light suite can collect this."""

import importlib
import math
import pickle

import numpy as np
import pytest

from tests.helpers.families import every_family
from tests.helpers.gradient_cases import CASES, CROWDED, HESSIANS, POINTS, parameters_of

pytestmark = pytest.mark.interop
jax = jnp = laws = None


@pytest.fixture(autouse=True)
def _imported():
    global jax, jnp, laws
    jax, laws = pytest.importorskip("jax"), importlib.import_module("distlib.jax")
    jnp = jax.numpy


@pytest.fixture
def x64(_imported):
    with jax.enable_x64():
        yield


@pytest.fixture(params=["float32", "float64"])
def dtype(request, _imported):
    with jax.enable_x64(request.param == "float64"):
        yield np.dtype(request.param)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_known_derivatives(case, x64):
    def f(x):
        return getattr(getattr(laws, case.family)(**case.parameters | {case.within: x}), case.member)(
            case.argument
        )

    found = jax.jit(jax.grad(f))(case.parameters[case.within])
    assert float(found) == pytest.approx(case.true, rel=1e-8, abs=0)


@every_family
def test_values_and_gradients(family, x64):
    parameters = parameters_of(family)
    law, plain = getattr(laws, family.name)(**parameters), family(tuple(parameters.values()))
    x = plain.ppf(POINTS)
    names = {"log_prob": "logpdf", "cdf": "cdf", "sf": "sf", "log_cdf": "logcdf", "log_sf": "logsf"}
    for own, name in names.items():
        np.testing.assert_array_equal(getattr(law, own)(x), getattr(plain, name)(x))
    np.testing.assert_array_equal(law.icdf(POINTS), x)
    np.testing.assert_allclose([law.mean, law.variance], [plain.mean, plain.variance], 1e-14)
    draws = law.sample(jax.random.key(0), 3)
    assert draws.dtype == ("int64" if family.is_discrete else "float64")
    assert np.isfinite(plain.logpdf(draws)).all()

    gradient = jax.grad(lambda law: law.log_sf(x).sum(), allow_int=True)(law)
    for name, value in parameters.items():
        if not family.cls._domains[name].whole:
            ends = (family(tuple((parameters | {name: value + h}).values())).logsf(x) for h in (1e-6, -1e-6))
            with np.errstate(invalid="ignore"):
                true = np.nansum(next(ends) - next(ends)) / 2e-6
            assert getattr(gradient, name) == pytest.approx(true, rel=1e-6, abs=1e-7)


def test_transformations_compose(dtype):
    def f(shape, scale, x):
        law = laws.Gamma(shape, scale)
        return law.log_sf(x) + law.icdf(0.3) + law.entropy() + law.kl_divergence(laws.Gamma(3, scale))

    shape, x, bound = jnp.array([0.5, 2.0, 7.0]), jnp.array([1.0, 900.0]), 1e3 * np.finfo(dtype).eps
    whole = f(shape[:, None], 2.0, x)
    assert whole.dtype == dtype
    np.testing.assert_allclose(jax.jit(jax.vmap(f, (0, None, None)))(shape, 2.0, x), whole, bound)
    inner = jax.vmap(jax.grad(f), (None, None, 0))
    found = jax.jit(jax.vmap(inner, (0, None, None)))(shape, 2.0, x)
    assert found.dtype == dtype
    for jacobian in (jax.jacfwd, jax.jacrev):
        np.testing.assert_allclose(jax.jit(jacobian(f))(shape[:, None], 2.0, x).sum((2, 3)), found, bound)
    scanned = jax.grad(lambda a: jax.lax.scan(jax.checkpoint(lambda c, x: (c + f(a, 2.0, x), 0)), 0.0, x)[0])
    np.testing.assert_allclose(scanned(0.5), found[0].sum(), bound)


def test_the_key_decides_the_draw(dtype):
    def draw(key, shape):
        return laws.Gamma(shape, 2.0).sample(key, (4,))

    keys, shapes = jax.random.split(jax.random.key(0), 3), jnp.array([[0.5, 2.0], [1.0, 3.0], [0.5, 2.0]])
    each = np.array([draw(key, shape) for key, shape in zip(keys, shapes, strict=True)])
    assert (each.shape, each.dtype, np.unique(each).size) == ((3, 4, 2), dtype, 24)
    np.testing.assert_array_equal(jax.jit(draw)(keys[0], shapes[0]), each[0])
    np.testing.assert_array_equal(draw(jax.random.key_data(keys[0]), shapes[0]), each[0])
    np.testing.assert_array_equal(jax.jit(jax.vmap(draw))(keys, shapes), each)
    table = jax.vmap(jax.vmap(draw, (None, 0)), (0, None))(keys, shapes)
    np.testing.assert_array_equal(table[np.arange(3), np.arange(3)], each)
    np.testing.assert_array_equal(table[:, 0], table[:, 2])

    found = jax.jit(jax.vmap(jax.grad(lambda *given: draw(*given).sum(), 1)))(keys, shapes)
    weights = jnp.exp(-laws.Gamma(shapes[:, None], 2.0).log_prob(each))
    implicit = jax.grad(lambda shapes: -(laws.Gamma(shapes[:, None], 2.0).cdf(each) * weights).sum())(shapes)
    np.testing.assert_allclose(found, implicit, 1e4 * np.finfo(dtype).eps)


def test_large_arrays_under_jit(dtype):
    alpha = jnp.full(200_000, 1e-3)
    found = jax.jit(jax.grad(lambda a: laws.Beta(a, 1e-3).sample(jax.random.key(0)).sum()))(alpha)
    assert np.isfinite(found).all()
    assert abs(found.mean() - 250) < 5 * found.std() / np.sqrt(found.size)


def test_a_law_is_a_pytree():
    law = laws.T(jnp.array([3.0, 5.0]), location=jnp.zeros(2), scale=jnp.array([1.0, 2.0]))
    assert [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(law)] == [
        ".df",
        ".location",
        ".scale",
    ]
    np.testing.assert_array_equal(jax.vmap(lambda law: law.variance)(law), law.variance)
    assert jax.jit(lambda law: law)(law).batch_shape == pickle.loads(pickle.dumps(law)).batch_shape == (2,)
    assert jax.grad(lambda law: law.mean)(laws.Gamma(2, 3)).shape == 3
    assert laws.Triangular(0, 1, 3).mode == 1


def test_counts(dtype):
    key = jax.random.key(0)
    assert jax.jit(laws.Poisson(3.0).sample)(key).dtype == f"int{8 * dtype.itemsize}"
    assert jax.grad(lambda rate: laws.Poisson(rate).sample(key) * rate)(3.0) == laws.Poisson(3.0).sample(key)
    assert jax.grad(lambda p: laws.Binomial(5, p).log_prob(jnp.array(0)))(0.0) == -5
    if dtype == "float32":
        with pytest.raises(ValueError, match="must fit int32"):
            laws.Poisson(1e10).sample(key)


def test_a_masked_element_adds_nothing():
    def f(rate):
        return jnp.where(jnp.array([False, True]), laws.Poisson(rate).stddev, 0).sum()

    for derivative in (jax.grad, jax.jacfwd):
        np.testing.assert_array_equal(jax.jit(derivative(f))(jnp.array([0.0, 4.0])), [0, 0.25])


@pytest.mark.parametrize("outer", ["grad", "jacfwd"])
@pytest.mark.parametrize("inner", ["grad", "jacfwd"])
def test_an_absent_second_derivative_is_an_error(outer, inner):
    for f in (lambda a: laws.Gamma(a).icdf(0.3) + a**3, lambda a: laws.Gamma(a).sample(jax.random.key(0))):
        with pytest.raises(NotImplementedError, match="no second derivative"):
            getattr(jax, outer)(jax.jit(getattr(jax, inner)(f)))(2.0)


@pytest.mark.parametrize("case", HESSIANS, ids=str)
def test_second_derivatives(case, x64):
    def f(point):
        return getattr(case.law(laws, point[1:]), case.member)(point[0])

    point = jnp.array(case.point)
    for second in jax.hessian(f), jax.jit(jax.jacrev(jax.jacfwd(f))), jax.jit(jax.jacrev(jax.grad(f))):
        np.testing.assert_allclose(second(point), case.true(), 1e-6, 1e-12)
    with pytest.raises(NotImplementedError, match="no third derivative"):
        jax.jacfwd(jax.hessian(f))(point)


def test_second_derivatives_of_the_laws_of_vectors(x64):
    counts, stats = jnp.array([1, 0, 5]), jax.scipy.stats

    def own(z):
        x = jax.nn.softmax(z[0])
        total = laws.Dirichlet(jnp.exp(z[1])).log_prob(x) + laws.Categorical(logits=z[1]).log_prob(2)
        return total + laws.Multinomial(6, x).log_prob(counts)

    def theirs(z):
        x = jax.nn.softmax(z[0])
        return stats.dirichlet.logpdf(x, jnp.exp(z[1])) + jax.nn.log_softmax(z[1])[2] + counts @ jnp.log(x)

    z = jnp.array([[0.1, -1, 2], [0.5, 0.2, -0.7]])
    np.testing.assert_allclose(jax.jit(jax.hessian(own))(z), jax.jit(jax.hessian(theirs))(z), 1e-9)


def test_a_compiled_program_runs_no_python(monkeypatch, dtype):
    def f(a, key):
        law, vector = laws.Gamma(a, 2.0), laws.Dirichlet(a + jnp.arange(3.0))
        x, cut = law.sample(key, 5), law.truncate(a, 9).zero_inflated(0.1)
        total = law.log_prob(x) + law.log_sf(x) + law.cdf(x) + law.isf(1e-9) + law.entropy() + law.mean
        total += cut.log_prob(cut.sample(key, 5)) + cut.log_sf(x) + law.kl_divergence(laws.Gamma(3))
        count = laws.Binomial(9, logits=a)
        return total.sum() + vector.log_prob(vector.sample(key)) + count.log_cdf(count.sample(key))

    mapped = jax.jit(jax.vmap(jax.value_and_grad(f)))
    given = jnp.array([0.5, 3.0]), jax.random.split(jax.random.key(0))
    assert "callback" not in mapped.lower(*given).as_text()
    monkeypatch.setattr("distlib.gradients.work.Work.write", None)
    assert np.isfinite(mapped(*given)).all()


def test_another_device_gets_the_same_by_a_callback(dtype):
    from distlib.gradients.calls import Call
    from distlib.gradients.work import Work
    from distlib.jax.primitive import by_callback, results_of

    work, inputs = (
        Work(Call("Gamma", "log_sf"), dtype.name, True, (1,)),
        list(jnp.arange(1.0, 7).reshape(3, 2)),
    )
    found = jax.jit(lambda *x: by_callback(*x, work=work, halves=(False,) * 3))(*inputs)
    np.testing.assert_array_equal(found, results_of(work, inputs), strict=True)


def test_large_calls_end_on_one_core(python):
    script = """
import os
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import jax, jax.numpy as jnp
from distlib.jax import Categorical, Exponential
f = jax.jit(lambda x: (Exponential(x[0]).log_prob(x) + Categorical(weights=x[:2]).log_prob(x)).mean())
print(*{round(float(f(jnp.ones(300_000))), 2) for _ in range(5)})
"""
    assert python("-c", script) == "-1.69\n"


def test_logits_and_counts_of_vectors(dtype):
    value, slope = jax.jit(jax.value_and_grad(lambda z: laws.Bernoulli(logits=z).log_prob(1)))(60.0)
    np.testing.assert_allclose([value, slope], [-math.exp(-60), math.exp(-60)], 1e-6)
    assert jax.value_and_grad(lambda z: laws.Geometric(logits=z).log_sf(1))(60.0) == (-120, -2)
    law, keys = (
        laws.Multinomial(jnp.array([5, 900]), logits=jnp.arange(3.0)),
        jax.random.split(jax.random.key(0), 3),
    )
    draws = jax.jit(jax.vmap(law.sample))(keys)
    assert (draws.dtype.kind, draws.sum(-1).tolist()) == ("i", [[5, 900]] * 3)
    np.testing.assert_array_equal(draws, list(map(law.sample, keys)))
    slopes = jax.grad(lambda law: law.log_prob(draws[0]).sum(), allow_int=True)(law)
    np.testing.assert_allclose(slopes.logits, (draws[0] - law.mean).sum(0), atol=1e-4)


def test_a_derived_law_is_a_pytree(dtype):
    def make(shape):
        return laws.Gamma(shape).truncate(jnp.array([1.0, 2.0, 900.0]))

    shapes = jnp.array([0.5, 2.0, 3.0])
    stacked = jax.jit(jax.vmap(make))(shapes)
    np.testing.assert_array_equal(stacked.log_sf(901), [make(x).log_sf(901) for x in shapes])
    paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(stacked)]
    assert paths == [".base.shape", ".base.scale", ".low", ".high"]
    np.testing.assert_array_equal(jax.vmap(lambda law: law.icdf(0))(make(2.0).expand((3,))), [1, 2, 900])
    slopes = jax.jit(jax.grad(lambda law: law.sample(jax.random.key(0), 5).mean(0).sum()))(make(1.0))
    np.testing.assert_allclose([*slopes.low, slopes.high], [1, 1, 1, 0], 1e-6)
    counts = jax.jit(laws.Poisson(3).truncate(1).zero_inflated(0.25).sample, static_argnums=1)(
        jax.random.key(0), 4000
    )
    assert abs((counts == 0).mean() - 0.25) < 5 * math.sqrt(0.25 * 0.75 / 4000)


def test_a_subclass_with_a_mixin():
    class Labelled:
        def __init_subclass__(cls, label=None, **options):
            super().__init_subclass__(**options)
            cls.label = label

    class ByMean(laws.Gamma, Labelled, label="mine"):
        def __init__(self, mean):
            super().__init__(2, mean / 2)

    assert jax.jit(jax.grad(lambda law: law.mean))(ByMean(3.0)).scale == 2
    assert jax.jit(ByMean)(3.0).label == "mine"


def test_bad_input():
    with pytest.raises(ValueError, match=r"scale must be positive and finite, got -1.0 at index 1"):
        laws.Gamma(2, [1, -1])
    with pytest.raises(ValueError, match=r"shape \(2,\), scale \(3,\)"):
        laws.Gamma(jnp.ones(2), jnp.ones(3))
    with pytest.raises(ValueError, match="q must be from 0 to 1"):
        laws.Gamma(2).icdf(2)
    with pytest.raises(NotImplementedError, match="no closed form"):
        laws.Gamma(2).kl_divergence(laws.Weibull(2))
    traced = jax.jit(lambda scale: laws.Gamma(2, scale).cdf(1.0))(jnp.array([1.0, -1.0]))
    assert np.isnan(traced).tolist() == [False, True]
    assert laws.Poisson(-1, validate_args=False).sample(jax.random.key(0)) == -(2**31)


def test_a_categorical(dtype):
    logits, keys = jnp.array([[0.0, 1.0, -jnp.inf], [2.0, 0.5, 1.0]]), jax.random.split(jax.random.key(0))
    found = jax.jit(jax.vmap(jax.grad(lambda law: law.log_prob(1))))(laws.Categorical(logits=logits))
    np.testing.assert_allclose(
        found.logits, jnp.eye(3)[1] - jax.nn.softmax(logits), 100 * np.finfo(dtype).eps
    )

    def draw(key, row):
        return laws.Categorical(logits=row).sample(key, 100)

    draws = jax.jit(jax.vmap(draw))(keys, logits)
    np.testing.assert_array_equal(draws, list(map(draw, keys, logits)))
    assert [set(row.tolist()) for row in draws] == [{0, 1}, {0, 1, 2}]
    assert abs(laws.Categorical([0.25, 0.75]).kl_divergence(laws.Categorical(weights=[1, 3]))) < 1e-15


def test_a_dirichlet(dtype):
    alpha, keys = jnp.array([2.0, 0.5, 3.0]), jax.random.split(jax.random.key(0), 20)
    x = laws.Dirichlet(alpha).sample(keys[0])
    own = jax.value_and_grad(lambda alpha: laws.Dirichlet(alpha).log_prob(x))
    theirs = jax.value_and_grad(lambda alpha: jax.scipy.stats.dirichlet.logpdf(x, alpha))
    np.testing.assert_allclose(
        np.hstack(jax.jit(own)(alpha)), np.hstack(theirs(alpha)), 1e3 * np.finfo(dtype).eps
    )

    of_draws = jax.jacfwd(lambda alpha, key: laws.Dirichlet(alpha).sample(key, 500).mean(0))
    found = jax.jit(jax.vmap(of_draws, (None, 0)))(alpha, keys)
    true = jax.jacrev(lambda alpha: laws.Dirichlet(alpha).mean)(alpha)
    assert found.dtype == dtype
    np.testing.assert_allclose(true, (jnp.eye(3) * 5.5 - alpha[:, None]) / 5.5**2, 1e-6)
    assert (abs(found.mean(0) - true) < 6 * found.std(0) / np.sqrt(20)).all()


@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_shards_add_up_the_gradient_of_what_they_share(axis_type):
    cut, whole = jax.sharding.PartitionSpec("i"), jax.sharding.PartitionSpec()
    mesh = jax.make_mesh((2,), ("i",), (getattr(jax.sharding.AxisType, axis_type),))
    x = jax.device_put(jnp.arange(1.0, 5.0), jax.sharding.NamedSharding(mesh, cut))

    def total(shape, x):
        return laws.Gamma(shape).log_prob(x).sum()

    mapped = jax.shard_map(
        lambda *given: jax.lax.psum(total(*given), "i"), mesh=mesh, in_specs=(whole, cut), out_specs=whole
    )
    with jax.set_mesh(mesh):
        for slope in jax.grad(mapped), jax.jit(jax.grad(mapped)), jax.grad(total), jax.jit(jax.grad(total)):
            assert float(slope(2.0, x)) == pytest.approx(math.log(24) - 4 * (1 - np.euler_gamma))


def test_a_law_that_gains_an_axis_keeps_its_others():
    def make(mu):
        return laws.Normal(mu, jnp.array([1.0, 2.0, 3.0]))

    mu = jnp.array([10.0, 20.0, 30.0])
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *map(make, mu))
    for law in jax.vmap(make)(mu), jax.jit(jax.vmap(make))(mu), jax.lax.map(make, mu), stacked:
        np.testing.assert_array_equal(law.mean + law.stddev, mu[:, None] + np.array([1, 2, 3]))
        np.testing.assert_array_equal(jax.vmap(lambda law: law.mean)(law), law.mean)
    np.testing.assert_array_equal(jax.vmap(make, out_axes=1)(mu).mean, [mu] * 3)
    assert jax.vmap(make)(mu[:1]).batch_shape == (1, 3)
    # A parameter that the batch shares is still one number.
    law = make(1.0)
    assert law.mu.shape == ()
    assert jax.grad(lambda law: law.mean.sum())(law).mu.tolist() == 3
    axes = jax.tree.unflatten(jax.tree.structure(law), [None, 0])
    assert jax.vmap(lambda law: law.stddev, (axes,))(law).tolist() == [1, 2, 3]


@pytest.mark.parametrize("transform", [lambda f: f, lambda f: jax.jit(f)], ids=["eager", "jit"])
def test_an_argument_keeps_its_digits_without_x64(transform):
    def members(one):
        law = laws.Exponential(one)
        return [
            law.icdf(1 - 1e-9),
            law.isf(np.array([1e-60]))[0],
            law.log_sf(np.int64(2**32 + 1)),
            law.log_sf([2**40])[0],
            laws.Normal(1e8, one).cdf(10**8 + 1),
            laws.Exponential(np.array(2**32 + 1)).mean * one,
            laws.Uniform(0.1 * one, 0.7).log_prob([0.1, 0.7]).mean(),
        ]

    true = [9 * math.log(10), 60 * math.log(10), -(2**32), -(2**40), 0.8413447461, 2**32, -math.log(0.6)]
    found = transform(members)(1.0)
    assert {x.dtype.name for x in found} == {"float32"}
    np.testing.assert_allclose(found, true, 1e-6)
    slopes = transform(jax.vmap(jax.grad(lambda one: members(one)[0])))(jnp.ones(2))
    np.testing.assert_allclose(slopes, true[0], 1e-6)


def test_a_whole_parameter_is_exact_or_refused():
    assert laws.Binomial(np.int64(2**32), 0.5).mean == 2.0**31
    assert laws.Binomial(2.0**24 + 1, 1.0).log_prob(2**24 + 1) == 0
    with pytest.raises(ValueError, match=r"n must be .* fits int32.*4294967301.* at index 1"):
        laws.Binomial(np.array([5, 2**32 + 5]), 0.5)


@pytest.mark.parametrize(("name", "parameters"), CROWDED, ids=str)
def test_draws_are_inside_the_open_support(name, parameters, dtype):
    def log_likelihood(law):
        return law.log_prob(law.sample(jax.random.key(0), 2000)).sum()

    found = jax.jit(jax.value_and_grad(log_likelihood))(getattr(laws, name)(**parameters))
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(found))


def test_the_entropy_of_masked_categories():
    z = jnp.array([1.0, 3.0, -jnp.inf])
    found = jax.jit(jax.grad(lambda z: laws.Categorical(jax.nn.softmax(z)).entropy()))(z)
    slope = 2 * math.exp(2) / (1 + math.exp(2)) ** 2
    np.testing.assert_allclose(found, [slope, -slope, 0], 1e-6)


def test_a_rate_that_has_rounded_to_zero():
    slope = jax.grad(lambda z: laws.Poisson(jnp.exp(z)).entropy())
    for each in slope, jax.jit(slope):
        assert [each(-95.0), each(-110.0)] == pytest.approx([0, 0], abs=1e-37)


def test_an_invalid_law_gives_no_count():
    key, bad = jax.random.key(0), jnp.array([0.5, jnp.nan])
    with pytest.raises(ValueError, match=r"logits must .*nan at index 1"):
        laws.Categorical(logits=bad, validate_args=False).sample(key)
    for cls, name in (laws.Categorical, "logits"), (laws.Categorical, "p"), (laws.Bernoulli, "p"):
        with pytest.raises(Exception, match=r"must .*got nan at index 1"):
            jax.jit(lambda x, cls=cls, name=name: cls(**{name: x}).sample(key))(bad).block_until_ready()


def test_in_axes_maps_a_batch_and_shares_the_rest():
    column = jnp.array([[1.0], [2.0], [3.0]])
    for law in (
        laws.Normal(0.5, column[:, 0]),
        laws.Normal(jnp.array([4.0, 5.0]), column),
        laws.Gamma(2.0).truncate(column).zero_inflated(jnp.array([0.1, 0.2])),
        laws.Multinomial(5, logits=column * jnp.arange(2)),
    ):
        x = law.sample(jax.random.key(0))

        def mapped(law, x=x):
            return jax.vmap(type(law).log_prob, (law.in_axes, 0))(law, x)

        np.testing.assert_array_equal(jax.jit(mapped)(law), law.log_prob(x), strict=True)
    # What is shared stays one parameter, with the sum of the gradients.
    slopes = jax.grad(lambda law: jax.vmap(lambda law: law.mean, [law.in_axes])(law).sum())
    assert slopes(laws.Normal(0.5, column[:, 0])).mu.tolist() == 3
    with pytest.raises(ValueError, match="no batch"):
        _ = laws.Normal().in_axes


@pytest.mark.parametrize("loop", ["scan", "map", "fori_loop"])
def test_second_derivatives_through_a_loop(loop, x64):
    points = jnp.array([2.0, 3])

    def total(a, term=lambda a, x: laws.Gamma(a).log_prob(x) + laws.Poisson(a).log_prob(x)):
        if loop == "map":
            return jax.lax.map(lambda x: term(a, x), points).sum()
        if loop == "scan":
            return jax.lax.scan(lambda c, x: (c + term(a, x), None), 0.0, points)[0]
        return jax.lax.fori_loop(0, 2, lambda i, c: c + term(a, points[i]), 0.0)

    # The trigamma function is pi^2 / 6 - 1 at 2.
    for second in jax.hessian(total), jax.grad(jax.grad(total)):
        assert float(second(2.0)) == pytest.approx(-2 * (math.pi**2 / 6 - 1) - 5 / 4)
    with pytest.raises(NotImplementedError, match=r"no second derivative of Normal\.kl_divergence"):
        jax.hessian(total)(2.0, lambda a, x: laws.Normal(a).kl_divergence(laws.Normal(x)))
    with pytest.raises(NotImplementedError, match=r"no second derivative of Bernoulli\.entropy"):
        jax.hessian(total)(2.0, lambda a, x: laws.Bernoulli(logits=a * x).entropy())
