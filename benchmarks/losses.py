"""Limited means, shortfalls and scores against the textbook's formula in NumPy and ``scipy.special``.

The peers call the special functions directly, which is several times quicker than ``scipy.stats``.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special as sp

from benchmarks.race import nanoseconds, race, times_faster
from distlib import distributions
from distlib.random import Generator
from tools import docs

SIZE = 2**17
ROOT_PI = np.sqrt(np.pi)


class Peer(NamedTuple):
    """Each formula takes its argument, and then the parameters."""

    parameters: tuple[float, ...]
    limited_mean: Callable[..., Any]
    expected_shortfall: Callable[..., Any]
    crps: Callable[..., Any]


def bell(z: Any) -> Any:
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


def by_minimum(limited: Callable[..., Any], minimum: Callable[..., Any]) -> Callable[..., Any]:
    """Return the score from the limited mean, and the mean of the lesser of two draws."""
    return lambda y, *parameters: y - 2 * limited(y, *parameters) + minimum(*parameters)


def normal_limited(x: Any, mu: Any, sigma: Any) -> Any:
    return x - sigma * ((z := (x - mu) / sigma) * sp.ndtr(z) + bell(z))


def log_normal_limited(x: Any, mu: Any, sigma: Any) -> Any:
    return np.exp(mu + sigma**2 / 2) * sp.ndtr((z := (np.log(x) - mu) / sigma) - sigma) + x * sp.ndtr(-z)


def gamma_limited(x: Any, a: Any, scale: Any) -> Any:
    return a * scale * sp.gammainc(a + 1, y := x / scale) + x * sp.gammaincc(a, y)


def exponential_limited(x: Any, scale: Any) -> Any:
    return -scale * np.expm1(x / -scale)


def weibull_limited(x: Any, k: Any, scale: Any) -> Any:
    return scale * sp.gamma(1 + 1 / k) * sp.gammainc(1 / k, (x / scale) ** k)


def pareto_limited(x: Any, scale: Any, a: Any) -> Any:
    return scale / (a - 1) * (a - (scale / x) ** (a - 1))


def excess_limited(x: Any, at: Any, scale: Any, shape: Any) -> Any:
    return at + scale / (1 - shape) * (1 - (1 + shape / scale * (x - at)) ** (1 - 1 / shape))


def burr_mean(c: Any, k: Any, scale: Any) -> Any:
    return scale / c * sp.beta(1 / c, k - 1 / c)


def burr_limited(x: Any, c: Any, k: Any, scale: Any) -> Any:
    return burr_mean(c, k, scale) * sp.betainc(1 / c, k - 1 / c, 1 / (1 + (scale / x) ** c))


def burr_shortfall(p: Any, c: Any, k: Any, scale: Any) -> Any:
    return burr_mean(c, k, scale) * sp.betainc(k - 1 / c, 1 + 1 / c, (1 - p) ** (1 / k)) / (1 - p)


def poisson_limited(k: Any, rate: Any) -> Any:
    return rate * sp.gammaincc(k, rate) + k * sp.pdtrc(k, rate)


def poisson_shortfall(p: Any, rate: Any) -> Any:
    return (k := np.ceil(sp.pdtrik(p, rate))) + (rate - poisson_limited(k, rate)) / (1 - p)


def waiting_limited(k: Any, r: Any, p: Any) -> Any:
    return r * (1 - p) / p * sp.betainc(r + 1, k, p) + k * sp.betainc(k + 1, r, 1 - p)


def waiting_shortfall(level: Any, r: Any, p: Any) -> Any:
    k = np.ceil(sp.nbdtrik(level, r, p))
    return k + (r * (1 - p) / p - waiting_limited(k, r, p)) / (1 - level)


def waiting_minimum(r: Any, p: Any) -> Any:
    return r * (1 - p) / p * (1 - sp.hyp2f1(r + 1, 0.5, 2, -4 * (1 - p) / p**2) / p)


PEERS = {
    "Normal": Peer(
        (1.0, 2.0),
        normal_limited,
        lambda p, mu, sigma: mu + sigma * bell(sp.ndtri(p)) / (1 - p),
        by_minimum(normal_limited, lambda mu, sigma: mu - sigma / ROOT_PI),
    ),
    "LogNormal": Peer(
        (1.0, 0.75),
        log_normal_limited,
        lambda p, mu, sigma: np.exp(mu + sigma**2 / 2) * sp.ndtr(sigma - sp.ndtri(p)) / (1 - p),
        by_minimum(log_normal_limited, lambda mu, sigma: np.exp(mu + sigma**2 / 2) * sp.erfc(sigma / 2)),
    ),
    "Gamma": Peer(
        (2.5, 2.0),
        gamma_limited,
        lambda p, a, scale: a * scale * sp.gammaincc(a + 1, sp.gammaincinv(a, p)) / (1 - p),
        by_minimum(gamma_limited, lambda a, scale: scale * (a - 1 / sp.beta(0.5, a))),
    ),
    "Exponential": Peer(
        (2.0,),
        exponential_limited,
        lambda p, scale: scale * (1 - np.log1p(-p)),
        by_minimum(exponential_limited, lambda scale: scale / 2),
    ),
    "Weibull": Peer(
        (1.5, 2.0),
        weibull_limited,
        lambda p, k, scale: scale * sp.gamma(1 + 1 / k) * sp.gammaincc(1 + 1 / k, -np.log1p(-p)) / (1 - p),
        by_minimum(weibull_limited, lambda k, scale: scale * sp.gamma(1 + 1 / k) * 2 ** (-1 / k)),
    ),
    "Pareto": Peer(
        (2.0, 2.7),
        pareto_limited,
        lambda p, scale, a: scale * a / (a - 1) * (1 - p) ** (-1 / a),
        by_minimum(pareto_limited, lambda scale, a: scale * a / (a - 0.5)),
    ),
    "GeneralizedPareto": Peer(
        (1.0, 2.0, 0.3),
        excess_limited,
        lambda p, at, scale, shape: at + scale / shape * ((1 - p) ** -shape / (1 - shape) - 1),
        by_minimum(excess_limited, lambda at, scale, shape: at + scale / (2 - shape)),
    ),
    "Burr": Peer(
        (2.5, 1.5, 2.0),
        burr_limited,
        burr_shortfall,
        by_minimum(burr_limited, lambda c, k, scale: burr_mean(c, 2 * k, scale)),
    ),
    "Poisson": Peer(
        (6.0,),
        poisson_limited,
        poisson_shortfall,
        by_minimum(poisson_limited, lambda rate: rate * (1 - sp.i0e(2 * rate) - sp.i1e(2 * rate))),
    ),
    "NegativeBinomial": Peer(
        (4.5, 0.4), waiting_limited, waiting_shortfall, by_minimum(waiting_limited, waiting_minimum)
    ),
}


def run(*, write: bool) -> None:
    ours, theirs, rows = Generator(0, device="cpu", threads=1), np.random.default_rng(0), []
    for name, peer in PEERS.items():
        family, level = getattr(distributions, f"{name}Distribution"), theirs.random(SIZE)
        varied = tuple(x * theirs.uniform(0.9, 1.1, SIZE) for x in peer.parameters)
        y = family(ours, *varied).sample() * 1.0
        cells = []
        for member, argument, parameters in (
            ("limited_mean", family(ours, *peer.parameters).sample(SIZE) * 1.0, peer.parameters),
            ("expected_shortfall", level, peer.parameters),
            ("crps", family(ours, *peer.parameters).sample(SIZE) * 1.0, peer.parameters),
            ("crps", y, varied),
        ):
            own = functools.partial(getattr(family(ours, *parameters), member), argument)
            other = functools.partial(getattr(peer, member), argument, *parameters)
            np.testing.assert_allclose(own(), other(), 1e-6, 1e-9)
            first, second = race({"distlib": own, "SciPy": other}, 0.05).values()
            cells.append(f"{nanoseconds(first / SIZE * 1e9)} ({times_faster(second / first)})")
        rows.append([f"{name}({', '.join(f'{x:g}' for x in peer.parameters)})", *cells])
    header = [
        "ns an element (speed-up)",
        "`limited_mean`",
        "`expected_shortfall`",
        "`crps`",
        "`crps`, a law for each",
    ]
    docs.publish("performance.md", "losses", docs.table(header, rows), write=write)
