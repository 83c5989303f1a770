"""Compound laws by series that have only positive terms, by recursion, and by exact formulas in mpmath.

Each function gives the density between the atoms, the cdf and the survival function.
"""

import mpmath as mp
import numpy as np
from scipy import special, stats


def by_series(copies, count, x):
    """Weigh SciPy's law of a sum of n terms, ``copies(n)``, by a frozen SciPy law of counts."""
    n = np.arange(1.0, count.isf(1e-15) * 4 + 200)[:, None]
    weights, law = count.pmf(n), copies(n)
    none = count.pmf(0)
    return (
        (weights * law.pdf(x)).sum(axis=0),
        (weights * law.cdf(x)).sum(axis=0) + none * (x >= 0),
        (weights * law.sf(x)).sum(axis=0) + none * (x < 0),
    )


def gamma_copies(shape, scale=1.0):
    return lambda n: stats.gamma(n * shape, scale=scale)


class LevyCopies:
    """SciPy's own has a survival function that cancels."""

    def __init__(self, n):
        self.n = n

    def pdf(self, x):
        return stats.levy(scale=self.n**2).pdf(x)

    def cdf(self, x):
        return special.erfc(self.n / np.sqrt(2 * x))

    def sf(self, x):
        return special.erf(self.n / np.sqrt(2 * x))


def limited_exponentials(deductible, limit, rate, x, most=60):
    """A Poisson number of standard exponential losses, each paid past a deductible and up to a limit.

    A paid claim has the transform ``(1 + s q z) / (1 + s)``, for ``q = exp(-limit)`` and the shift
    ``z = exp(-s limit)``. Its powers are sums of shifted gamma laws, with weights of either sign.
    """
    with mp.workdps(80):
        q, paid, found = mp.exp(-mp.mpf(limit)), rate * mp.exp(-mp.mpf(deductible)), []
        # The weight of the gamma law of shape j past k limits, since s / (1 + s) = 1 - 1 / (1 + s).
        for point in map(mp.mpf, x):
            density = below = 0
            for k in range(int(point / limit) + 1):
                y = point - k * mp.mpf(limit)
                for j in range(most):
                    weight = (
                        mp.exp(-paid)
                        * (paid * q) ** k
                        / mp.factorial(k)
                        * mp.fsum(
                            mp.binomial(k, i) * (-1) ** i * paid ** (j - i) / mp.factorial(j - i)
                            for i in range(min(j, k) + 1)
                        )
                    )
                    density += weight * y ** (j - 1) * mp.exp(-y) / mp.gamma(j) if j else 0
                    below += weight * (mp.gammainc(j, 0, y, regularized=True) if j else 1)
            found.append([float(density), float(below), float(1 - below)])
    return np.array(found).T


def panjer(masses, a, b, first, length):
    """The masses at 0, 1, ... for a count whose own satisfy ``p(n) = (a + b / n) p(n - 1)``."""
    found, k = np.zeros(length), np.arange(1, len(masses))
    found[0] = first
    for x in range(1, length):
        j = k[:x]
        found[x] = ((a + b * j / x) * masses[j]) @ found[x - j] / (1 - a * masses[0])
    return found


def irwin_hall(n, x):
    """The cdf of the sum of n standard uniforms."""
    with mp.workdps(30 + 2 * n):
        x = mp.mpf(x)
        return float(
            mp.fsum((-1) ** k * mp.binomial(n, k) * (x - k) ** n for k in range(int(x) + 1)) / mp.factorial(n)
        )
