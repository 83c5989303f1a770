"""distlib.pyro against conjugate posteriors."""

import importlib
import inspect
import math
import pickle

import pytest

from tests.helpers.gradient_cases import (
    COUNTS,
    NOT_CENTRED,
    POSTERIOR,
    PRIOR,
    laws_of_every_kind,
    laws_with_mixed_ends,
)

pytestmark = [pytest.mark.interop, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
torch = pyro = infer = laws = None
SHAPE, SCALE = POSTERIOR


@pytest.fixture(autouse=True)
def _imported():
    global torch, pyro, infer, laws
    torch, pyro = pytest.importorskip("torch"), pytest.importorskip("pyro")
    infer, laws = pyro.infer, importlib.import_module("distlib.pyro")
    pyro.clear_param_store()
    pyro.set_rng_seed(0)
    pyro.enable_validation()


def model():
    rate = pyro.sample("rate", laws.Gamma(*PRIOR))
    with pyro.plate("counts", len(COUNTS)):
        pyro.sample("x", laws.Poisson(rate), obs=torch.tensor(COUNTS))


def train(guide, loss, steps, model=model):
    svi = infer.SVI(model, guide, pyro.optim.ClippedAdam({"lr": 0.1, "lrd": 0.03 ** (1 / steps)}), loss)
    for _ in range(steps):
        svi.step()


def test_every_law_is_pyros():
    assert {*laws.__all__, "Law", "Univariate"} == set(importlib.import_module("distlib.torch").__all__)
    for law in laws_of_every_kind(laws):
        assert isinstance(law, pyro.distributions.Distribution)
        assert type(pickle.loads(pickle.dumps(law))) is type(law) is getattr(laws, type(law).__name__)
        with pyro.poutine.trace() as handler, pyro.plate("outer", 3), pyro.plate("inner", 2):
            x = pyro.sample("x", law)
        handler.trace.compute_log_prob()
        site = handler.trace.nodes["x"]
        assert x.shape == site["fn"].shape() == (2, 3, *law.event_shape)
        assert site["log_prob"].isfinite().tolist() == [[True] * 3] * 2
        assert site["fn"].to_event().mask(False).log_prob(x) == 0
    assert laws.Gamma(2).get_args() == {"shape": 2, "scale": 1}
    assert list(inspect.signature(laws.Gamma).parameters) == ["shape", "scale", "rng", "validate_args"]


def test_nuts():
    chain = infer.MCMC(infer.NUTS(model), 400, 60, disable_progbar=True)
    chain.run()
    draws, deviation = chain.get_samples()["rate"], math.sqrt(SHAPE) * SCALE
    # A quarter of the draws or more are effective.
    assert abs(draws.mean() - SHAPE * SCALE) < 4 * deviation / math.sqrt(100)
    assert abs(draws.std() / deviation - 1) < 4 / math.sqrt(200)


@pytest.mark.parametrize("loss", ["Trace_ELBO", "TraceMeanField_ELBO", "JitTrace_ELBO"])
@pytest.mark.filterwarnings("ignore")
def test_a_guide_of_the_posteriors_family_finds_it(loss):
    def guide():
        shape, mean = (pyro.param(x, torch.tensor(10.0), laws.Gamma.arg_constraints["shape"]) for x in "ab")
        pyro.sample("rate", laws.Gamma(shape, mean / shape))

    train(guide, getattr(infer, loss)(num_particles=200, vectorize_particles=True, max_plate_nesting=1), 200)
    assert [pyro.param(x).item() for x in "ab"] == pytest.approx([SHAPE, SHAPE * SCALE], rel=0.05)


def test_a_laplace_approximation():
    guide = infer.autoguide.AutoLaplaceApproximation(model)
    train(guide, infer.Trace_ELBO(), 200)
    normal = guide.laplace_approximation().get_posterior()
    assert normal.mean.item() == pytest.approx(math.log(SHAPE * SCALE), abs=0.01)
    assert normal.variance.item() == pytest.approx(1 / SHAPE, rel=0.01)


def test_a_laplace_approximation_of_proportions():
    def shares(module):
        p = pyro.sample("p", module.Dirichlet(torch.tensor([2.0, 3, 4])))
        pyro.sample("counts", module.Multinomial(9, p), obs=torch.tensor([1.0, 5, 3]))
        with pyro.plate("picks", 3):
            pyro.sample("index", module.Categorical(p), obs=torch.tensor([0, 2, 2]))

    found = []
    for module in laws, pyro.distributions:
        pyro.clear_param_store()
        guide = infer.autoguide.AutoLaplaceApproximation(shares, init_loc_fn=infer.autoguide.init_to_mean)
        guide(module)
        found.append(guide.laplace_approximation(module).get_posterior().covariance_matrix)
    torch.testing.assert_close(*found)


def test_enumeration():
    @infer.config_enumerate
    def mixture():
        count = pyro.sample("count", laws.Binomial(3, logits=0.0)) + pyro.sample("one", laws.Bernoulli(0.5))
        pyro.sample(
            "x",
            laws.Normal(count + pyro.sample("shift", laws.Categorical([0.5, 0.5]))),
            obs=torch.tensor(1.0),
        )

    true = sum(math.comb(5, k) / 32 * math.exp(-((k - 1) ** 2) / 2) for k in range(6)) / math.sqrt(
        2 * math.pi
    )
    assert infer.TraceEnum_ELBO(max_plate_nesting=0).loss(mixture, lambda: None) == pytest.approx(
        -math.log(true)
    )


def test_a_law_with_atoms_is_no_latent_site_for_a_transform():
    for law in laws.Normal(0.0, 1.0).clip(low=0.0), laws.Gamma(2.0).zero_inflated(0.9).truncate(high=3):
        assert not law.has_rsample
        assert law.support.check(torch.tensor([0.0, -1])).tolist() == [True, False]
        with pytest.raises(NotImplementedError, match="has atoms"):
            infer.autoguide.AutoNormal(lambda law=law: pyro.sample("x", law))()
    assert torch.distributions.biject_to(laws.Normal().truncate(0).support)(torch.zeros(())) == 1


def test_a_derived_law_with_few_counts_is_enumerated():
    law = laws.Binomial(9, 0.2)
    assert all(x.has_enumerate_support for x in (law.truncate(1, 3), law.zero_inflated(0.5)))
    assert laws.Poisson(2).clip(high=4).enumerate_support().tolist() == [0, 1, 2, 3, 4]
    assert not any(x.has_enumerate_support for x in (laws.Poisson(2).truncate(1), laws.Normal().clip(0, 1)))


@pytest.mark.parametrize("bound", [0.7, 0.1])
def test_float32_data_lies_on_a_float64_laws_atom(bound):
    mu, data = torch.tensor(0.0, dtype=torch.float64), torch.tensor([2.0]).clamp(max=bound)
    expected = math.log(math.erfc(bound / math.sqrt(2)) / 2)
    assert laws.Normal(mu, 1).clip(high=bound).log_prob(data).item() == pytest.approx(expected, 1e-12)


def test_an_infinite_logit_has_a_level_entropy():
    logits = torch.tensor([math.inf, -math.inf], requires_grad=True)
    assert torch.autograd.grad(laws.Bernoulli(logits=logits).entropy().sum(), logits)[0].tolist() == [0, 0]


@pytest.mark.parametrize("kind", ["Bernoulli", "Categorical"])
def test_marginals_and_posterior_draws_of_an_enumerated_site(kind):
    data, elbo = torch.tensor([1.5, -30, 30]), infer.TraceEnum_ELBO(max_plate_nesting=1)

    @infer.config_enumerate
    def mixture(law):
        with pyro.plate("points", 3):
            z = pyro.sample("z", law)
            pyro.sample("x", laws.Normal(z.float()), obs=data)
        return z

    law = laws.Bernoulli(0.3) if kind == "Bernoulli" else laws.Categorical([0.7, 0.3])
    marginal = elbo.compute_marginals(mixture, lambda _: None, law)["z"]
    torch.testing.assert_close(marginal.mean, torch.sigmoid(math.log(3 / 7) + data - 0.5))
    assert elbo.sample_posterior(mixture, lambda _: None, law)[1:].tolist() == [0, 1]
    for other in laws.Binomial(2, 0.3), laws.UniformDiscrete(0, 1), laws.Poisson(2).truncate(high=3):
        with pytest.raises(TypeError, match="use infer_discrete"):
            elbo.compute_marginals(mixture, lambda _: None, other)


@pytest.mark.parametrize(("name", "shapes"), NOT_CENTRED)
def test_a_location_scale_law_is_non_centred(name, shapes):
    from pyro.infer.reparam import AutoReparam, LocScaleReparam

    def effects():
        with pyro.plate("groups", 2):
            return pyro.sample("x", getattr(laws, name)(loc=torch.tensor([5.0, 7]), scale=3.0, **shapes))

    for config in {"x": LocScaleReparam(0.0)}, AutoReparam(centered=0.0):
        sites = pyro.poutine.trace(pyro.poutine.reparam(effects, config)).get_trace().nodes
        z, standard = sites["x_decentered"]["value"], getattr(laws, name)(**shapes)
        torch.testing.assert_close(sites["x"]["value"], torch.tensor([5, 7]) + 3 * z)
        torch.testing.assert_close(sites["x_decentered"]["fn"].log_prob(z), standard.log_prob(z))


def test_a_prior_with_finite_and_infinite_ends():
    for law in laws_with_mixed_ends(laws):
        onto = torch.distributions.biject_to(law.support)
        # The density that NUTS sees has a mass of one in each element.
        u = torch.arange(-40, 40, 0.05, dtype=torch.float64)[:, None]
        u = u.expand(-1, *law.batch_shape).requires_grad_()
        x, slopes = onto(u), onto.log_abs_det_jacobian(u, None)
        inside = x.detach().clamp(law.icdf(1e-6), law.isf(1e-6))
        mass = ((law.log_prob(inside) + slopes).exp() * (x == inside)).sum(0) * 0.05
        torch.testing.assert_close(mass, torch.ones_like(mass), atol=1e-4, rtol=0)
        torch.testing.assert_close(torch.autograd.grad(x.sum(), u)[0].abs(), slopes.exp())
        torch.testing.assert_close(onto.inv(x[700:900]), u[700:900])

        def prior(law=law):
            pyro.sample("x", law.to_event(1))

        pyro.clear_param_store()
        guide = infer.autoguide.AutoNormal(prior)
        train(guide, infer.Trace_ELBO(), 3, prior)
        assert law.log_prob(guide()["x"]).isfinite().all()


def test_an_angle_from_any_turn_has_its_density():
    D, x, mu = torch.distributions, torch.tensor([-3.0, 20]), torch.tensor([3.0, -1])
    for module in laws, importlib.import_module("distlib.torch"):
        torch.testing.assert_close(module.VonMises(3.0, 2.0).log_prob(x), D.VonMises(3.0, 2.0).log_prob(x))
        mixtures = (
            D.MixtureSameFamily(D.Categorical(torch.ones(2)), m.VonMises(mu, 2.0)) for m in (module, D)
        )
        torch.testing.assert_close(*(law.log_prob(x) for law in mixtures))
        assert D.biject_to(module.VonMises(3.0, 2.0).support)(torch.zeros(())).item() == pytest.approx(3)
        with pytest.raises(ValueError, match="within the support"):
            module.VonMises(3.0, 2.0).log_prob(math.nan)


def test_float32_data_lies_on_a_float64_laws_end():
    zero, x = torch.tensor(0.0, dtype=torch.float64), torch.tensor([0.1])
    normal = -0.005 - math.log(math.sqrt(math.pi / 2) * math.erfc(-0.1 / math.sqrt(2)))
    for law, true in (
        (laws.Normal(zero, 1).truncate(high=0.1), normal),
        (laws.Uniform(zero, 0.1), math.log(10)),
    ):
        assert law.log_prob(x).item() == torch.vmap(law.log_prob)(x).item() == pytest.approx(true, 1e-12)
        with pytest.raises(ValueError, match="within the support"):
            law.log_prob(x + 1e-7)


def test_a_float32_gate_by_its_logits():
    z = torch.tensor([20.0, -math.inf, math.inf], requires_grad=True)
    law = laws.Poisson(1.0).zero_inflated(logits=z)
    found = law.log_prob(torch.tensor([1.0, 1, 0]))
    assert found.tolist() == pytest.approx([-21, -1, 0])
    assert torch.autograd.grad(found.sum(), z)[0].tolist() == [-1, 0, 0]
    assert law.probability.tolist() == [1, 0, 1]
    assert pickle.loads(pickle.dumps(law)).truncate(high=5).sample()[::2].tolist() == [0, 0]
    gates = {"logits": 0.0}, {"probability": 0.5}
    for read in lambda x: x.sample((50,)), lambda x: x.truncate(high=2).variance, lambda x: x.entropy():
        torch.testing.assert_close(*(read(laws.Gamma(2.0, rng=1).zero_inflated(**x)) for x in gates))
    with pytest.raises(TypeError, match="one of probability, logits"):
        law.base.zero_inflated(0.5, logits=0.0)
    with pytest.raises(ValueError, match="logits"):
        law.base.zero_inflated(logits=math.nan)
