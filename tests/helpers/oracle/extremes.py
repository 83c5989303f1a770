"""Textbook formulas for the laws of extremes, lifetimes and losses."""

import math
from fractions import Fraction

import mpmath as mp

from tests.helpers.oracle import laws, summaries
from tests.helpers.oracle.laws import Exact, _capped_exp, _central, _from_hazard, _normal_tail
from tests.helpers.oracle.summaries import Summaries


def _digits_for(*sizes, per_decade=1):
    """Return a precision with room for the cancellation that these numbers' distance from one causes."""
    decades = max((abs(mp.mag(x)) * 0.302 for x in sizes if x), default=0)
    return mp.workdps(mp.mp.dps + 20 * int(per_decade * decades / 20 + 1))


def _outer_end(location, scale, shape):
    """Return the nearest double to location - scale / shape that is not inside the support."""
    exact = Fraction(float(location)) - Fraction(float(scale)) / Fraction(float(shape))
    outwards = math.copysign(math.inf, -shape)
    if abs(exact) >= 2**1024:
        return mp.mpf(outwards)
    end = float(exact)
    inside = end > exact if shape > 0 else end < exact
    return mp.mpf(math.nextafter(end, outwards) if inside else end)


def _reduced(location, scale, shape, x):
    """Return log(1 + shape z) / shape."""
    distance = mp.fsub(x, location, exact=True)
    if not shape:
        return distance / scale
    growth = mp.fmul(shape, distance, exact=True)
    base = max(mp.fadd(scale, growth, exact=True), 0) / scale
    return (mp.log(base) if base < 0.5 else mp.log1p(growth / scale)) / shape


def generalized_pareto(location, scale, shape):
    return Exact(
        location,
        _outer_end(location, scale, shape) if shape < 0 else mp.inf,
        lambda x: mp.exp(-(1 + shape) * _reduced(location, scale, shape, x)) / scale,
        lambda x: _from_hazard(_reduced(location, scale, shape, x)),
        lambda: (
            location + scale / (1 - shape) if shape < 1 else mp.inf,
            scale**2 / (1 - shape) ** 2 / (1 - 2 * shape) if shape < 0.5 else mp.inf,
        ),
    )


def generalized_pareto_summaries(location, scale, shape):
    return Summaries(
        lambda order: (
            mp.fprod(j / (1 - j * shape) for j in range(1, order + 1)) if order * shape < 1 else mp.inf
        ),
        lambda: mp.log(scale) + shape + 1,
        location if shape > -1 else location + scale / (2 if shape == -1 else -shape),
        (0, 0.1),
    )


def generalized_extreme_value(location, scale, shape):
    if not shape:
        return laws.gumbel(location, scale)

    def density(x):
        y = _reduced(location, scale, shape, x)
        return mp.exp(-(1 + shape) * y - mp.exp(-y)) / scale if y > -1000 else mp.mpf(0)

    def moments():
        with _digits_for(shape, per_decade=2):
            first, second = (mp.gamma(1 - j * shape) if j * shape < 1 else mp.inf for j in (1, 2))
            variance = (scale / shape) ** 2 * (second - first**2) if shape < 0.5 else mp.inf
            return location + scale * (first - 1) / shape, variance

    end = _outer_end(location, scale, shape)
    return Exact(
        end if shape > 0 else -mp.inf,
        end if shape < 0 else mp.inf,
        density,
        lambda x: _from_hazard(_capped_exp(-_reduced(location, scale, shape, x)))[::-1],
        moments,
    )


def generalized_extreme_value_summaries(location, scale, shape):
    if not shape:
        return summaries.gumbel(location, scale)

    @mp.workdps(200)
    def moment(order):
        # Past these bounds the skewness and the kurtosis are Gumbel's, or have overflowed.
        bounded = max(shape, -1e4) if abs(shape) > 1e-30 else mp.mpf(1e-30)
        return mp.sign(bounded) ** order * mp.gamma(1 - order * bounded) if order * shape < 1 else mp.inf

    return Summaries(
        moment,
        lambda: mp.log(scale) + mp.euler * (shape + 1) + 1,
        location + scale * (mp.expm1(-shape * mp.log1p(shape)) if shape > -1 else -1) / shape,
        (0.1, 0.1),
    )


def inverse_gaussian(mu, shape):
    def tails(x):
        with _digits_for(shape / mu, x / mu, per_decade=2):
            root = mp.sqrt(shape / x)
            a, b = root * (x / mu - 1), root * (x / mu + 1)
            reflected = mp.exp(2 * shape / mu) * _far_normal_tail(b)
            return _far_normal_tail(-a) + reflected, _far_normal_tail(a) - reflected

    return Exact(
        0,
        mp.inf,
        lambda x: mp.sqrt(shape / (2 * mp.pi * x**3)) * mp.exp(-shape * (x - mu) ** 2 / (2 * mu**2 * x)),
        tails,
        lambda: (mu, mu**3 / shape),
    )


def _far_normal_tail(z):
    """Return P(Z > z), by its asymptotic series where that has converged and mpmath is slow."""
    if z * z < 10 * mp.mp.dps:
        return _normal_tail(z)
    term, total, odd = mp.npdf(z) / z, 0, 1
    while abs(term) > mp.eps * abs(total):
        total, term, odd = total + term, -term * odd / (z * z), odd + 2
    return total + (z < 0)


def inverse_gaussian_summaries(mu, shape):
    spread, x = mu / shape, 2 * shape / mu
    lean = 1.5 * spread

    @mp.workdps(40)
    def entropy():
        scaled_integral = mp.exp(x) * mp.e1(x) if x < 1e20 else 1 / x
        return mp.log(2 * mp.pi * mp.e * mu**3 / shape) / 2 - 1.5 * scaled_integral

    return Summaries(
        lambda order: mp.fsum(
            mp.factorial(order - 1 + j) / mp.factorial(j) / mp.factorial(order - 1 - j) * (spread / 2) ** j
            for j in range(order)
        ),
        entropy,
        mu * (mp.sqrt(1 + lean**2) - lean),
    )


def inverse_gamma(shape, scale):
    reciprocal = laws.gamma(shape, mp.mpf(1))
    return Exact(
        0,
        mp.inf,
        lambda x: reciprocal.density(scale / x) * scale / x**2,
        lambda x: reciprocal.tails(scale / x)[::-1],
        lambda: (
            scale / (shape - 1) if shape > 1 else mp.inf,
            scale**2 / (shape - 1) ** 2 / (shape - 2) if shape > 2 else mp.inf,
        ),
    )


def inverse_gamma_summaries(shape, scale):
    return Summaries(
        lambda order: 1 / mp.fprod(shape - j for j in range(1, order + 1)) if shape > order else mp.inf,
        lambda: shape + mp.log(scale) + mp.loggamma(shape) - (1 + shape) * mp.digamma(shape),
        scale / (shape + 1),
    )


def _burr_moment(c, k, order):
    if c * k <= order:
        return mp.inf
    return mp.exp(mp.loggamma(1 + order / c) + mp.loggamma(k - order / c) - mp.loggamma(k))


def burr(c, k, scale):
    def hazard(x):
        t = c * mp.log(x / scale)
        return k * (max(t, 0) + mp.log1p(mp.exp(-min(abs(t), 1e6) if t > 0 else t)))

    def moments():
        first, second = (scale**order * _burr_moment(c, k, order) for order in (1, 2))
        return _central(first, second) if c * k > 2 else (first, mp.inf)

    return Exact(
        0,
        mp.inf,
        lambda x: c * k / x * mp.exp(c * mp.log(x / scale) - hazard(x) / k - hazard(x)),
        lambda x: _from_hazard(hazard(x)),
        moments,
    )


def burr_summaries(c, k, scale):
    def entropy():
        mean_log_power = mp.digamma(1) - mp.digamma(k)
        return mp.log(scale / (c * k)) - (1 - 1 / c) * mean_log_power + 1 + 1 / k

    return Summaries(
        lambda order: _burr_moment(c, k, order),
        entropy,
        scale * ((c - 1) / (c * k + 1)) ** (1 / c) if c > 1 else 0,
        (0, 0) if k == 1 else (0.1, 0.1),
    )


def log_logistic(shape, scale):
    def moments():
        angle = mp.pi / shape
        mean = scale * angle / mp.sin(angle) if shape > 1 else mp.inf
        return _central(mean, scale**2 * 2 * angle / mp.sin(2 * angle)) if shape > 2 else (mean, mp.inf)

    logarithm = laws.logistic(0, 1 / shape)
    return Exact(
        0,
        mp.inf,
        lambda x: logarithm.density(mp.log(x / scale)) / x,
        lambda x: logarithm.tails(mp.log(x / scale)),
        moments,
    )


def log_logistic_summaries(shape, scale):
    return Summaries(
        lambda order: 1 / mp.sinc(mp.pi * order / shape) if shape > order else mp.inf,
        lambda: mp.log(scale / shape) + 2,
        scale * ((shape - 1) / (shape + 1)) ** (1 / shape) if shape > 1 else 0,
    )


def rayleigh(scale):
    return Exact(
        0,
        mp.inf,
        lambda x: x / scale**2 * mp.exp(-((x / scale) ** 2) / 2),
        lambda x: _from_hazard((x / scale) ** 2 / 2),
        lambda: _central(scale * mp.sqrt(mp.pi / 2), 2 * scale**2),
    )


def rayleigh_summaries(scale):
    return summaries.weibull(mp.mpf(2), scale * mp.sqrt(2))
