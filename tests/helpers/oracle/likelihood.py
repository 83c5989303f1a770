"""Likelihoods from the textbook formulas, and their Newton steps, in mpmath."""

import itertools

import mpmath as mp
import numpy as np


def log_likelihood(family, parameters, x, upper=None, weights=None, window=None):
    """An observation is exact where `upper` equals it. The window is open below."""
    law = family.exact(parameters)

    def below(x):
        return 0 if x < law.lower or x == -mp.inf else 1 if x >= law.upper else law.tails(mp.mpf(float(x)))[0]

    rows = zip(x, x if upper is None else upper, np.ones(len(x)) if weights is None else weights, strict=True)
    held = below(window[1]) - below(window[0]) if window else 1
    return mp.fsum(
        float(weight) * mp.log((law.density(mp.mpf(a)) if a == b else below(b) - below(a)) / held)
        for a, b, weight in ((float(a), float(b), weight) for a, b, weight in rows)
    )


def newton(function, values, errors):
    """Return the step to a function's stationary point, and the inverse of its negative Hessian."""
    with mp.workdps(60):
        steps, rank = [mp.mpf(float(x)) / 10**14 for x in errors], len(values)

        def at(*moves):
            return function(
                *(float(x) + steps[i] * sum(s for j, s in moves if j == i) for i, x in enumerate(values))
            )

        middle, sides = at(), [(at((i, 1)), at((i, -1))) for i in range(rank)]
        gradient = mp.matrix([(a - b) / 2 for a, b in sides])
        hessian = mp.diag([a + b - 2 * middle for a, b in sides])
        for i, j in itertools.combinations(range(rank), 2):
            both = (at((i, 1), (j, 1)) + at((i, -1), (j, -1))) / 2 - middle
            hessian[i, j] = hessian[j, i] = both - (hessian[i, i] + hessian[j, j]) / 2
        inverse, scale = (-hessian) ** -1, mp.diag(steps)
        step, covariance = scale * inverse * gradient, scale * inverse * scale
        return np.array(step.tolist(), float)[:, 0], np.array(covariance.tolist(), float)
