"""distlib.torch against the real PyTorch, which is imported late so that the light suite can collect this."""

import copy
import importlib
import inspect
import math
import pickle
import warnings

import numpy as np
import pytest

from distlib import distributions
from distlib.random import Generator
from tests.helpers.families import BY_NAME, every_continuous, every_family
from tests.helpers.gradient_cases import CASES, CROWDED, HESSIANS, POINTS, parameters_of

pytestmark = [pytest.mark.interop, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
torch = laws = None


@pytest.fixture(autouse=True)
def _imported():
    global torch, laws
    torch, laws = pytest.importorskip("torch"), importlib.import_module("distlib.torch")
    # torch.compile turns this off for good.
    torch.distributions.Distribution.set_default_validate_args(True)


@pytest.fixture
def tensor_device(device):
    if device.name == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch was built without CUDA")
    return device.name


def leaf(value, dtype=None, device=None):
    return torch.tensor(value, dtype=dtype or torch.float64, device=device, requires_grad=True)


def leaves(family, dtype=None, device=None):
    return {
        name: x if family.cls._domains[name].whole else leaf(x, dtype, device)
        for name, x in parameters_of(family).items()
    }


def member(law, name, *argument):
    found = getattr(law, name)
    return found(*argument) if callable(found) else found


@pytest.mark.parametrize("case", CASES, ids=str)
def test_known_derivatives(case):
    parameters = {name: leaf(x) if name == case.within else x for name, x in case.parameters.items()}
    law = getattr(laws, case.family)(**parameters)
    (found,) = torch.autograd.grad(member(law, case.member, case.argument), parameters[case.within])
    assert found.item() == pytest.approx(case.true, rel=1e-8, abs=0)


@every_family
def test_values_are_distlibs(family, tensor_device):
    given = {name: leaf(x, device=tensor_device) for name, x in parameters_of(family).items()}
    law = getattr(laws, family.name)(**given, rng=Generator(3))
    plain = family(tuple(parameters_of(family).values()), Generator(3))
    x, q = plain.ppf(POINTS), torch.tensor(POINTS, dtype=torch.float64, device=tensor_device)
    pairs = [(law.sample((2, 3)), plain.sample((2, 3))), (law.icdf(q), x), (law.isf(q), plain.isf(POINTS))]
    names = {"log_prob": "logpdf", "cdf": "cdf", "sf": "sf", "log_cdf": "logcdf", "log_sf": "logsf"}
    pairs += [(member(law, own, q.new_tensor(x)), member(plain, name, x)) for own, name in names.items()]
    pairs += [(law.stddev, plain.standard_deviation)]
    pairs += [
        (member(law, name), getattr(plain, name)) for name in ("mean", "variance", "entropy", "skewness")
    ]
    for found, true in pairs:
        assert (found.dtype, found.device.type) == (torch.float64, tensor_device)
        np.testing.assert_allclose(found.detach().cpu(), true, 1e-14)


@every_family
def test_gradcheck(family):
    given = leaves(family)
    names = [name for name, x in given.items() if torch.is_tensor(x)]
    x = family(tuple(parameters_of(family).values())).ppf(POINTS)

    def members(x, q, *parameters):
        law = getattr(laws, family.name)(**given | dict(zip(names, parameters, strict=True)))
        results = [member(law, name, x) for name in ("log_prob", "cdf", "sf", "log_cdf", "log_sf")]
        results += [law.mean, law.stddev, law.entropy()] if names else []
        return *(y[y.isfinite()] for y in results), law.icdf(q), law.isf(q)

    point = torch.tensor(x, requires_grad=not family.is_discrete)
    assert torch.autograd.gradcheck(
        members, (point, leaf(POINTS), *map(given.get, names)), rtol=1e-5, atol=1e-7, fast_mode=True
    )


@every_continuous
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_draw_moves_as_its_quantile_does(family, dtype, tensor_device):
    given = leaves(family, getattr(torch, dtype), tensor_device)
    law, inputs = getattr(laws, family.name)(**given, rng=0), list(given.values())
    x = law.rsample((7,))
    assert law.has_rsample
    assert (x.dtype, x.device.type) == (getattr(torch, dtype), tensor_device)
    fixed = x.detach().double().clone()
    implicit = torch.autograd.grad(law.cdf(fixed), inputs, -1 / law.log_prob(fixed).exp().detach())
    bound = 1e-9 if dtype == "float64" else 1e-4
    torch.testing.assert_close(torch.autograd.grad(x.add_(1).sum(), inputs), implicit, rtol=bound, atol=bound)


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
def test_tiny_shapes_have_finite_gradients(dtype):
    alpha, beta = (leaf([1e-3] * 5000, getattr(torch, dtype)) for _ in range(2))
    x = laws.Beta(alpha, beta, rng=0).rsample()
    in_alpha, in_beta = torch.autograd.grad(x.sum(), (alpha, beta))
    assert x.dtype == in_alpha.dtype == alpha.dtype
    assert in_alpha.isfinite().all()
    assert in_beta.isfinite().all()
    # The mean has the slope 250, which a few draws carry.
    assert abs(in_alpha.double().mean() - 250) < 5 * in_alpha.double().std() / math.sqrt(5000)


def test_a_narrow_law_far_from_zero_keeps_its_noise():
    sigma = leaf([1e-9] * 5, torch.float32)
    (found,) = torch.autograd.grad(laws.Normal(100, sigma, rng=1).rsample().sum(), sigma)
    torch.testing.assert_close(found, laws.Normal(0, 1, rng=1).sample((5,)))


@every_family
def test_constraints_and_expansion(family):
    cls = getattr(laws, family.name)
    law = cls(**leaves(family), rng=0).expand((2, 3))
    assert isinstance(law, torch.distributions.Distribution)
    names = [name for name in inspect.signature(cls).parameters if name != "logits"]
    assert names == [*family.parameter_names, "rng", "validate_args"]
    assert all(law.arg_constraints[name].check(getattr(law, name)).all() for name in family.parameter_names)
    x = law.sample((50,))
    assert x.shape == law.log_prob(x).shape == (50, *law.mean.shape) == (50, 2, 3)
    assert not x.requires_grad
    assert law.support.is_discrete == family.is_discrete != law.has_rsample
    low, high = law.icdf(0.0), law.icdf(1.0)
    for beyond in low - 1, high + 1:
        # An angle from another turn has a density.
        assert law.support.check(beyond).logical_and(beyond.isfinite()).any() == (family.name == "VonMises")
    if not family.is_discrete:
        inside = torch.distributions.biject_to(law.support)(torch.tensor([-3.0, 3.0]).double()[:, None, None])
        assert law.log_prob(inside).isfinite().all()
    assert torch.equal(pickle.loads(pickle.dumps(law)).sample(), law.sample())


def test_supports_with_one_end():
    for law in (
        laws.TruncatedNormal(low=1),
        laws.TruncatedNormal(high=1),
        laws.GeneralizedExtremeValue(shape=-1),
    ):
        assert law.support.check(torch.tensor(1.0))
        assert law.log_prob(torch.distributions.transform_to(law.support)(torch.tensor(0.3))).isfinite()
    assert laws.Poisson(0).log_prob(1) == laws.Binomial(5, 0).log_prob(1) == -math.inf


def test_pytorchs_combinators():
    D, shape = torch.distributions, leaf([[2.0, 3.0], [4.0, 0.5]])
    x, weights = torch.tensor([0.7, 2.0]).double(), D.Categorical(torch.tensor([[0.3, 0.7]] * 2).double())
    for make in (
        lambda base: D.Independent(base, 1),
        lambda base: D.TransformedDistribution(base, D.AffineTransform(-1, 2)),
        lambda base: D.MixtureSameFamily(weights, base),
    ):
        own, theirs = make(laws.Gamma(shape, 0.5)), make(D.Gamma(shape, 2.0))
        results = [(y := law.log_prob(x), torch.autograd.grad(y.sum(), shape)) for law in (own, theirs)]
        torch.testing.assert_close(*results)
        assert own.expand((3, *own.batch_shape)).sample((4,)).shape == (4, 3, *theirs.sample().shape)


def test_divergences():
    D, a, b = torch.distributions, leaf([2.0, 3.0]), leaf([[1.5], [4.0]])
    own = D.kl_divergence(D.Independent(laws.Beta(a, b), 1), D.Independent(laws.Beta(b, 2), 1))
    theirs = D.kl_divergence(D.Independent(D.Beta(a, b), 1), D.Independent(D.Beta(b, 2.0), 1))
    torch.testing.assert_close(own, theirs)
    assert torch.autograd.gradcheck(lambda a, b: laws.Gamma(a, b).kl_divergence(laws.Gamma(b, a)), (a, b))
    with pytest.raises(NotImplementedError):
        D.kl_divergence(laws.Gamma(a), laws.Weibull(a))


def test_dtypes_follow_pytorch():
    single, double = torch.ones(2), torch.ones(2).double()
    assert laws.Gamma(2).sample().dtype == laws.Poisson(3).sample().dtype == torch.float32
    assert laws.Gamma(single, double).mean.dtype == laws.Gamma(single).cdf(double).dtype == torch.float64
    assert laws.Gamma(single).cdf(double[0]).dtype == laws.Gamma(single).cdf(0.1).dtype == torch.float32
    assert laws.Gamma(np.ones(2, ">f8")[::-1]).sample().dtype == torch.float64
    assert laws.Poisson(single.half()).log_prob(torch.tensor([1, 2])).dtype == torch.float16
    # A count is not rounded to the law's type.
    assert laws.Binomial(2**24 + 1, 1.0).log_prob(2**24 + 1) == 0
    assert laws.Gamma(torch.ones(0, 3)).rsample((2,)).shape == (2, 0, 3)
    assert laws.Gamma(torch.ones(3, device="meta"), validate_args=False).rsample((2,)).device.type == "meta"
    shape = leaf(2.0)
    assert torch.autograd.grad(laws.Gamma([shape, 3]).mean.sum(), shape)[0] == 1


def test_bad_input():
    with pytest.raises(ValueError, match=r"scale must be positive and finite, got -1.0 at index 1"):
        laws.Gamma(2, torch.tensor([1.0, -1.0]))
    with pytest.raises(ValueError, match="low must be below high"):
        laws.Uniform(1, 0)
    with pytest.raises(ValueError, match=r"shape \(2,\), scale \(3,\)"):
        laws.Gamma(torch.ones(2), torch.ones(3))
    with pytest.raises(ValueError, match=r"the argument \(3,\), shape \(2,\)"):
        laws.Gamma(torch.ones(2)).cdf(torch.ones(3))
    with pytest.raises(TypeError, match=r"no argument 'rate'. It takes \(shape, scale=1"):
        laws.Gamma(2, rate=3)
    with pytest.raises(TypeError, match="missing its required argument 'shape'"):
        laws.Gamma()
    with pytest.raises(ValueError, match="within the support"):
        laws.Gamma(2).log_prob(-1)
    with pytest.raises(ValueError, match=r"q must be from 0 to 1, got 2.0 at index 1"):
        laws.Gamma(2).icdf([0, 2])
    with pytest.raises(NotImplementedError, match="discrete"):
        laws.Poisson(2).rsample()
    law = laws.Gamma([2, -1], rng=Generator(0), validate_args=False)
    with pytest.raises(ValueError, match="negative"):
        law.sample((-1, -1))
    assert law.rng.position == 0
    np.testing.assert_array_equal([law.log_prob(-1), law.icdf(2)], [[-np.inf, np.nan], [np.nan] * 2])
    assert law.sample().isnan().tolist() == [False, True]


def test_a_masked_element_adds_nothing():
    rate = leaf([0.0, 2.0])
    torch.where(torch.tensor([False, True]), laws.Poisson(rate).entropy(), 0).sum().backward()
    assert rate.grad[0] == 0 < rate.grad[1]

    def masked(scale):
        x = torch.tensor([math.nan, 3.0])
        return torch.where(x == x, laws.Exponential(scale).log_sf(x), 0).sum()

    assert torch.func.hessian(masked)(leaf(1.0)).item() == pytest.approx(-6)


@pytest.mark.parametrize("name", ["icdf", "entropy", "rsample"])
def test_an_absent_second_derivative_is_an_error(name):
    def f(shape):
        argument = [0.4] * (name == "icdf")
        return member(laws.Gamma(shape, rng=0), name, *argument) + shape**3

    func, shape = torch.func, leaf(2.0)
    for second in (
        lambda: torch.autograd.functional.hessian(f, shape),
        lambda: torch.autograd.functional.hvp(f, shape, shape),
        lambda: torch.autograd.functional.vhp(f, shape, shape),
        lambda: torch.autograd.functional.hvp(lambda x: f(x).sum(), leaf([2.0, 2.0]), leaf([1.0, -1.0])),
        lambda: func.jacrev(func.jacrev(f))(shape),
        lambda: func.jacfwd(func.jacrev(f), randomness="same")(shape),
        lambda: torch.autograd.grad(f(shape), shape, create_graph=True)[0].backward(),
        lambda: func.grad(func.grad(f))(shape),
        lambda: func.jvp(func.grad(f), (shape,), (shape,)),
        lambda: func.jvp(lambda x: func.jvp(f, (x,), (torch.ones_like(x),))[1], (shape,), (shape,)),
        lambda: func.grad(lambda x: func.jvp(f, (x,), (torch.ones_like(x),))[1])(shape),
    ):
        with pytest.raises(NotImplementedError, match="no second derivative"):
            second()


@pytest.mark.parametrize("case", HESSIANS, ids=str)
def test_second_derivatives(case):
    def f(point):
        return member(case.law(laws, point[1:]), case.member, point[0])

    func, point, true = torch.func, leaf(case.point), torch.tensor(case.true())
    for found in (
        func.hessian(f)(point),
        func.jacfwd(func.jacfwd(f))(point),
        func.jacrev(func.jacfwd(f))(point),
        func.jacrev(func.jacrev(f))(point),
        torch.autograd.functional.hessian(f, point),
        torch.autograd.functional.hessian(f, point, vectorize=True),
        torch.stack([torch.autograd.functional.hvp(f, point, x)[1] for x in torch.eye(len(point)).double()]),
    ):
        torch.testing.assert_close(found, true, rtol=1e-6, atol=1e-12)
    for third in func.jacrev(func.hessian(f)), func.jacfwd(func.hessian(f)):
        with pytest.raises(NotImplementedError, match="no third derivative"):
            third(point)


def test_second_derivatives_of_the_laws_of_vectors():
    def f(module, z):
        x, alpha = z[0].softmax(-1), z[1:].exp()
        total = module.Dirichlet(alpha).log_prob(x) + module.Categorical(logits=z[1:]).log_prob(
            torch.tensor(2)
        )
        return (total + module.Multinomial(6, x).log_prob(torch.tensor([1.0, 0, 5]).double())).sum()

    z = leaf([[0.1, -1, 2], [0.5, 0.2, -0.7], [3, 0, 1]])
    true = torch.autograd.functional.hessian(lambda z: f(torch.distributions, z), z)
    torch.testing.assert_close(torch.func.hessian(lambda z: f(laws, z))(z), true)
    torch.testing.assert_close(torch.autograd.functional.hessian(lambda z: f(laws, z), z), true)


def test_a_second_derivative_that_needs_only_slopes():
    def f(shape):
        return (laws.Gamma(shape, 3).mean - 6).square().sum()

    shape = leaf([2.0, 2.0])
    assert torch.autograd.functional.hessian(f, shape).tolist() == [[18, 0], [0, 18]]
    assert torch.func.jacrev(torch.func.grad(f))(shape).tolist() == [[18, 0], [0, 18]]


def test_forward_mode_and_function_transforms():
    def f(shape, x):
        return laws.Gamma(shape, 2).log_sf(x)

    shape, x = leaf([2.0, 3.0]), leaf([[1.0], [4.0], [9.0]])
    assert torch.autograd.gradcheck(f, (shape, x), check_forward_ad=True, check_batched_grad=False)
    true = torch.autograd.functional.jacobian(f, (shape, x))[0]
    torch.testing.assert_close(torch.func.jacfwd(f)(shape, x), true)
    torch.testing.assert_close(torch.func.jacrev(f)(shape, x), true)
    torch.testing.assert_close(torch.vmap(f, (0, None), 1)(shape, x[:, 0]), f(shape, x))
    torch.testing.assert_close(torch.vmap(torch.func.grad(f), (0, None))(shape, x[0, 0]), true[0].diagonal())
    # This differentiates a gradient, but only in its weights.
    torch.testing.assert_close(
        torch.autograd.functional.jvp(lambda a: f(a, x), shape, shape)[1], true @ shape
    )
    for randomness, distinct in ("same", 3), ("different", 12):
        draws = torch.vmap(lambda a: laws.Gamma(a).rsample((3,)), randomness=randomness)(torch.ones(4))
        assert draws.unique().numel() == distinct


def test_generators():
    torch.manual_seed(5)
    first, second = laws.Gamma(2).sample((3,)), laws.Gamma(2).rsample((3,))
    torch.manual_seed(5)
    assert laws.Gamma(2).rsample((3,)).tolist() == first.tolist() != second.tolist()
    for make in (lambda: torch.Generator().manual_seed(5), lambda: np.random.default_rng(5), lambda: 5):
        state, law = torch.get_rng_state(), laws.Gamma(2, rng=make())
        plain = distributions.GammaDistribution(rng=make(), shape=2)
        for _ in range(2):
            assert law.sample((3,)).tolist() == plain.sample(3, dtype="float32").tolist()
        assert torch.equal(state, torch.get_rng_state())
    far = Generator(1).advance(2**40)
    assert (
        laws.Poisson(1e3, rng=copy.copy(far)).sample((3,)).tolist()
        == BY_NAME["Poisson"]((1e3,), far).sample(3).tolist()
    )


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_checkpointing(use_reentrant, tensor_device):
    from torch.utils.checkpoint import checkpoint

    def loss(alpha):
        law = laws.Beta(alpha.exp(), 2)
        return law.log_sf(law.rsample((5,)) / 2).sum()

    gradients = []
    for run in (loss, lambda alpha: checkpoint(loss, alpha, use_reentrant=use_reentrant)):
        torch.manual_seed(0)
        run(alpha := leaf([0.0, 1.0], device=tensor_device)).backward()
        gradients.append(alpha.grad)
    assert torch.equal(*gradients)


def test_data_loader_workers_do_not_repeat_each_other():
    law = laws.Gamma(2)

    def epoch():
        torch.manual_seed(0)
        return list(
            torch.utils.data.DataLoader(range(6), num_workers=2, collate_fn=lambda _: law.sample().item())
        )

    with warnings.catch_warnings(action="ignore"):
        first = epoch()
        assert len(set(first)) == 6
        assert epoch() == first


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_function_is_one_graph_with_the_same_draws():
    def loss(shape, x):
        law = laws.Gamma(shape, scale=2.0)
        divergence = torch.distributions.kl_divergence(law, laws.Gamma(3.0))
        draws = law.rsample((4,)) - 2 * law.rsample((4,)) + laws.Binomial(5, 0.5).sample((4, 1))
        return (law.log_sf(x) + law.log_prob(x) + law.entropy() + divergence + draws.sum(0)).sum()

    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    for size in (2, 3):
        shape, results = leaf([1.5 + i for i in range(size)]), []
        for function in (loss, compiled):
            torch.manual_seed(size)
            results.append((y := function(shape, 3 * shape), torch.autograd.grad(y, shape)))
        torch.testing.assert_close(*results)

    def drawn(shape, rng):
        return laws.Gamma(shape, rng=rng).rsample((2,))

    first, second, compiled = Generator(0), Generator(0), torch.compile(drawn, backend="eager")
    for _ in range(2):
        assert torch.equal(compiled(shape, first), drawn(shape, second))


def assert_compiles(function, cases, **options):
    """Compare a compiled function with its eager self, in values and dtypes, for each case."""
    torch.compiler.reset()
    compiled = torch.compile(function, backend="aot_eager", **options)
    for arguments in cases:
        results = []
        for each in function, compiled:
            torch.manual_seed(0)
            results.append(each(*arguments))
        torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore")
def test_numbers_that_change_are_inputs_of_one_graph():
    def f(a, s, n):
        counts = laws.Binomial(n, 1 / a).log_prob(n - 1), laws.Binomial(a.shape[0], 1 / a).sample()
        return *counts, laws.Normal(a, s).log_prob(a), laws.Gamma([s, 2]).isf(1 - s * 1e-9)

    cases = [(torch.arange(2.0, 4 + i), 0.1 * (i + 1), 5 + i) for i in range(5)]
    with torch._dynamo.config.patch(recompile_limit=2):
        assert_compiles(f, cases, fullgraph=True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("fullgraph", [False, True])
def test_numpy_in_a_compiled_function(fullgraph):
    def f(a, q, x):
        law = laws.Gamma(a)
        at_points = law.log_sf(q), law.icdf(q), law.cdf([q, 1, 2]), law.log_prob(x)
        at_points += (laws.Categorical(weights=x).log_prob(1),)
        return *at_points, laws.Normal(a, np.sqrt(2.0)).rsample(), laws.Normal(x, q).rsample()

    a = torch.tensor([1.5, 2.0, 3.0])
    cases = [(a, np.float64(q), np.arange(1.0, 4) * q) for q in (0.9, 1 - 1e-9)]
    assert_compiles(f, [*cases, (a, np.float32(0.9), np.arange(1, 4))], fullgraph=fullgraph)


@pytest.mark.parametrize("form", ["p", "weights", "logits"])
def test_a_categorical(form):
    D, p = torch.distributions, torch.tensor([[0.125, 0.5, 0.375], [0.25, 0.125, 0.625]]).double()
    row, x = (
        {"p": p, "weights": 3 * p, "logits": p.log() + 2}[form].requires_grad_(),
        torch.tensor([[2], [0]]),
    )
    law, theirs = laws.Categorical(**{form: row}, rng=3), D.Categorical(p.detach())
    plain = distributions.CategoricalDistribution(rng=3, **{form: row.detach()})
    assert law.sample((50,)).tolist() == plain.sample((50, 2)).tolist()
    assert law.expand((4, 2)).sample().dtype == torch.int64
    for name, *argument in ("log_prob", x), ("entropy",), ("logits",), ("probs",), ("enumerate_support",):
        torch.testing.assert_close(member(law, name, *argument), member(theirs, name, *argument))
    assert abs(D.kl_divergence(law, theirs)).max() < 1e-15

    def members(row):
        law = laws.Categorical(**{form: row}, validate_args=False)
        mixture = D.MixtureSameFamily(law, laws.Normal(torch.arange(3.0).double().expand(2, 3)))
        other = laws.Categorical(logits=row[0])
        return (
            law.log_prob(x),
            law.log_sf(x[1]),
            law.variance,
            law.kl_divergence(other),
            mixture.log_prob(x / 2),
        )

    assert torch.autograd.gradcheck(members, row, check_forward_ad=True, check_batched_grad=False)


def test_rows_are_checked_in_their_own_precision():
    for dtype in torch.float32, torch.bfloat16:
        p = torch.linspace(0, 3, 50).softmax(0).to(dtype)
        assert laws.Categorical(p).entropy().dtype == dtype
        assert laws.Dirichlet(torch.ones_like(p), validate_args=False).log_prob(p).isfinite()
    with pytest.raises(ValueError, match="sum of 1"):
        laws.Categorical([0.5, 0.6])
    with pytest.raises(TypeError, match="got p and logits"):
        laws.Categorical([1.0], logits=[1.0])
    with pytest.raises(ValueError, match="must have 1 categories, got 2"):
        laws.Categorical([1.0]).kl_divergence(laws.Categorical(logits=[0, 0]))
    with pytest.raises(ValueError, match="at least 1 axis"):
        laws.Dirichlet(2.0)


def test_a_dirichlet(tensor_device):
    D, alpha = torch.distributions, leaf([[2.0, 0.5, 3.0], [0.3, 0.2, 0.1]], device=tensor_device)
    x, results = laws.Dirichlet(alpha[0], rng=0).sample((4, 1)).requires_grad_(), []
    for cls in laws.Dirichlet, D.Dirichlet:
        law = cls(alpha)
        values = (
            law.log_prob(x),
            law.entropy(),
            law.mean,
            law.variance,
            D.kl_divergence(law, cls(alpha[0] + 1)),
        )
        results.append([values, torch.autograd.grad(sum(y.exp().sum() for y in values), (alpha, x))])
    torch.testing.assert_close(*results)

    count = 20_000
    many = alpha.expand(count, 2, 3)
    draws = laws.Dirichlet(many, rng=1).rsample()
    assert torch.equal(draws, laws.Dirichlet(alpha, rng=1).expand((count, 2)).sample())
    (found,) = torch.autograd.grad((draws[..., 0] * draws[..., 1]).sum(), many)
    total = alpha.sum(-1)
    (true,) = torch.autograd.grad((alpha[:, 0] * alpha[:, 1] / (total * (total + 1))).sum(), alpha)
    assert (abs(found.mean(0) - true) < 5 * found.std(0) / math.sqrt(count)).all()
    for dtype in torch.float64, torch.float32:
        tiny = leaf([1e-3] * 3, dtype, tensor_device)
        assert (
            torch.autograd.grad(laws.Dirichlet(tiny).rsample((2000,))[:, 0].sum(), tiny)[0].isfinite().all()
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("transform", ["grad", "jacfwd"])
def test_a_compiled_transform_is_one_graph(transform):
    def f(scale):
        return laws.Exponential(scale).log_sf(3.0).sum()

    compiled = torch.compile(getattr(torch.func, transform)(f), fullgraph=True, backend="aot_eager")
    scale = leaf([1.0, 2.0])
    torch.testing.assert_close(slopes := compiled(scale), 3 / scale**2)
    torch.testing.assert_close(torch.autograd.grad(slopes.sum(), scale)[0], -6 / scale**3)


@pytest.mark.parametrize(
    "make",
    [
        lambda mu: laws.Normal(mu, np.ones(2)),
        lambda mu: laws.Normal([mu, mu], 1),
        lambda mu: laws.Normal(mu, torch.ones(1).double()).expand((2,)),
    ],
)
def test_a_law_follows_its_optimiser(make):
    mu = leaf(0.0, torch.float32)
    with torch.no_grad():
        law = make(mu)
    optimiser = torch.optim.SGD([mu], lr=0.25)
    for _ in range(30):
        optimiser.zero_grad()
        (-law.log_prob(torch.tensor([3.0, 5.0])).sum()).backward()
        optimiser.step()
    assert [mu.item(), *law.mu.tolist(), *law.mean.tolist()] == pytest.approx([4] * 5)


def test_a_law_of_vectors_follows_its_tensors():
    entry = torch.tensor(1)
    categorical, dirichlet = laws.Categorical(weights=[entry, 1]), laws.Dirichlet([entry, 1])
    entry += 2
    assert categorical.p.tolist() == dirichlet.mean.tolist() == [0.75, 0.25]


@pytest.mark.parametrize("kind", ["distlib", "numpy", "torch"])
def test_vmap_decides_the_randomness_of_any_generator(kind):
    make = {
        "distlib": Generator,
        "numpy": np.random.default_rng,
        "torch": lambda seed: torch.Generator().manual_seed(seed),
    }[kind]

    def drawing():
        rng = make(5)
        return lambda shape: laws.Gamma(shape, rng=rng).rsample((2,))

    shapes, draw, mapped = torch.ones(4, 3), drawing(), drawing()
    in_turn = torch.stack([draw(x) for x in shapes.flatten()]).reshape(4, 3, 2)
    found = torch.vmap(torch.vmap(mapped, randomness="different"), randomness="different")(shapes)
    assert torch.equal(found, in_turn)
    assert torch.equal(mapped(2.0), draw(2.0))
    found = torch.vmap(torch.vmap(drawing(), randomness="same"), randomness="different")(shapes)
    assert torch.equal(found, in_turn.reshape(-1, 1, 2)[:4].expand(4, 3, 2))
    law = laws.Poisson(1e6, rng=make(5))
    assert torch.vmap(lambda _: law.sample(), randomness="different")(shapes).unique().numel() == 4
    with pytest.raises(RuntimeError, match="randomness error mode"):
        torch.vmap(drawing())(shapes)


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_checkpoint_must_repeat_its_draws(use_reentrant):
    from torch.utils.checkpoint import checkpoint

    def slope(make):
        def draw(sigma):
            return laws.Normal(0, sigma, rng=make()).rsample((3,)).square().sum()

        checkpoint(draw, sigma := leaf(1.0), use_reentrant=use_reentrant).backward()
        return sigma.grad.item()

    rng = Generator(0)
    with pytest.raises(RuntimeError, match="checkpointing does not restore rng"):
        slope(lambda: rng)
    true = 2 * (distributions.NormalDistribution(Generator(0)).sample(3) ** 2).sum()
    assert slope(lambda: Generator(0)) == pytest.approx(true)


def test_a_plain_number_keeps_its_digits():
    assert laws.Exponential().icdf(1 - 1e-9).item() == pytest.approx(9 * math.log(10))
    assert laws.Exponential().isf([1e-60]).item() == pytest.approx(60 * math.log(10))
    assert laws.Beta(1, 2).log_prob(1 - 1e-9).item() == pytest.approx(math.log(2e-9))
    assert laws.Normal(1e8).cdf(1e8 + 1).item() == pytest.approx((1 + math.erf(0.5**0.5)) / 2)
    # In float32 the first end is above 0.1, and the second below 0.7.
    for law in laws.Uniform(0.1, 0.7), laws.Uniform(torch.tensor([0.1]).bfloat16(), 0.7):
        assert law.log_prob([0.1, 0.7]).tolist() == pytest.approx([-math.log(0.6)] * 2, rel=0.01)
        assert law.cdf([0.1, 0.7]).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16", "float16"])
@pytest.mark.parametrize(("name", "parameters"), CROWDED, ids=str)
def test_draws_are_inside_the_open_support(name, parameters, dtype, tensor_device):
    given = {key: leaf(x, getattr(torch, dtype), tensor_device) for key, x in parameters.items()}
    law = getattr(laws, name)(**given, rng=0)
    x = law.rsample((2000,))
    low, high = (
        (0, 1)
        if name == "Dirichlet"
        else law.icdf(torch.tensor([0.0, 1.0], dtype=torch.float64, device=x.device))
    )
    assert ((low < x.double()) & (x.double() < high)).all()
    assert torch.equal(x, getattr(laws, name)(**given, rng=0).sample((2000,)))
    assert law.log_prob(x).isfinite().all()
    if dtype != "float16":
        assert all(y.isfinite().all() for y in torch.autograd.grad(law.log_prob(x).sum(), [*given.values()]))


def test_only_draws_at_an_end_are_moved():
    found = laws.Beta(2**-6, 2**-6, rng=0).sample((2000,)).numpy()
    plain = distributions.BetaDistribution(Generator(0), 2**-6, 2**-6).sample(2000, dtype="float32")
    assert plain.min() == 0 < 1 == plain.max()
    np.testing.assert_array_equal(found, plain.clip(np.finfo("float32").tiny, 1 - 2**-24))
    assert laws.UniformDiscrete(2**24, 2**24 + 3, rng=0).sample((100,)).max() == 2**24 + 2
    assert laws.Dirichlet([2.0]).sample() == 1


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_probability_that_has_rounded_to_an_edge(dtype):
    D, z = torch.distributions, leaf([1.0, 3.0, -math.inf, -900], getattr(torch, dtype))
    other = z.detach().softmax(0) ** 2
    for own, theirs in (
        (laws.Categorical(z.softmax(0)).entropy(), D.Categorical(logits=z[:2]).entropy()),
        (
            laws.Categorical(weights=z.exp()).kl_divergence(laws.Categorical(weights=other)),
            D.kl_divergence(D.Categorical(logits=z[:2]), D.Categorical(other[:2])),
        ),
        (laws.Bernoulli((-z).sigmoid()).entropy().sum(), D.Bernoulli(logits=z[:2]).entropy().sum()),
        (laws.Binomial(1, z.sigmoid()).entropy().sum(), D.Bernoulli(logits=z[:2]).entropy().sum()),
        (laws.Bernoulli(z.sigmoid()).stddev.sum(), D.Bernoulli(logits=z[:2]).stddev.sum()),
    ):
        torch.testing.assert_close(*[(y, torch.autograd.grad(y, z)) for y in (own, theirs)])


def test_invalid_logits_give_no_index():
    with pytest.raises(ValueError, match=r"logits must .*nan at index \(1, 0\)"):
        laws.Categorical(logits=[[0, 1], [math.nan, 1]], validate_args=False).sample()


def test_a_plain_law_refuses_a_tangent():
    forward_ad, plain, x = torch.autograd.forward_ad, distributions.NormalDistribution, torch.zeros(2)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x + 1)
        for use in plain().cdf, lambda x: plain(mu=x), lambda x: plain().cdf([x[0], 1.0]):
            with pytest.raises(TypeError, match=r"has a tangent.*distlib\.torch"):
                use(dual)
        assert plain().cdf(dual.detach()).tolist() == plain().cdf(x).tolist() == [0.5, 0.5]
    with pytest.raises(TypeError, match="has a tangent"):
        torch.func.jvp(plain().cdf, (x,), (x + 1,))


@pytest.mark.parametrize(("dtype", "log_rate"), [("float32", -110), ("float64", -800)])
def test_a_rate_that_has_rounded_to_zero(dtype, log_rate):
    z = leaf(log_rate, getattr(torch, dtype))
    for law in laws.Poisson(rate := z.exp()), laws.GammaPoisson(rate, 2), laws.Skellam(rate, rate):
        for y in law.entropy(), law.stddev:
            assert torch.autograd.grad(y, z, retain_graph=True)[0] == 0
    assert torch.autograd.grad(laws.Poisson(rate).kl_divergence(laws.Poisson(2)), z)[0] == 0


def test_a_wider_point_meets_an_end_as_that_was_rounded():
    law, points = laws.Pareto(0.1, torch.tensor(2.0)), np.array([0.1, 0.2])
    for x in points, torch.tensor(points), points.tolist():
        assert law.log_prob(x).tolist() == pytest.approx([math.log(20), math.log(2.5)])
    with pytest.raises(ValueError, match="within the support"):
        law.log_prob(points - 1e-7)


def test_logits_hold_in_both_tails():
    D, z = torch.distributions, leaf([-60.0, -20.0, 0.5, 20.0, 60.0], torch.float32)
    x, log_p, log_q = torch.tensor([[0.0], [1.0]]), *(-(sign * z.double()).exp().log1p() for sign in (-1, 1))
    for law, true in (
        (laws.Bernoulli(logits=z), x * log_p + (1 - x) * log_q),
        (laws.Binomial(3, logits=z), x * (log_p + math.log(3)) + (3 - x) * log_q),
        (laws.Geometric(logits=z), log_p + x * log_q),
        (laws.NegativeBinomial(3, logits=z), 3 * log_p + x * (log_q + math.log(3))),
    ):
        for found, exact in zip(law.log_prob(x), true.float(), strict=True):
            pairs = [(y, torch.autograd.grad(y.sum(), z, retain_graph=True)) for y in (found, exact)]
            torch.testing.assert_close(*pairs, rtol=1e-6, atol=0)
        torch.testing.assert_close((law.p, law.logits), (z.sigmoid(), z), rtol=1e-5, atol=0)
    assert laws.Bernoulli(0.25).logits == pytest.approx(-math.log(3))
    assert D.kl_divergence(laws.Bernoulli(0.5), laws.Bernoulli(logits=60)) == pytest.approx(30 - math.log(2))
    with pytest.raises(TypeError, match="one of p, logits, got p and logits"):
        laws.Binomial(3, 0.5, logits=0)
    with pytest.raises(ValueError, match="logits must be a number, or inf, got -inf at index 1"):
        laws.Geometric(logits=[0, -math.inf])


@pytest.mark.parametrize("form", ["p", "weights", "logits"])
def test_a_multinomial(form):
    D, p = torch.distributions, torch.tensor([[0.125, 0.5, 0.375], [0.25, 0.125, 0.625]]).double()
    row = {"p": p, "weights": 3 * p, "logits": p.log() + 2}[form].clone().requires_grad_()
    law, theirs = laws.Multinomial(7, **{form: row}, rng=3), D.Multinomial(7, p)
    plain = distributions.MultinomialDistribution(Generator(3), 7, **{form: row.detach()})
    x = law.sample((5,))
    assert x.tolist() == plain.sample((5, 2)).tolist()
    for name, *argument in ("log_prob", x), ("entropy",), ("mean",), ("variance",), ("probs",):
        torch.testing.assert_close(
            member(law, name, *argument), member(theirs, name, *argument), rtol=1e-6, atol=0
        )
    assert abs(D.kl_divergence(law, theirs)).max() < 1e-14
    with pytest.raises(ValueError, match="within the support"):
        law.log_prob([9, 0, 0])

    def members(row):
        law = laws.Multinomial([7, 7], **{form: row}, validate_args=False)
        other = laws.Multinomial(7, logits=row[0])
        return law.log_prob(x), law.mean, law.variance, law.stddev, law.entropy(), law.kl_divergence(other)

    assert torch.autograd.gradcheck(members, row, check_forward_ad=True, check_batched_grad=False)


def test_a_divergence_with_pytorchs_twin():
    D, a, b, c = torch.distributions, leaf([0.2, 0.7]), leaf(3.0), torch.tensor([0.4, 0.9]).double()
    twins = [(name, (a, b), (c, 4 * c)) for name in ("Normal", "LogNormal", "Beta", "Cauchy", "Laplace")]
    twins += [(name, (a,), (c,)) for name in ("Bernoulli", "Poisson", "Geometric", "Dirichlet")]
    twins += [("Pareto", (1 + a, b), (c, c)), ("Uniform", (a, b), (-c, 9 * c)), ("Binomial", (5, a), (5, c))]
    cases = [
        (getattr(laws, name)(*own), *(getattr(D, name)(*x) for x in (own, other)))
        for name, own, other in twins
    ]
    cases += [
        (laws.Gamma(a, 1 / b), D.Gamma(a, b), D.Gamma(c, 2 * c)),
        (laws.Exponential(1 / a), D.Exponential(a), D.Exponential(c)),
        (laws.ChiSquared(a), D.Chi2(a), D.Chi2(c)),
        (laws.InverseGamma(a, b), D.Gamma(a, b), D.InverseGamma(c, c)),
        (laws.Bernoulli(a), D.Bernoulli(a), D.Bernoulli(logits=c)),
        (laws.Binomial(5, logits=a), D.Binomial(5, logits=a), D.Binomial(5, c)),
        (laws.NegativeBinomial(1, logits=a), D.Geometric(logits=a), D.NegativeBinomial(1, logits=c)),
    ]
    as_known = {D.InverseGamma: D.Gamma(c, c), D.NegativeBinomial: D.Geometric(logits=-c)}
    for own, same, other in cases:
        for order in 1, -1:
            pairs = (own, other), (same, as_known.get(type(other), other))
            found, true = (D.kl_divergence(*pair[::order]) for pair in pairs)
            torch.testing.assert_close(found, true)
            if true.isfinite().all():
                torch.testing.assert_close(
                    *(torch.autograd.grad(y.sum(), a, retain_graph=True) for y in (found, true))
                )


@pytest.mark.parametrize("is_first", [False, True])
def test_a_subclass_with_a_mixin(is_first):
    class Counted:
        def __init_subclass__(cls, label=None, **options):
            super().__init_subclass__(**options)
            cls.label = label

        def __init__(self, *arguments, **keywords):
            super().__init__(*arguments, **keywords)
            self.calls = 0

        def shape(self):
            return self.batch_shape

    class ByMean(*(Counted, laws.Gamma)[:: 1 if is_first else -1], label="mine"):
        def __init__(self, mean):
            super().__init__(2, mean / 2)

    mean = leaf([1.0, 4.0])
    law = ByMean(mean).expand((3, 2))
    assert (law.label, law.calls, law.shape(), type(law)) == ("mine", 0, (3, 2), ByMean)
    assert list(inspect.signature(ByMean).parameters) == ["mean"]
    assert torch.autograd.grad(law.mean.sum(), mean)[0].tolist() == [3, 3]
    assert law.kl_divergence(laws.Gamma(2, 2))[0, 1] == 0 < law.truncate(1).rsample().min() - 1


def test_derived_laws():
    shape, low, share = leaf([2.0, 3.0]), leaf([[0.5], [1.0]]), leaf(0.3)
    x = torch.tensor([1.5, 2.0]).double()

    def members(shape, low, share):
        base = laws.Weibull(shape, 2, rng=0)
        cut, held, inflated = (
            base.truncate(low, 4),
            base.clip(low, 4),
            base.truncate(low).zero_inflated(share),
        )
        found = [
            member(law, name, x) for law in (cut, held, inflated) for name in ("log_prob", "cdf", "log_sf")
        ]
        draws = cut.rsample((3,)), held.rsample((9,))
        return *found, *draws, held.log_prob(draws[1]), inflated.log_prob(0), inflated.isf(0.2)

    assert torch.autograd.gradcheck(members, (shape, low, share), fast_mode=True, check_forward_ad=True)
    law = laws.Gamma(shape).truncate(low).expand((3, 2, 2))
    assert law.sample((5,)).shape == (5, 3, 2, 2) == (5, *pickle.loads(pickle.dumps(law)).log_sf(2).shape)
    assert torch.distributions.biject_to(law.support)(torch.zeros(()))[0].tolist() == [[1.5] * 2, [2] * 2]
    assert laws.Poisson(3).truncate(0.5, 3).enumerate_support().tolist() == [1, 2, 3]
    assert repr(laws.Poisson(3).clip(high=2)) == "Poisson(rate: 3.0).clip(low: -inf, high: 2.0)"
    with pytest.raises(ValueError, match="within the support"):
        law.log_prob(0.1)
    with pytest.raises(ValueError, match="must have mass"):
        laws.Gamma(2).truncate(high=0)
    with pytest.raises(NotImplementedError, match="a mixture"):
        laws.Gamma(2).zero_inflated(0.5).rsample()
    # A bound that was rounded to float32 is still the atom that a plain number means.
    assert laws.Exponential().clip(0.1, 0.7).log_prob(0.7) == pytest.approx(-0.7)


def test_a_derived_law_draws_as_the_plain_one_does():
    for name, change in (
        ("Gamma", lambda law: law.truncate(1, 4)),
        ("Gamma", lambda law: law.truncate(900)),
        ("Gamma", lambda law: law.clip(1, 4)),
        ("Gamma", lambda law: law.truncate(1).zero_inflated(0.3)),
        ("Poisson", lambda law: law.truncate(1).clip(high=5).zero_inflated(0.3)),
    ):
        own, plain = (
            change(getattr(laws, name)(leaf(2.5), rng=7)),
            change(BY_NAME[name]((2.5,), Generator(7))),
        )
        for _ in range(2):
            np.testing.assert_allclose(own.sample((300,)), plain.sample(300), 1e-13)


@pytest.mark.filterwarnings("ignore")
def test_logits_and_derived_laws_compile():
    def f(z):
        law = laws.NegativeBinomial(3, logits=z).truncate(1).zero_inflated(0.2)
        counts = laws.Multinomial(4, logits=z)
        return (
            law.log_prob(law.sample()),
            laws.Normal(z).clip(0, 1).rsample(),
            counts.log_prob(counts.sample()),
        )

    assert_compiles(f, [(torch.tensor([0.3, -1.0]),)], fullgraph=True)


def test_no_count_of_a_multinomial_or_an_enumeration_is_rounded():
    p = torch.tensor([0.25, 0.25, 0.5], dtype=torch.bfloat16)
    law = laws.Multinomial(1001, p, rng=1, validate_args=True)
    draws = law.sample([50])
    assert draws.sum(-1).tolist() == [1001] * 50
    assert law.log_prob(draws).isfinite().all()
    assert law.log_prob(p.new_ones(3)) == -math.inf
    assert laws.Binomial(1001, p[0]).enumerate_support().tolist() == list(range(1002))
    with pytest.raises(ValueError, match=r"n must be at most 16777216 .* give p in float64"):
        laws.Multinomial(2**24 + 1, p.float(), validate_args=True).sample()


def test_a_derived_law_is_not_expanded_to_less_than_its_base():
    for shape in [], [2], [-1]:
        with pytest.raises(ValueError, match=r"\(3,\)"):
            laws.Gamma(torch.ones(3)).truncate(1).expand(shape)


@pytest.mark.filterwarnings("ignore")
def test_a_trace_passes_its_own_check():
    def f(mu):
        return laws.Normal(mu, torch.ones(2, 1)).expand([4, 2, 3]).log_sf(mu * 2)

    assert torch.equal(torch.jit.trace(f, torch.ones(3))(torch.arange(3.0)), f(torch.arange(3.0)))
