"""Intel's MKL, called through its C interface, with the quickest of its generators and methods."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import c_double, c_float, c_int, c_longlong, c_void_p
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from benchmarks.race import Work, race, wall_seconds

GENERATORS = {"MT19937": 8 << 20, "SFMT19937": 13 << 20, "ARS5": 15 << 20, "Philox": 16 << 20}
# The functions' third mode keeps only half of a double's bits.
ACCURACIES = {"high": 2, "low": 1}
_SEQUENTIAL = 1
_FULL_MATRIX = 0


class Routine(NamedTuple):
    name: str
    signature: str
    """A letter for each argument after the output: r for a real number and i for an integer."""
    arguments: Callable[..., tuple[Any, ...]] = lambda *parameters: parameters
    """From distlib's parameters."""
    methods: tuple[int, ...] = (0,)
    counts: bool = False


ROUTINES = {
    "Uniform": Routine("Uniform", "rr"),
    "Normal": Routine("Gaussian", "rr", methods=(0, 1, 2)),
    "LogNormal": Routine("Lognormal", "rrrr", lambda mu, sigma: (mu, sigma, 0, 1), methods=(0, 1)),
    "Exponential": Routine("Exponential", "rr", lambda scale: (0, scale)),
    "Laplace": Routine("Laplace", "rr"),
    "Cauchy": Routine("Cauchy", "rr"),
    # The law of minima, which is distlib's in a mirror.
    "Gumbel": Routine("Gumbel", "rr", lambda location, scale: (-location, scale)),
    "Weibull": Routine("Weibull", "rrr", lambda shape, scale: (shape, 0, scale)),
    "Rayleigh": Routine("Rayleigh", "rr", lambda scale: (0, scale * 2**0.5)),
    "Gamma": Routine("Gamma", "rrr", lambda shape, scale: (shape, 0, scale)),
    "ChiSquared": Routine("ChiSquare", "i"),
    "Beta": Routine("Beta", "rrrr", lambda alpha, beta: (alpha, beta, 0, 1)),
    "UniformDiscrete": Routine("Uniform", "ii", lambda low, high: (low, high + 1), counts=True),
    "Bernoulli": Routine("Bernoulli", "r", counts=True),
    "Geometric": Routine("Geometric", "r", counts=True),
    "Binomial": Routine("Binomial", "ir", counts=True),
    "Hypergeometric": Routine(
        "Hypergeometric", "iii", lambda population, good, draws: (population, draws, good), counts=True
    ),
    # Its second method rounds a normal variate, which is another law.
    "Poisson": Routine("Poisson", "r", counts=True),
    "NegativeBinomial": Routine("NegBinomial", "rr", counts=True),
    "GammaPoisson": Routine(
        "NegBinomial", "rr", lambda mu, dispersion: (1 / dispersion, 1 / (1 + mu * dispersion)), counts=True
    ),
}


@functools.cache
def _library() -> ctypes.CDLL | None:
    try:
        file = next(file for file in metadata.files("mkl") if file.name.startswith("libmkl_rt."))
    except metadata.PackageNotFoundError:
        print("Skipping mkl, which is not installed.")
        return None
    library = ctypes.CDLL(str(file.locate()))
    library.MKL_Set_Threading_Layer(_SEQUENTIAL)
    return library


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise RuntimeError(f"MKL's {name} gave the status {status}")


@functools.cache
def _stream(generator: int) -> c_void_p:
    stream = c_void_p()
    _call("vslNewStream", ctypes.byref(stream), generator, 0)
    return stream


def _pointer(array: np.ndarray) -> c_void_p:
    return array.ctypes.data_as(c_void_p)


def _quickest(variants: dict[str, Work]) -> dict[str, Work]:
    if not _library():
        return {}
    times = {label: wall_seconds(work) for label, work in variants.items()}
    # One call settles it where each takes long.
    if min(times.values()) < 0.1:
        times = race(variants, budget=0.02)
    return {"MKL": variants[min(times, key=times.__getitem__)]}


def _drawing(name: str, methods: tuple[int, ...], out: np.ndarray, *arguments: Any) -> dict[str, Work]:
    pointer = _pointer(out)

    def draw(generator: int, method: int) -> np.ndarray:
        _call(name, method, _stream(generator), len(out), pointer, *arguments)
        return out

    return _quickest(
        {
            f"{label}, method {method}": functools.partial(draw, generator, method)
            for label, generator in GENERATORS.items()
            for method in methods
        }
    )


def sampler(family: str, parameters: tuple[Any, ...], size: int, dtype: str | None = None) -> dict[str, Work]:
    """Return MKL as a contender, or nothing if it lacks the family or the parameters are arrays.

    It draws into an array that it keeps, and its counts are int32.
    """
    if family not in ROUTINES or any(map(np.ndim, parameters)):
        return {}
    routine = ROUTINES[family]
    letter, element = (
        ("i", np.int32) if routine.counts else ("s", dtype) if dtype == "float32" else ("d", float)
    )
    real = c_float if letter == "s" else c_double
    arguments = (
        real(value) if kind == "r" else c_int(int(value))
        for kind, value in zip(routine.signature, routine.arguments(*parameters), strict=True)
    )
    return _drawing(f"v{letter}Rng{routine.name}", routine.methods, np.empty(size, element), *arguments)


def normal_vectors(mu: np.ndarray, root: np.ndarray, size: int) -> dict[str, Work]:
    """Return the contender for normal vectors, given Cholesky's lower factor."""
    arguments = mu.size, _FULL_MATRIX, _pointer(mu), _pointer(root)
    return _drawing("vdRngGaussianMV", ROUTINES["Normal"].methods, np.empty((size, mu.size)), *arguments)


def multinomial(n: int, p: np.ndarray, size: int) -> dict[str, Work]:
    """Return the contender for vectors of counts."""
    return _drawing("viRngMultinomial", (0,), np.empty((size, p.size), np.int32), n, p.size, _pointer(p))


def function(name: str, x: np.ndarray) -> dict[str, Work]:
    """Return the contender for a function of doubles, such as ``CdfNorm``."""
    out = np.empty_like(x)
    pointers = _pointer(x), _pointer(out)

    def evaluate(accuracy: int) -> np.ndarray:
        getattr(_library(), f"vmd{name}")(x.size, *pointers, c_longlong(accuracy))
        return out

    return _quickest({label: functools.partial(evaluate, mode) for label, mode in ACCURACIES.items()})
