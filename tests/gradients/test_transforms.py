"""Seeded members of random laws under each of a framework's transforms, and each pair, against eager mode.

Every function here maps two arrays of the shape `SHAPE` to one, element by element, and so does each
transform of it. A transform has a twin that does the same by a Python loop, by plain backpropagation in the
first array, or by leaving the function as it is.
"""

import importlib
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from tests.helpers.families import FAMILIES
from tests.helpers.gradient_cases import parameters_of

pytestmark = [pytest.mark.interop, pytest.mark.filterwarnings("ignore")]

SHAPE = (2, 2, 3)
AT_POINTS, AT_LEVELS = ("log_prob", "cdf", "sf", "log_cdf", "log_sf"), ("icdf", "isf")
SUMMARIES = ("mean", "variance", "stddev", "entropy", "skewness", "excess_kurtosis", "mode", "kl_divergence")
MEMBERS = (*AT_POINTS, *AT_LEVELS, *SUMMARIES, "rsample", "sample")
OF_A_DIRICHLET = ("log_prob", "mean", "variance", "stddev", "entropy", "kl_divergence", "rsample", "sample")
# Those whose summaries have slopes in closed form, since an integral for each element would be slow.
QUICK = ("Beta", "Gamma", "LogNormal", "Normal", "Uniform", "Weibull")


class Use(NamedTuple):
    """A member of a law. The first array moves a parameter, and the second the argument or a parameter."""

    family: str
    member: str
    parameters: dict
    moved: tuple[str, str]
    argument: float | tuple[float, ...]
    is_discrete: bool

    def function(self, framework):
        cls, member, (first, second) = getattr(framework.laws, self.family), self.member, self.moved

        def shifted(value, x):
            if isinstance(value, tuple):
                return framework.xp.stack([each + i * x / 1000 for i, each in enumerate(value, 1)], -1)
            return value + x / 1000

        def result(x, y):
            given = self.parameters | {first: shifted(self.parameters[first], x)}
            if member in AT_LEVELS:
                return getattr(cls(**given), member)(shifted(0.3, y))
            if member in AT_POINTS:
                point = self.argument + (y > 0.5) if self.is_discrete else shifted(self.argument, y)
                point = point / point.sum(-1)[..., None] if self.family == "Dirichlet" else point
                return getattr(cls(**given), member)(point)
            moved = {second: shifted(self.parameters[second], x + y if first == second else y)}
            if member == "kl_divergence":
                return cls(**given).kl_divergence(cls(**self.parameters | moved))
            if member.endswith("sample"):
                return framework.draw(cls, given | moved, member)
            found = getattr(cls(**given | moved), member)
            return found() if callable(found) else found

        def f(x, y):
            found = result(x, y)
            # The factor gives a slope even to what is constant.
            return (found[..., 0] if found.ndim > x.ndim else found) * (1 + x)

        return f


def random_use(rng, member):
    kind = rng.choice(["Categorical", "Dirichlet", "univariate"], p=[0.15, 0.15, 0.7])
    if kind == "Categorical" and member != "rsample":
        form = str(rng.choice(["weights", "logits"]))
        return Use("Categorical", member, {form: (0.5, 2.0, 1.0, 0.7)}, (form, form), 1.0, True)
    if kind == "Dirichlet" and member in OF_A_DIRICHLET:
        return Use(
            "Dirichlet", member, {"alpha": (0.5, 2.0, 1.0, 3.0)}, ("alpha",) * 2, (1.0, 2.0, 3.0, 4.0), False
        )
    while True:
        family = FAMILIES[rng.integers(len(FAMILIES))]
        parameters = {name: float(x) for name, x in parameters_of(family).items()}
        reals = [name for name, x in parameters.items() if not family.cls._domains[name].whole and x < np.inf]
        if member in SUMMARIES:
            # A divergence between supports that differ may be infinite.
            has_divergence = hasattr(family.cls, "_divergence") and not family.cls._family_support.moves
            suits = family.name in QUICK and (member != "kl_divergence" or has_divergence)
        else:
            suits = not (member == "rsample" and family.is_discrete)
        if reals and suits:
            point = float(family(tuple(parameters.values())).ppf(0.3))
            moved = tuple(map(str, rng.choice(reals, 2)))
            return Use(family.name, member, parameters, moved, point, family.is_discrete)


class Transform(NamedTuple):
    own: Callable
    twin: Callable = lambda f: f
    differentiates: bool = False


def loop(xp):
    return lambda f: lambda x, y: xp.stack([f(a, b) for a, b in zip(x, y, strict=True)])


def diagonal(jacobian, x):
    return jacobian.reshape(*x.shape, -1).sum(-1)


class Torch:
    TRANSFORMS = ("vmap", "grad", "jvp", "jacfwd", "jacrev", "backward", "dual", "checkpoint", "compile")

    def __init__(self):
        self.xp = torch = pytest.importorskip("torch")
        self.laws, func = importlib.import_module("distlib.torch"), torch.func
        from torch.autograd import forward_ad
        from torch.utils.checkpoint import checkpoint

        def backward(f):
            def slope(x, y):
                return torch.autograd.grad((f(x, y) + 0 * x).sum(), x, create_graph=True)[0]

            return slope

        def dual(f):
            def slope(x, y):
                with forward_ad.dual_level():
                    x = forward_ad.make_dual(x, torch.ones_like(x))
                    return forward_ad.unpack_dual(f(x, y) + 0 * x).tangent

            return slope

        def compiled(f):
            torch.compiler.reset()
            return torch.compile(f, backend="aot_eager")

        slopes = {
            "grad": lambda f: func.grad(lambda x, y: f(x, y).sum()),
            "jvp": lambda f: lambda x, y: func.jvp(lambda x: f(x, y), (x,), (torch.ones_like(x),))[1],
            "jacfwd": lambda f: lambda x, y: diagonal(func.jacfwd(f, randomness="same")(x, y), x),
            "jacrev": lambda f: lambda x, y: diagonal(func.jacrev(f)(x, y), x),
            "backward": backward,
            "dual": dual,
        }
        self.transforms = {name: Transform(own, backward, True) for name, own in slopes.items()} | {
            "vmap": Transform(lambda f: torch.vmap(f, randomness="same"), loop(torch)),
            "checkpoint": Transform(lambda f: lambda x, y: checkpoint(f, x, y, use_reentrant=False)),
            "compile": Transform(compiled),
        }

    def draw(self, cls, parameters, member):
        return getattr(cls(**parameters, rng=0), member)()

    def array(self, x):
        # As a model's parameters do, which makes torch.compile trace a backward pass of everything.
        return self.xp.tensor(x, requires_grad=True)

    def numpy(self, x):
        return x.detach().numpy()

    def allows(self, outer, inner):
        """Return whether PyTorch takes this pair for its own functions."""
        if outer in ("vmap", "grad", "jvp", "jacfwd", "jacrev"):
            return inner not in ("backward", "dual", "checkpoint", "compile")
        refused = {
            "dual": ("jvp", "jacfwd", "dual", "compile"),
            "checkpoint": ("grad", "jacrev"),
            "compile": ("backward",),
        }
        return inner not in refused.get(outer, ())


class Jax:
    TRANSFORMS = ("vmap", "grad", "jvp", "jacfwd", "jacrev", "jit", "checkpoint", "scan", "shard", "share")

    def __init__(self):
        self.jax = jax = pytest.importorskip("jax")
        self.xp, self.laws = jax.numpy, importlib.import_module("distlib.jax")
        jnp, self.array, self.numpy = jax.numpy, jax.numpy.asarray, np.asarray
        mesh = jax.sharding.Mesh(np.array(jax.devices("cpu")[:2]), ("i",))
        cut, whole = jax.sharding.PartitionSpec("i"), jax.sharding.PartitionSpec()

        def sharded(f):
            return jax.shard_map(lambda x, y: f(x[0], y[0])[None], mesh=mesh, in_specs=cut, out_specs=cut)

        def shared(f):
            # Each shard has all of x, and a y of its own.
            mean = jax.shard_map(
                lambda x, y: jax.lax.pmean(f(x, y[0]), "i"), mesh=mesh, in_specs=(whole, cut), out_specs=whole
            )
            return lambda x, y: mean(x, jnp.stack([y, 1 - y]))

        def grad(f):
            return jax.grad(lambda x, y: f(x, y).sum())

        slopes = {
            "grad": grad,
            "jvp": lambda f: lambda x, y: jax.jvp(lambda x: f(x, y), (x,), (jnp.ones_like(x),))[1],
            "jacfwd": lambda f: lambda x, y: diagonal(jax.jacfwd(f)(x, y), x),
            "jacrev": lambda f: lambda x, y: diagonal(jax.jacrev(f)(x, y), x),
        }
        self.transforms = {name: Transform(own, grad, True) for name, own in slopes.items()} | {
            "vmap": Transform(jax.vmap, loop(jnp)),
            "jit": Transform(jax.jit),
            "checkpoint": Transform(jax.checkpoint),
            "scan": Transform(lambda f: lambda x, y: jax.lax.map(lambda pair: f(*pair), (x, y)), loop(jnp)),
            "shard": Transform(lambda f: jax.jit(sharded(f)), loop(jnp)),
            "share": Transform(
                lambda f: jax.jit(shared(f)), lambda f: lambda x, y: (f(x, y) + f(x, 1 - y)) / 2
            ),
        }

    def draw(self, cls, parameters, member):
        return getattr(cls(**parameters), member)(self.jax.random.key(0))

    def allows(self, outer, inner):
        """Return whether JAX gives this pair its twin's meaning for its own functions."""
        # Within the shards, a gradient in what they share is already their sum.
        return not (
            {outer, inner} <= {"shard", "share"} or (outer == "share" and inner in ("grad", "jacrev"))
        )


def check(framework, use, names, rng):
    transforms = [framework.transforms[name] for name in reversed(names)]
    own = twin = use.function(framework)
    for transform in transforms:
        own, twin = transform.own(own), transform.twin(twin)
    x, y = (framework.array(rng.random(SHAPE)) for _ in range(2))
    has_second = use.member in AT_POINTS and (use.family != "Categorical" or "log" in use.member)
    if has_second or sum(transform.differentiates for transform in transforms) < 2:
        true = framework.numpy(twin(x, y))
        np.testing.assert_allclose(framework.numpy(own(x, y)), true, 1e-9, 1e-13, equal_nan=False)
    elif use.member != "sample":
        with pytest.raises(NotImplementedError, match="no second derivative"):
            own(x, y)


def explore(framework, outer, seed, long, quick_count):
    """Put every member under a transform, and under it and each other. A quick run has a share of those."""
    rng = np.random.default_rng([seed, framework.TRANSFORMS.index(outer)])
    pairs = [(outer, inner) for inner in framework.TRANSFORMS if framework.allows(outer, inner)]
    members = itertools.cycle(map(str, rng.permutation(MEMBERS)))
    for names in [(outer,), *pairs]:
        for member in itertools.islice(members, len(MEMBERS) if long else quick_count(names, rng)):
            use = random_use(rng, member)
            try:
                check(framework, use, names, rng)
            except BaseException as error:
                error.add_note(f"{' of '.join(names)} of {use}")
                raise


@pytest.mark.parametrize("outer", Torch.TRANSFORMS)
def test_pytorch(outer, long):
    explore(Torch(), outer, 1, long, lambda names, rng: 1 if "compile" in names else 3)


@pytest.mark.parametrize("outer", Jax.TRANSFORMS)
def test_jax(outer, long):
    framework = Jax()
    with framework.jax.enable_x64():
        explore(framework, outer, 2, long, lambda names, rng: int(rng.random() < 0.25))
