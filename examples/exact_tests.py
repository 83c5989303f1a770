"""Exact binomial tests with Clopper-Pearson intervals: ``python examples/exact_tests.py [tests]``."""

from collections.abc import Callable

import numpy as np
import scipy.special
import scipy.stats
from harness import size, timed

from distlib import special
from distlib.distributions import BinomialDistribution

TESTS, NULL, TAIL = size(1_000_000), 0.1, 0.025
setup = np.random.default_rng(0)
n = setup.integers(1, 2000, TESTS)
k = setup.binomial(n, setup.beta(1, 6, TESTS))
n[:2], k[:2] = 1000, (0, 1000)


def analyse(
    log_survival: Callable, inverse: Callable, inverse_complement: Callable
) -> tuple[np.ndarray, ...]:
    """Return log P(X >= k) and the 95% interval. At k = 0 and k = n one end is the parameter's own bound."""
    low = np.where(k == 0, 0, inverse(TAIL, np.maximum(k, 1), n - k + 1))
    high = np.where(k == n, 1, inverse_complement(TAIL, k + 1, np.maximum(n - k, 1)))
    return log_survival(k - 1), low, high


log_p, low, high = timed(
    "distlib",
    analyse,
    BinomialDistribution(n=n, p=NULL).logsf,
    special.inverse_regularized_beta,
    special.inverse_regularized_beta_complement,
)
their_log_p, their_low, their_high = timed(
    "SciPy",
    analyse,
    scipy.stats.binom(n, NULL).logsf,
    lambda q, a, b: scipy.special.betaincinv(a, b, q),
    lambda q, a, b: scipy.special.betainccinv(a, b, q),
)

print(f"log p-values that are -inf: distlib {np.isinf(log_p).sum():,}, SciPy {np.isinf(their_log_p).sum():,}")
print(f"0 of 1000: log p = {log_p[0]}, interval {low[0]} to {high[0]:.6f}")
print(f"1000 of 1000: log p = {log_p[1]:.4f}, interval {low[1]:.6f} to {high[1]}")
# Both extremes have closed forms.
np.testing.assert_allclose(log_p[:2], [0, 1000 * np.log(NULL)], rtol=1e-14)
np.testing.assert_allclose([high[0], low[1]], [-np.expm1(np.log(TAIL) / 1000), TAIL**0.001], rtol=1e-13)
np.testing.assert_allclose([low, high], [their_low, their_high], rtol=1e-7)
