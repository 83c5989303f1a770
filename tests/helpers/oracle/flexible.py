"""The generalized gamma law by way of its gamma variable, and Johnson's SU by way of its normal one."""

import mpmath as mp

from tests.helpers.oracle.incomplete import gamma_tails
from tests.helpers.oracle.laws import Exact, _normal_tail, _on_line
from tests.helpers.oracle.summaries import Summaries


def _shape_digits(q):
    return mp.workdps(mp.mp.dps + int(max(0, -2 * mp.log10(abs(q)))) if q else mp.mp.dps)


def _gamma_moment(sigma, q, order):
    """Return E exp(order sigma W)."""
    if not q:
        return mp.exp((order * sigma) ** 2 / 2)
    if 1 + order * sigma * q <= 0:
        return mp.inf
    with _shape_digits(q):
        shape, power = 1 / q**2, order * sigma / q
        return mp.exp(mp.loggamma(shape + power) - mp.loggamma(shape) - power * mp.log(shape))


def generalized_gamma(mu, sigma, q):
    def variable(x):
        # Past this bound, even the logarithms have overflowed.
        return mp.exp(min(q * (mp.log(x) - mu) / sigma, 2000)) / q**2

    def density(x):
        if not q:
            return mp.npdf(mp.log(x), mu, sigma) / x
        with _shape_digits(q):
            shape, g = 1 / q**2, variable(x)
            return abs(q) / (sigma * x) * mp.exp(shape * mp.log(g) - g - mp.loggamma(shape))

    def tails(x):
        if not q:
            return _normal_tail((mu - mp.log(x)) / sigma), _normal_tail((mp.log(x) - mu) / sigma)
        with _shape_digits(q):
            return gamma_tails(1 / q**2, variable(x))[:: 1 if q > 0 else -1]

    @mp.workdps(400)
    def moments():
        mean, square = (mp.exp(j * mu) * _gamma_moment(sigma, q, j) for j in (1, 2))
        return mean, square if mp.isinf(mean) else square - mean**2

    return Exact(0, mp.inf, density, tails, moments)


def generalized_gamma_summaries(mu, sigma, q):
    def entropy():
        if not q:
            return mu + mp.log(sigma * mp.sqrt(2 * mp.pi * mp.e))
        with _shape_digits(q):
            a = 1 / q**2
            of_log = mp.loggamma(a) + a - a * mp.digamma(a) + mp.log(sigma / abs(q))
            return of_log + mu + sigma / q * (mp.digamma(a) - mp.log(a))

    mode = 0 if sigma * q >= 1 else mp.exp(mu + (sigma / q * mp.log1p(-sigma * q) if q else -(sigma**2)))
    return Summaries(
        lambda order: _gamma_moment(sigma, q, order), entropy, mode, (abs(q) + 1e-35, q * q + 1e-70)
    )


def _johnson_moment(gamma, delta, order):
    """Return E sinh((Z - gamma) / delta)**order, from its exponentials."""
    powers = ((j, (order - 2 * j) / delta) for j in range(order + 1))
    return (
        mp.fsum((-1) ** j * mp.binomial(order, j) * mp.exp(t * t / 2 - t * gamma) for j, t in powers)
        / 2**order
    )


def johnson_su(location, scale, gamma, delta):
    def normal(u):
        return gamma + delta * mp.asinh(u)

    with mp.workdps(400):
        mean = _johnson_moment(gamma, delta, 1)
        variance = _johnson_moment(gamma, delta, 2) - mean**2
    return _on_line(
        location,
        scale,
        lambda u: delta * mp.npdf(normal(u)) / mp.hypot(1, u),
        lambda u: (_normal_tail(-normal(u)), _normal_tail(normal(u))),
        mean,
        variance,
    )


def johnson_su_summaries(location, scale, gamma, delta):
    @mp.workdps(24)
    def stretch():
        bends = (gamma + side * delta * step for side in (1, -1) for step in (0, 1, 4, 20))
        points = sorted({-12, -5, 0, 5, 12, *(z for z in bends if abs(z) < 12)})
        return mp.quad(
            lambda z: mp.npdf(z) * mp.log(mp.cosh((z - gamma) / delta)), points, method="gauss-legendre"
        )

    # The slope of the log-density in the angle changes sign once, between these.
    low, high = abs(gamma) * delta / (delta**2 + 1), abs(gamma) / delta
    for _ in range(300):
        middle = mp.sqrt(low * high)
        low, high = (
            (middle, high) if delta * (abs(gamma) - delta * middle) > mp.tanh(middle) else (low, middle)
        )
    return Summaries(
        lambda order: _johnson_moment(gamma, delta, order),
        lambda: mp.log(scale / delta * mp.sqrt(2 * mp.pi * mp.e)) + stretch(),
        location - scale * mp.sign(gamma) * mp.sinh(low),
    )
