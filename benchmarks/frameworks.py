"""Small calls with their backward pass, against the laws of PyTorch, JAX and NumPyro."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.race import Work, fastest_peer, peer, race, times_faster
from tools import docs

Case = tuple[str, dict[str, Work]]
BATCH, PIXELS, HIDDEN, LATENTS = 128, 784, 64, 10


def torch_cases() -> Iterator[Case]:
    if not (torch := peer("torch")):
        return
    import distlib.torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    modules = {"distlib": distlib.torch, "PyTorch": torch.distributions}
    divergence = torch.distributions.kl_divergence

    def positive(*shape: int) -> Any:
        return torch.empty(shape).uniform_(0.5, 5).requires_grad_()

    def jobs(loss: Callable[[Any], Any], *leaves: Any) -> dict[str, Work]:
        def step(module: Any) -> None:
            for x in leaves:
                x.grad = None
            loss(module).sum().backward()

        return {label: functools.partial(step, module) for label, module in modules.items()}

    a, b, x = positive(100), positive(100), positive(100).detach()
    yield "PyTorch: gamma `log_prob`, 100 elements", jobs(lambda m: m.Gamma(a, b).log_prob(x), a, b)
    yield "PyTorch: gamma `rsample`, 100 elements", jobs(lambda m: m.Gamma(a, b).rsample(), a, b)
    own, prior = ([positive(BATCH, LATENTS) for _ in range(2)] for _ in range(2))
    for name, count in ("Beta", 2), ("Gamma", 2), ("Dirichlet", 1):

        def kl(module: Any, name: str = name, count: int = count) -> Any:
            law = getattr(module, name)
            return divergence(law(*own[:count]), law(*(x.detach() for x in prior[:count])))

        yield f"PyTorch: {name} KL, 128 by 10", jobs(kl, *own)

    images, nn = torch.rand(BATCH, PIXELS).round(), torch.nn
    for name, count in ("Normal", 2), ("Gamma", 2), ("Dirichlet", 1):
        encoder = nn.Sequential(nn.Linear(PIXELS, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, count * LATENTS))
        decoder = nn.Sequential(nn.Linear(LATENTS, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, PIXELS))

        def bound(module: Any, name: str = name, encoder: Any = encoder, decoder: Any = decoder) -> Any:
            parameters = (nn.functional.softplus(encoder(images)) + 0.1).split(LATENTS, -1)
            law = getattr(module, name)
            posterior, prior = law(*parameters), law(*[torch.ones(LATENTS)] * len(parameters))
            logits = decoder(posterior.rsample())
            fit = nn.functional.binary_cross_entropy_with_logits(logits, images, reduction="sum")
            return fit + divergence(posterior, prior).sum()

        yield (
            f"PyTorch: a small VAE's step, {name} latents",
            jobs(bound, *encoder.parameters(), *decoder.parameters()),
        )


def compiled(jax: Any, losses: dict[str, Callable[..., Any]], *arguments: Any) -> dict[str, Work]:
    """Return each loss's value and gradient in its first argument, as a finished call."""
    steps = {label: jax.jit(jax.value_and_grad(loss)) for label, loss in losses.items()}
    return {label: lambda f=f: f(*arguments)[0].block_until_ready() for label, f in steps.items()}


def jax_cases() -> Iterator[Case]:
    if not (jax := peer("jax")):
        return
    from distlib.jax import Gamma

    theirs, key, point = jax.scipy.stats.gamma, jax.random.key(0), jax.numpy.array([2.5, 1.5])
    x = 1.5 * jax.random.gamma(key, 2.5, (500,))
    losses = {
        "distlib": lambda p, x: Gamma(p[0], p[1]).log_prob(x).sum(),
        "JAX": lambda p, x: theirs.logpdf(x, p[0], scale=p[1]).sum(),
    }
    yield "JAX: gamma `log_prob`, 500 elements", compiled(jax, losses, point, x)
    losses = {
        "distlib": lambda p, x: Gamma(p[0], p[1]).log_sf(x).sum(),
        "JAX": lambda p, x: theirs.logsf(x, p[0], scale=p[1]).sum(),
    }
    yield "JAX: gamma `log_sf`, 500 elements", compiled(jax, losses, point, x)
    losses = {
        "distlib": lambda p, keys: jax.vmap(Gamma(p[0], p[1]).sample)(keys).sum(),
        "JAX": lambda p, keys: jax.vmap(lambda key: p[1] * jax.random.gamma(key, p[0]))(keys).sum(),
    }
    yield (
        "JAX: gamma draws under `vmap`, 1,000 keys",
        compiled(jax, losses, point, jax.random.split(key, 1000)),
    )


def numpyro_cases() -> Iterator[Case]:
    if not (numpyro := peer("numpyro")):
        return
    import jax
    import jax.numpy as jnp
    from numpyro import distributions
    from numpyro.infer.util import potential_energy

    import distlib.numpyro

    time = jax.random.weibull_min(jax.random.key(0), 2.0, 1.5, (500,))
    time, died = jnp.minimum(time, 2.5), time < 2.5

    def own(shape: Any, scale: Any, time: Any, died: Any) -> Any:
        law = distlib.numpyro.Weibull(shape, scale)
        return jnp.where(died, law.log_prob(time), law.log_sf(time))

    def by_its_class(shape: Any, scale: Any, time: Any, died: Any) -> Any:
        return distributions.RightCensoredDistribution(distributions.Weibull(scale, shape), ~died).log_prob(
            time
        )

    def by_hand(shape: Any, scale: Any, time: Any, died: Any) -> Any:
        return jnp.where(died, distributions.Weibull(scale, shape).log_prob(time), -((time / scale) ** shape))

    def energy(module: Any, likelihood: Callable[..., Any], point: Any, *data: Any) -> Any:
        def model() -> None:
            shape, scale = (numpyro.sample(name, module.LogNormal(0.0, 1.0)) for name in ("shape", "scale"))
            numpyro.factor("data", likelihood(shape, scale, *data).sum())

        return potential_energy(model, (), {}, {"shape": point[0], "scale": point[1]})

    losses: dict[str, Callable[..., Any]] = {
        "distlib": functools.partial(energy, distlib.numpyro, own),
        "NumPyro": functools.partial(energy, distributions, by_its_class),
        "NumPyro, by hand": functools.partial(energy, distributions, by_hand),
    }
    yield (
        "NumPyro: a censored Weibull's gradient, 500 points",
        compiled(jax, losses, jnp.array([0.4, 0.7]), time, died),
    )


def run(*, write: bool) -> None:
    rows = []
    for cases in torch_cases, jax_cases, numpyro_cases:
        for name, jobs in cases():
            times = race(jobs)
            own, theirs = times["distlib"], times[fastest_peer(times)]
            rows.append([name, f"{own * 1e6:.0f}", f"{theirs * 1e6:.0f}", times_faster(theirs / own)])
    text = docs.table(["µs a step", "distlib", "the framework's own", "speed-up"], rows)
    docs.publish("performance.md", "frameworks", text, write=write)
