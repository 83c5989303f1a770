"""distlib.numpyro against conjugate posteriors."""

import importlib
import inspect
import math
import pickle

import numpy as np
import pytest

from tests.helpers.gradient_cases import (
    COUNTS,
    NOT_CENTRED,
    POSTERIOR,
    PRIOR,
    laws_of_every_kind,
    laws_with_mixed_ends,
)

pytestmark = pytest.mark.interop
jax = jnp = numpyro = infer = laws = None
SHAPE, SCALE = POSTERIOR


@pytest.fixture(autouse=True)
def _imported():
    global jax, jnp, numpyro, infer, laws
    jax, numpyro = pytest.importorskip("jax"), pytest.importorskip("numpyro")
    jnp, infer, laws = jax.numpy, numpyro.infer, importlib.import_module("distlib.numpyro")


def model():
    rate = numpyro.sample("rate", laws.Gamma(*PRIOR))
    with numpyro.plate("counts", len(COUNTS)):
        numpyro.sample("x", laws.Poisson(rate), obs=np.array(COUNTS))


def trained(guide, loss):
    svi = infer.SVI(model, guide, numpyro.optim.Adam(lambda step: 0.1 * 0.995**step), loss)
    return svi.run(jax.random.key(0), 1000, progress_bar=False).params


def test_every_law_is_numpyros():
    assert {*laws.__all__, "Law", "Univariate"} == set(importlib.import_module("distlib.jax").__all__)
    for law in laws_of_every_kind(laws):
        assert isinstance(law, numpyro.distributions.Distribution)
        assert type(pickle.loads(pickle.dumps(law))) is type(law) is getattr(laws, type(law).__name__)
        handlers = numpyro.handlers
        with (
            handlers.trace() as trace,
            handlers.seed(rng_seed=0),
            numpyro.plate("a", 3),
            numpyro.plate("b", 2),
        ):
            x = numpyro.sample("x", law)
        expanded = trace["x"]["fn"]
        assert x.shape == expanded.shape() == (2, 3, *law.event_shape)
        assert np.isfinite(expanded.log_prob(x[0, 0])).tolist() == [[True] * 3] * 2
        assert law.support(x).all()
        assert law.is_discrete == (x.dtype.kind == "i")
        if law.has_rsample:
            inside = numpyro.distributions.biject_to(law.support)(jnp.full(x.shape[2:] and (1,), 0.3))
            assert np.isfinite(law.log_prob(inside))
    assert laws.Gamma(2).get_args() == {"shape": 2, "scale": 1}
    assert list(inspect.signature(laws.Gamma).parameters) == ["shape", "scale", "validate_args"]


def test_nuts():
    chain = infer.MCMC(infer.NUTS(model), num_warmup=200, num_samples=4000, progress_bar=False)
    chain.run(jax.random.key(0))
    draws, deviation = chain.get_samples()["rate"], math.sqrt(SHAPE) * SCALE
    # A quarter of the draws or more are effective.
    assert abs(draws.mean() - SHAPE * SCALE) < 4 * deviation / math.sqrt(1000)
    assert abs(draws.std() / deviation - 1) < 4 / math.sqrt(2000)
    predicted = infer.Predictive(model, num_samples=2000)(jax.random.key(1))["rate"]
    assert abs(predicted.mean() - PRIOR[0] * PRIOR[1]) < 4 * predicted.std() / math.sqrt(2000)


@pytest.mark.parametrize("loss", ["Trace_ELBO", "TraceMeanField_ELBO"])
def test_a_guide_of_the_posteriors_family_finds_it(loss):
    def guide():
        shape, mean = (numpyro.param(x, 10.0, constraint=laws.Gamma.arg_constraints["shape"]) for x in "ab")
        numpyro.sample("rate", laws.Gamma(shape, mean / shape))

    found = trained(guide, getattr(infer, loss)(100))
    assert [found["a"], found["b"]] == pytest.approx([SHAPE, SHAPE * SCALE], rel=0.05)


def test_a_laplace_approximation():
    guide = infer.autoguide.AutoLaplaceApproximation(model)
    normal = guide.get_posterior(trained(guide, infer.Trace_ELBO()))
    assert normal.mean.item() == pytest.approx(math.log(SHAPE * SCALE), abs=1e-3)
    assert normal.variance.item() == pytest.approx(1 / SHAPE, rel=1e-3)


def test_supports_that_move_under_jit():
    def inside(low, far):
        made = (
            laws.TruncatedNormal(low=low),
            laws.Normal(low).truncate(high=low),
            laws.Gamma(low).truncate(high=5),
        )
        made += laws.Pareto(low, 2), laws.Uniform(low, 2 * low), laws.T(3).truncate(low, 4)
        return [numpyro.distributions.biject_to(law.support)(far) for law in made]

    found = jax.jit(inside)(2.0, 0.0)
    assert found == [3, 1, 2.5, 3, 3, 3]


def test_a_scan_in_a_plate():
    from numpyro.contrib.control_flow import scan

    def walk(module, x):
        def step(last, x):
            with numpyro.plate("walkers", 3):
                return numpyro.sample("x", module.Normal(last.mean(), 2.0), obs=x), None

        scan(step, jnp.zeros(3), x)

    x = jnp.arange(12.0).reshape(4, 3)
    found, true = (infer.util.log_density(walk, (m, x), {}, {})[0] for m in (laws, numpyro.distributions))
    assert float(found) == pytest.approx(float(true))


def test_divergences_with_its_own_laws():
    D = numpyro.distributions
    pairs = [
        (laws.Gamma(2, 0.5), D.Gamma(2, 2), D.Gamma(3, 5)),
        (laws.Normal(1, 2).expand([2]), D.Normal(1, 2).expand([2]), D.Normal(0, 1)),
        (laws.Beta(1, 2), D.Beta(1, 2), D.Beta(3, 0.5)),
        (laws.Dirichlet([1.0, 2]), D.Dirichlet(jnp.array([1.0, 2])), D.Dirichlet(jnp.array([4.0, 2]))),
        (
            laws.Categorical(weights=[1, 3]),
            *(D.Categorical(jnp.array(p)) for p in ([0.25, 0.75], [0.5, 0.5])),
        ),
    ]
    for own, same, other in pairs:
        np.testing.assert_allclose(
            D.kl_divergence(own, other), D.kl_divergence(same, other), 1e-5, strict=True
        )
        np.testing.assert_allclose(D.kl_divergence(other, own), D.kl_divergence(other, same), 1e-5)
    assert D.kl_divergence(laws.Bernoulli(0.5), D.Bernoulli(logits=60.0)) == pytest.approx(30 - math.log(2))
    assert abs(D.kl_divergence(laws.NegativeBinomial(3, 0.25), D.NegativeBinomialProbs(3, 0.75))) < 1e-7


def test_enumeration_under_jit():
    def values(p):
        return [law.enumerate_support(False) for law in (laws.Binomial(3, p), laws.Categorical([p, 1 - p]))]

    assert [x.tolist() for x in jax.jit(values)(0.3)] == [[0, 1, 2, 3], [0, 1]]
    with pytest.raises(NotImplementedError, match="same throughout"):
        laws.Binomial([2, 3], 0.5).enumerate_support()


def test_a_law_with_atoms_is_no_latent_site_for_a_transform():
    for law in laws.Normal(0.0, 1.0).clip(low=0.0), laws.Normal().zero_inflated(0.9):
        assert law.support(0.0)
        with pytest.raises(NotImplementedError, match="has atoms"):
            numpyro.infer.util.initialize_model(jax.random.key(0), lambda law=law: numpyro.sample("x", law))
    assert numpyro.distributions.biject_to(laws.Normal().support)(3.0) == 3
    assert laws.Binomial(9, 0.2).truncate(1, 3).has_enumerate_support
    assert not laws.Poisson(2).truncate(1).has_enumerate_support


@pytest.mark.parametrize("form", ["p", "weights", "logits"])
def test_a_mixture_takes_the_categorical(form):
    D, x, centres = numpyro.distributions, jnp.array([-1.0, 0.3, 4]), jnp.array([0.0, 3, 9])

    def own(z):
        row = {"p": jax.nn.softmax(z), "weights": jnp.exp(z), "logits": z}[form]
        return D.MixtureSameFamily(laws.Categorical(**{form: row}), laws.Normal(centres))

    def theirs(z):
        return D.MixtureSameFamily(D.Categorical(logits=z), D.Normal(centres))

    def summed(z, make):
        return make(z).log_prob(x).sum() + make(z).cdf(1.0) + make(z).variance

    z = jnp.array([0.5, -1, -200])
    found, true = (jax.jit(jax.value_and_grad(summed), static_argnums=1)(z, make) for make in (own, theirs))
    np.testing.assert_allclose(np.hstack(found), np.hstack(true), 1e-5, 1e-30)
    draws = jax.jit(lambda law: law.sample(jax.random.key(0), (4000,)))(own(z))
    assert abs(draws.mean() - theirs(z).mean) < 5 * math.sqrt(theirs(z).variance / 4000)


@pytest.mark.filterwarnings("ignore")
def test_inference_sums_over_each_count_of_a_latent_law():
    pytest.importorskip("funsor")

    def model(make, z):
        with numpyro.plate("pairs", 2):
            count = numpyro.sample("count", make(z), infer={"enumerate": "parallel"})
            numpyro.sample("x", laws.Normal(count), obs=jnp.array([1.0, 5.0]))

    def by_hand(z, make):
        counts = jnp.arange(10)[:, None]
        joint = make(z).log_prob(counts) - (counts - jnp.array([1.0, 5.0])) ** 2 / 2
        return math.log(2 * math.pi) - jax.nn.logsumexp(joint, 0).sum()

    def enumerated(z, make):
        return infer.TraceEnum_ELBO(max_plate_nesting=1).loss(
            jax.random.key(0), {}, lambda: model(make, z), lambda: None
        )

    for make in (
        lambda z: laws.Categorical(logits=z * jnp.arange(3)),
        lambda z: laws.Binomial(4, logits=z).zero_inflated(0.2),
        # NumPyro would take these for counts from 0.
        lambda z: laws.Poisson(z).truncate(3, 6),
        lambda z: laws.UniformDiscrete(4, 6),
    ):
        found, true = (jax.jit(jax.value_and_grad(f), static_argnums=1) for f in (enumerated, by_hand))
        np.testing.assert_allclose(found(0.7, make), true(0.7, make), 1e-5)
    with pytest.raises(NotImplementedError, match="enumerates from 0"):
        enumerated(0.7, lambda z: laws.UniformDiscrete(-1, 1))


def test_vmap_over_maps_the_parameters_that_it_names():
    from numpyro.distributions.batch_util import vmap_over

    law = laws.Gamma(2.0, jnp.array([1.0, 2, 3]))
    cut = law.truncate(1.0)
    assert jax.vmap(lambda law: law.mean, [vmap_over(law, scale=0)])(law).tolist() == [2, 4, 6]
    for axes in vmap_over(cut, base=vmap_over(cut.base, scale=0)), cut.in_axes:
        found = jax.vmap(lambda law: law.log_sf(2.0), [axes])(cut.expand([3]))
        np.testing.assert_array_equal(found, cut.log_sf(2.0), strict=True)
    with pytest.raises(TypeError, match="no parameter 'rate'"):
        vmap_over(law, rate=0)


@pytest.mark.parametrize(("name", "shapes"), NOT_CENTRED)
def test_a_location_scale_law_is_non_centred(name, shapes):
    from numpyro.infer.reparam import LocScaleReparam

    def effects():
        with numpyro.plate("groups", 2):
            numpyro.sample("x", getattr(laws, name)(loc=jnp.array([5.0, 7]), scale=3.0, **shapes))

    def traced(*copied):
        handlers, config = numpyro.handlers, {"x": LocScaleReparam(0, copied)}
        return handlers.trace(handlers.seed(handlers.reparam(effects, config), 0)).get_trace()

    sites = traced(*shapes)
    z = sites["x_decentered"]["value"]
    np.testing.assert_allclose(sites["x"]["value"], np.array([5, 7]) + 3 * z, 1e-6)
    np.testing.assert_array_equal(
        sites["x_decentered"]["fn"].log_prob(z), getattr(laws, name)(**shapes).log_prob(z)
    )
    if shapes:
        with pytest.raises(TypeError, match="shape_params"):
            traced()


def test_nuts_finds_priors_with_finite_and_infinite_ends():
    def priors(high):
        for i, law in enumerate(laws_with_mixed_ends(laws)):
            numpyro.sample(str(i), law.to_event(1))
        numpyro.sample("traced", laws.Normal().truncate(0, high))
        numpyro.sample("below", laws.Normal().truncate(high=numpyro.sample("top", laws.Normal())))

    kernel = infer.NUTS(priors, target_accept_prob=0.9)
    chain = infer.MCMC(kernel, num_warmup=300, num_samples=2000, progress_bar=False, jit_model_args=True)
    chain.run(jax.random.key(0), jnp.inf)
    draws = chain.get_samples()
    made = {str(i): law for i, law in enumerate(laws_with_mixed_ends(laws))}
    made |= {"traced": laws.FoldedNormal(), "below": laws.Normal().truncate(high=draws["top"])}
    for name, law in made.items():
        levels = law.cdf(draws[name])
        assert np.isfinite(law.log_prob(draws[name])).all()
        # A quarter of the draws or more are effective.
        assert (abs(levels.mean(0) - 0.5) < 4 / math.sqrt(12 * 500)).all()


def test_a_checked_law_warns_of_a_point_outside_its_support():
    for law, x in [
        (laws.Gamma(2, validate_args=True), -1.0),
        (laws.Binomial(3, 0.5, validate_args=True), [1, 4]),
        (laws.Normal(validate_args=True).truncate(0), -1),
        (laws.Dirichlet([1.0, 2], validate_args=True), [-0.5, 1.5]),
    ]:
        with pytest.warns(UserWarning, match="Out-of-support"):
            assert law.log_prob(x).min() == -np.inf
    # Any warning here would be an error.
    counts = laws.UniformDiscrete(2, 3, validate_args=True)
    assert counts.log_prob(counts.enumerate_support())[0] == -np.inf
    assert laws.Gamma(2, validate_args=False).log_prob(-1.0) == -np.inf
    assert laws.VonMises(3, 2).support(-3.0)


def test_a_float32_gate_by_its_logits():
    law = laws.Poisson(1.0).zero_inflated(logits=20.0)
    found, slopes = jax.jit(jax.value_and_grad(lambda law: law.log_prob(1)))(law)
    assert (found, slopes.logits) == (-21, -1)
    curvature = jax.hessian(lambda z: laws.Poisson(1.0).zero_inflated(logits=z).log_prob(1))(0.0)
    assert float(curvature) == pytest.approx(-0.25)
