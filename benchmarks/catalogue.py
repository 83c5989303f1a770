"""Every family's sampler against MKL's and NumPy's or SciPy's, and its functions against SciPy's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks import mkl
from benchmarks.race import Work, fastest_peer, nanoseconds, race, times_faster, wall_seconds
from distlib.random import Generator
from tests.helpers.families import BY_NAME, FAMILIES
from tests.helpers.rows import Family
from tools import docs

FUNCTIONS = ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf")
IN_HEADLINE = ("Binomial", "Normal", "LogNormal", "Uniform")
_rng = np.random.default_rng(0)
NUMPY: dict[str, Callable[..., Any]] = {
    "Poisson": _rng.poisson,
    "Geometric": _rng.geometric,
    "NegativeBinomial": _rng.negative_binomial,
    "Hypergeometric": lambda population, good, draws, size: _rng.hypergeometric(
        good, population - good, draws, size
    ),
    "UniformDiscrete": lambda low, high, size: _rng.integers(low, high + 1, size),
    "Gamma": _rng.gamma,
    "ChiSquared": _rng.chisquare,
    "Beta": _rng.beta,
    "T": lambda df, _location, _scale, size: _rng.standard_t(df, size),
    "F": _rng.f,
    "Exponential": _rng.exponential,
    "Cauchy": lambda _location, _scale, size: _rng.standard_cauchy(size),
    "Gumbel": _rng.gumbel,
    "Laplace": _rng.laplace,
    "Logistic": _rng.logistic,
    "Pareto": lambda _scale, shape, size: _rng.pareto(shape, size),
    "Weibull": lambda shape, _scale, size: _rng.weibull(shape, size),
    "Triangular": _rng.triangular,
    "Bernoulli": partial(_rng.binomial, 1),
    "BetaBinomial": lambda n, alpha, beta, size: _rng.binomial(n, _rng.beta(alpha, beta, size)),
    "GammaPoisson": lambda mu, dispersion, size: _rng.negative_binomial(
        1 / dispersion, 1 / (1 + mu * dispersion), size
    ),
    "Logarithmic": _rng.logseries,
    "Zeta": _rng.zipf,
    "InverseGaussian": _rng.wald,
    "Rayleigh": _rng.rayleigh,
    "NoncentralChiSquared": _rng.noncentral_chisquare,
    "NoncentralF": _rng.noncentral_f,
    "VonMises": _rng.vonmises,
}


def ns_each(contenders: dict[str, Work], theirs: Callable[[int], Work], size: int) -> dict[str, float]:
    """Race on `size` elements. `theirs` gets fewer if it needs over 5 µs each, which cannot slow it much."""
    their_size = 8
    for count, limit in (512, 2e-4), (size, 5e-6):
        # A call's overhead, or one slow call, would leave the peer timed on too few elements.
        extra = (wall_seconds(theirs(their_size)) - wall_seconds(theirs(1)) for _ in range(3))
        if all(seconds >= their_size * limit for seconds in extra):
            break
        their_size = count
    times = race(contenders | {"theirs": theirs(their_size)}, budget=0.1)
    return {name: time / (their_size if name == "theirs" else size) * 1e9 for name, time in times.items()}


def sampler_row(family: Family, parameters: tuple[Any, ...], label: str = "", size: int = 2**20) -> list[str]:
    rng = Generator(0, device="cpu", threads=1)

    def theirs(count: int) -> Work:
        if family.name in NUMPY:
            return partial(NUMPY[family.name], *(x[:count] if np.ndim(x) else x for x in parameters), count)
        return partial(family.scipy(*parameters).rvs, count, _rng)

    out = family(parameters, rng).sample(size)
    contenders = {"distlib": lambda: family(parameters, rng).sample(out=out)}
    times = ns_each(contenders | mkl.sampler(family.name, parameters, size), theirs, size)
    label = label or ", ".join(f"{x:g}" for x in parameters)
    peer = "NumPy" if family.name in NUMPY else "SciPy"
    return [
        f"{family.name}({label})",
        nanoseconds(times["distlib"]),
        f"{nanoseconds(times['theirs'])} ({peer})",
        nanoseconds(times.get("MKL")),
        times_faster(times[fastest_peer(times)] / times["distlib"]),
    ]


def function_row(family: Family, size: int = 2**17) -> list[str]:
    law, frozen = family(rng=Generator(0, device="cpu", threads=1)), family.scipy(*family.samplers[0])
    points, levels = law.sample(size), _rng.random(size)

    def on(function: Callable[[Any], Any], arguments: Any, count: int) -> Work:
        return partial(function, arguments[:count])

    cells = [family.name]
    for name in FUNCTIONS:
        arguments = levels if name in ("ppf", "isf") else points
        theirs = getattr(frozen, name.replace("pdf", "pmf") if family.is_discrete else name)
        try:
            times = ns_each(
                {"distlib": partial(getattr(law, name), arguments)}, partial(on, theirs, arguments), size
            )
            cells.append(times_faster(times["theirs"] / times["distlib"]))
        except RuntimeError:
            cells.append("SciPy fails")
    return cells


def run_samplers(*, write: bool) -> None:
    spread = 10 ** _rng.uniform(-1, 3, 2**20)
    others = {
        "Poisson": (1000.5,),
        "Zeta": (2.0,),
        "Gamma": (0.3, 1.0),
        "Beta": (0.5, 0.5),
        "Hypergeometric": (1000, 700, 800),
        "NegativeBinomial": (100.0, 0.2),
        "TruncatedNormal": (0.0, 1.0, 100.0, 115.0),
    }
    rows = [
        sampler_row(family, parameters)
        for family in FAMILIES
        if family.name not in IN_HEADLINE
        for parameters in (family.samplers[0], others.get(family.name))
        if parameters
    ]
    rows.append(sampler_row(BY_NAME["Poisson"], (spread,), "rates from 0.1 to 1000"))
    rows.append(sampler_row(BY_NAME["Gamma"], (spread, 1.0), "shapes from 0.1 to 1000, 1"))
    docs.publish(
        "performance.md",
        "catalogue samplers",
        docs.table(["ns a sample", "distlib", "NumPy or SciPy", "MKL", "speed-up"], rows),
        write=write,
    )


def run_functions(*, write: bool) -> None:
    text = docs.table(["speed-up over scipy.stats", *FUNCTIONS], map(function_row, FAMILIES))
    docs.publish("performance.md", "catalogue functions", text, write=write)
