"""The terms of Loader's saddle-point expansion, and the binomial mass that they make."""

from __future__ import annotations

from numpy.typing import ArrayLike

from distlib.core.arrays import Values
from distlib.core.backend import LOG
from distlib.dispatch.domains import COUNT, HALF_LINE, NOT_NAN, PROBABILITY
from distlib.dispatch.kernels import call_checked


def stirling_error(n: ArrayLike) -> Values:
    """Return log(n!) - log(sqrt(2 pi n) (n / e)**n), the error of Stirling's formula.

    Parameters
    ----------
    n : array_like
        At least 0, which gives infinity. It need not be whole.
    """
    return call_checked("FunctionKernel<stirling_error>", 0, n=(n, HALF_LINE))


def deviance_part(x: ArrayLike, mu: ArrayLike) -> Values:
    """Return x log(x / mu) + mu - x, without cancellation where x is near mu.

    Parameters
    ----------
    x, mu : array_like
        At least 0.
    """
    return call_checked("FunctionKernel<deviance_part>", 0, x=(x, HALF_LINE), mu=(mu, HALF_LINE))


def log_binomial_probability(k: ArrayLike, n: ArrayLike, p: ArrayLike) -> Values:
    """Return the logarithm of the probability of `k` successes in `n` trials.

    Parameters
    ----------
    k : array_like
        Anything but a whole number from 0 to `n` gives -inf.
    n : array_like
        A whole number from 0 to 2**53.
    p : array_like
        From 0 to 1.
    """
    return call_checked("DensityKernel<Binomial>", LOG, k=(k, NOT_NAN), n=(n, COUNT), p=(p, PROBABILITY))
