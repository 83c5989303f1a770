"""Derived laws by their definitions, behind the library's own methods, so that one expression builds both."""

import itertools

import mpmath as mp

from tests.helpers.families import BY_NAME
from tests.helpers.oracle.incomplete import beta_tails
from tests.helpers.oracle.laws import ALL_DIGITS, Exact


def _near_zero_too(function):
    """Give a function the digits to add a tiny point to a moderate one."""
    return lambda x: mp.workdps(ALL_DIGITS)(function)(x) if 0 < abs(x) < 1e-60 else function(x)


class Law:
    """Wraps an `Exact` law, with functions for any point."""

    def __init__(self, exact, is_discrete):
        self.exact, self.is_discrete = exact, is_discrete
        self.lower, self.upper = mp.mpf(exact.lower), mp.mpf(exact.upper)

    def density(self, x):
        if x == self.lower == 0 and not self.is_discrete:
            x = mp.mpf(10) ** -400
        return self.exact.density(x) if self.lower <= x <= self.upper and mp.isfinite(x) else mp.mpf(0)

    def tails(self, x):
        if x >= self.upper or x < self.lower or (x == self.lower and not self.is_discrete):
            return (mp.mpf(1), mp.mpf(0)) if x >= self.upper else (mp.mpf(0), mp.mpf(1))
        return self.exact.tails(x)

    def mass(self, x0, x1):
        # The incomplete functions have too few digits for such a difference.
        if x1 - x0 < 1e-12 and self.density(x0) and mp.almosteq(self.density(x0), self.density(x1), 1e-12, 0):
            return (x1 - x0) * self.density((x0 + x1) / 2)
        first, second = self.tails(x0), self.tails(x1)
        return second[0] - first[0] if first[0] < 0.5 else first[1] - second[1]

    def _derived(self, lower, upper, density, tails):
        return Law(
            Exact(lower, upper, _near_zero_too(density), _near_zero_too(tails), None), self.is_discrete
        )

    def truncate(self, low=-mp.inf, high=mp.inf):
        low, high = (mp.ceil(low), mp.floor(high)) if self.is_discrete else (mp.mpf(low), mp.mpf(high))
        start = low - self.is_discrete
        with mp.workdps(ALL_DIGITS if high - start < 1e-60 else mp.mp.dps):
            total = self.mass(start, high)
        return self._derived(
            max(low, self.lower),
            min(high, self.upper),
            lambda x: self.density(x) / total,
            lambda x: (self.mass(start, x) / total, self.mass(x, high) / total),
        )

    def _mapped(self, forward, inverse, slope):
        return self._derived(
            forward(self.lower),
            forward(self.upper),
            lambda y: self.density(inverse(y)) * slope(y),
            lambda y: self.tails(inverse(y)),
        )

    def exp(self):
        return self._mapped(mp.exp, mp.log, lambda y: 1 / y)

    def log(self):
        # Further out than this, even the logarithm of a light tail overflows.
        return self._mapped(mp.log, lambda y: mp.exp(min(y, 800)), mp.exp)

    def __neg__(self):
        return self._derived(
            -self.upper,
            -self.lower,
            lambda y: self.density(-y),
            lambda y: self.tails(-y - self.is_discrete)[::-1],
        )

    def __add__(self, shift):
        return self._mapped(lambda x: x + shift, lambda y: mp.fsub(y, shift, exact=True), lambda y: 1)

    def __mul__(self, scale):
        if scale < 0:
            return -self * -scale
        return self._mapped(lambda x: x * scale, lambda y: y / scale, lambda y: 1 / mp.mpf(scale))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, shift):
        return self + -shift

    def __rsub__(self, shift):
        return -self + shift

    def __truediv__(self, divisor):
        return self * (1 / mp.mpf(divisor))

    def order_statistic(self, rank, n):
        a, b = mp.mpf(rank), mp.mpf(n - rank + 1)

        def tails(x):
            below, above = self.tails(x)
            return beta_tails(a, b, below, above) if below and above else (below, above)

        def density(x):
            if self.is_discrete:
                return result.mass(x - 1, x)
            below, above = self.tails(x)
            return below ** (a - 1) * above ** (b - 1) / mp.beta(a, b) * self.density(x)

        result = self._derived(self.lower, self.upper, density, tails)
        return result

    def zero_inflated(self, probability):
        return Laws().Mixture(
            [Laws().UniformDiscrete(0, 0), self], [probability, mp.fsub(1, probability, exact=True)]
        )


class Laws:
    """Builds oracles, by the families' short names."""

    def __getattr__(self, name):
        family = BY_NAME[name.removeprefix("Own")]
        return lambda *parameters: Law(family.exact(parameters), family.is_discrete)

    def Mixture(self, components, weights):
        shares = [
            (law, weight / mp.fsum(weights))
            for law, weight in zip(components, weights, strict=True)
            if weight
        ]
        return components[0]._derived(
            min(law.lower for law, _ in shares),
            max(law.upper for law, _ in shares),
            lambda x: mp.fsum(share * law.density(x) for law, share in shares),
            lambda x: tuple(mp.fsum(share * law.tails(x)[side] for law, share in shares) for side in (0, 1)),
        )


def mean_of(law, function, points):
    """Integrate or sum between points, which should span the law and include its kinks."""
    if law.is_discrete:
        counts = map(mp.mpf, range(int(min(points)), int(max(points)) + 1))
        return mp.fsum(function(k) * mass for k in counts if (mass := law.density(k)))

    def integrand(x):
        return function(x) * density if law.lower < x < law.upper and (density := law.density(x)) else 0

    return mp.fsum(mp.quad(integrand, ends, maxdegree=4) for ends in itertools.pairwise(sorted(set(points))))
