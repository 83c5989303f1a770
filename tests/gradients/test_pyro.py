"""distlib.pyro against conjugate posteriors."""

import importlib
import inspect
import math
import pickle

import pytest

from tests.helpers.gradient_cases import COUNTS, POSTERIOR, PRIOR, laws_of_every_kind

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
