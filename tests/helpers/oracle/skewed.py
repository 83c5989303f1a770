"""The skew normal, noncentral t and noncentral F laws. Long sums use `decimal`, which is the quicker."""

import decimal
import functools
import itertools
import math
from decimal import Decimal

import mpmath as mp

from tests.helpers.oracle.incomplete import beta_tails
from tests.helpers.oracle.laws import Exact, _normal_tail, _on_line
from tests.helpers.oracle.summaries import Summaries

NEGLIGIBLE = Decimal("1e-36")


def _decimals(digits=45):
    return decimal.localcontext(prec=digits, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


def _decimal(x):
    return Decimal(mp.nstr(mp.mpf(x), decimal.getcontext().prec))


def _mpf(x):
    return mp.mpf(str(x))


def owens_t(h, a):
    """Return T for positive arguments."""
    if a * h > 14:
        return _normal_tail(h) / 2 - wedge(h, a)
    if a > 1:
        first, second = _normal_tail(h), _normal_tail(a * h)
        return (first + second) / 2 - first * second - owens_t(a * h, 1 / a)
    # Euler's series for the arctangent, with each term weighted by a Poisson cdf.
    rate = h * h * (1 + a * a) / 2
    with _decimals(45 + int((a * h) ** 2 / 4)):
        mean, sine2, tolerance = (
            _decimal(rate),
            _decimal(a * a / (1 + a * a)),
            Decimal(10) ** -decimal.getcontext().prec,
        )
        mass = term = total = Decimal(1)
        for n in itertools.count(1):
            ratio = sine2 * (2 * n) / (2 * n + 1)
            mass *= ratio * mean / n
            term = term * ratio + mass
            total += term
            if term <= tolerance * total:
                return _mpf(total) * mp.exp(-rate) * a / (1 + a * a) / (2 * mp.pi)


def wedge(h, a):
    """Return P(X > h, Y > a X), by an asymptotic series where the difference would cancel too far."""
    k = a * h
    if k <= 14:
        with mp.workdps(mp.mp.dps + int(mp.log10(1 + a))):
            if a <= 1:
                return _normal_tail(h) / 2 - owens_t(h, a)
            return owens_t(k, 1 / a) - _normal_tail(k) * mp.erf(h / mp.sqrt(2)) / 2
    radius2, of_root, term, total = h * h + k * k, 1, 1, 1
    for n in range(1, 90):
        of_root *= -(2 * n - 1) / k**2
        term = of_root - 2 * n * term / radius2
        total += term
        if abs(term) < 1e-36:
            break
    return mp.exp(-radius2 / 2) * h / (2 * mp.pi * radius2 * k) * total


def skew_normal(location, scale, shape):
    def tails(z, shape=shape):
        if shape < 0:
            return tails(-z, -shape)[::-1]
        short = 2 * wedge(abs(z), shape)
        if z <= 0:
            return short, 1 - short
        return (mp.erf(z / mp.sqrt(2)) if z < 100 else 1) + short, 2 * _normal_tail(z) - short

    mean = mp.sqrt(2 / mp.pi) * shape / mp.hypot(1, shape)
    return _on_line(
        location, scale, lambda z: 2 * mp.npdf(z) * _normal_tail(-shape * z), tails, mean, 1 - mean**2
    )


def skew_normal_summaries(location, scale, shape):
    slant = mp.hypot(1, shape)
    mean = mp.sqrt(2 / mp.pi) * shape / slant

    def entropy():
        def integrand(u):
            weight = math.erfc(-float(shape / slant) * u / math.sqrt(2)) / 2
            return math.exp(-((u / float(slant)) ** 2) / 2) * weight * math.log(weight)

        integral = mp.fp.quad(integrand, [-12, -3, 0, 3, 12])
        return mp.log(scale * mp.sqrt(mp.pi * mp.e / 2)) - mp.sqrt(2 / mp.pi) * integral / slant

    def slope(log_k):
        k = mp.exp(log_k)
        return mp.log(k * mp.ncdf(k) / mp.npdf(k) / shape**2)

    with mp.workdps(30):
        start = mp.log(shape**2 if abs(shape) < 1 else mp.sqrt(1 + 4 * mp.log(abs(shape))))
        peak = mp.exp(mp.findroot(slope, start)) / shape if shape else 0
    moments = mean, 1, mean * (3 - (shape / slant) ** 2), 3
    return Summaries(lambda order: mp.mpf(moments[order - 1]), entropy, location + scale * peak)


def _beta_mixture(a, b, rate, odds, first, lower):
    """Return one tail and the density of the log odds, from every term within 13 deviations of the peak."""
    x, y = odds / (1 + odds), 1 / (1 + odds)
    if rate > 1e12 and b < 1e3:
        # The beta law changes so little across the Poisson law that its mean and variance are enough.
        shapes = [a + rate + sign * mp.sqrt(rate) for sign in (1, -1)]
        tail = mp.fsum(beta_tails(shape, b, x, y)[not lower] for shape in shapes)
        return tail / 2, mp.fsum(x**shape * y**b / mp.beta(shape, b) for shape in shapes) / 2
    peak = (rate * x - a + mp.sqrt((rate * x - a) ** 2 + 4 * rate * x * (a + b))) / 2
    reach = 13 * mp.sqrt(peak) + 40 if rate else 0
    low, high = max(0, int(peak - reach)), int(peak + reach)
    # Each tail is summed in the direction in which it grows.
    start = mp.mpf(first + (high if lower else low))
    weight = mp.exp(-rate - mp.loggamma(start + 1)) * rate**start
    shape = a + start
    step = x**shape * y**b * mp.exp(mp.loggamma(shape + b) - mp.loggamma(shape + 1) - mp.loggamma(b))
    tail = beta_tails(shape, b, x, y)[not lower]
    unit = step + tail
    with _decimals():
        j, a, b, rate, x, step, tail = map(_decimal, (start, a, b, rate, x, step / unit, tail / unit))
        mass, total, density = 1, tail, step * (a + j)
        for _ in range(high - low):
            if lower:
                mass *= j / rate
                j -= 1
                step *= (a + j + 1) / (x * (a + b + j))
                tail += step
            else:
                tail += step
                step *= x * (a + b + j) / (a + j + 1)
                j += 1
                mass *= rate / j
            total += mass * tail
            density += mass * step * (a + j)
    return weight * unit * _mpf(total), weight * unit * _mpf(density)


def _law(lower, at, moment, *shapes):
    """Return the law whose `at(x)` gives one tail, whether that is the lower, and the density."""
    at = functools.cache(mp.workdps(50 + int(mp.log10(max(1, *shapes))))(at))

    def tails(x):
        tail, is_lower, _ = at(x)
        return (tail, 1 - tail) if is_lower else (1 - tail, tail)

    @mp.workdps(400)
    def moments():
        mean, square = moment(1), moment(2)
        return mean, square if mp.isinf(mean) else square - mean**2

    return Exact(lower, mp.inf, lambda x: at(x)[2], tails, moments)


def _f_moment(df1, df2, noncentrality, order):
    a, b = df1 / 2, df2 / 2
    if b <= order:
        return mp.inf
    top = mp.fsum(
        mp.binomial(order, j) * (noncentrality / 2) ** j * mp.fprod(a + i for i in range(j, order))
        for j in range(order + 1)
    )
    return top * mp.fprod(b / a / (b - i - 1) for i in range(order))


def noncentral_f(df1, df2, noncentrality):
    def at(x):
        lower = x < 1 + noncentrality / df1
        tail, density = _beta_mixture(df1 / 2, df2 / 2, noncentrality / 2, x * df1 / df2, 0, lower)
        return tail, lower, density / x

    @mp.workdps(60)
    def density(x):
        a, b, rate, odds = df1 / 2, df2 / 2, noncentrality / 2, x * df1 / df2
        central = odds**a / (1 + odds) ** (a + b) / mp.beta(a, b) / x
        return central * mp.exp(-rate) * mp.hyp1f1(a + b, a, rate * odds / (1 + odds))

    law = _law(0, at, functools.partial(_f_moment, df1, df2, noncentrality), df1, df2)
    return law._replace(density=density) if max(df1, df2, noncentrality) < 100 else law


def noncentral_f_summaries(*parameters):
    return Summaries(functools.partial(_f_moment, *parameters), None, None)


def _mills_ratio(z, root_half_pi):
    """Return P(Z > z) over the density, for a Decimal."""
    if z > 5:
        fraction = z
        for n in range(8 + int(2200 / z**2 + 100 / z), 0, -1):
            fraction = z + n / fraction
        return 1 / fraction
    term, total, square = z, z, z * z
    for odd in itertools.count(3, 2):
        term *= square / odd
        total += term
        if term < NEGLIGIBLE:
            return root_half_pi * (square / 2).exp() - total


def _across_zero(df, shift, size):
    """Return the means of P(Z > shift + size S) and of S times that density, by the trapezoid rule."""
    pull = shift * size
    peak = 2 * (df + 1) / (pull + mp.sqrt(pull**2 + 4 * (df + 1) * (df + size**2)))
    log_chi = df / 2 * (mp.log(df / 2 * peak**2) - peak**2) - mp.loggamma(df / 2)
    unit = 2 * mp.exp(log_chi) * mp.npdf(shift + size * peak)
    with _decimals(mp.mp.dps - 10):
        n, shift, leg, s, root = map(_decimal, (df, shift, size * peak, peak, mp.sqrt(mp.pi / 2)))
        step, warp, tail, density = 1 / (7 * n + 160).sqrt(), 1 / (10 * n + 10), 0, 0
        for sign in (1, -1):
            growth = (-sign * step).exp()
            for i in itertools.count(sign < 0):
                y = sign * i * step + warp * (1 - growth**i)
                ratio = y.exp()
                fall = (n * s * s + leg * leg) * (ratio * ratio - 1) / 2 + shift * leg * (ratio - 1) - n * y
                height = (-fall).exp() * (1 + warp * growth**i) * step
                term = height * _mills_ratio(shift + leg * ratio, root)
                tail, density = tail + term, density + height * ratio
                if term < Decimal("1e-22") * tail and height * ratio < Decimal("1e-22") * density:
                    break
    return unit * _mpf(tail), unit * peak * _mpf(density)


def _t_moment(df, shift, order):
    if df <= order:
        return mp.inf if order % 2 == 0 and df > order / 2 else mp.nan
    top = (shift, 1 + shift**2, shift * (3 + shift**2), 3 + shift**2 * (6 + shift**2))[order - 1]
    return top * mp.sqrt(df / 2) ** order * mp.exp(mp.loggamma((df - order) / 2) - mp.loggamma(df / 2))


def noncentral_t(df, noncentrality):
    def at(x, shift=noncentrality):
        if df > 1e40 * (1 + abs(x) + abs(shift)) ** 4:
            return _normal_tail(abs(x - shift)), x < shift, mp.npdf(x - shift)
        if shift < 0 or (shift == 0 and x > 0):
            tail, lower, density = at(-x, -shift)
            return tail, not lower, density
        if x <= 0:
            tail, density = _across_zero(df, shift, -x)
            return tail, True, density
        lower = x < shift
        halves = [_beta_mixture(mp.mpf(0.5), df / 2, shift**2 / 2, x * x / df, j, lower) for j in (0, 0.5)]
        tail, density = map(sum, zip(*halves, strict=True))
        return tail / 2 + lower * _normal_tail(shift), lower, density / x

    @mp.workdps(60)
    def density(x):
        radius2, a = df + x * x, (df + 1) / 2
        pull = noncentrality * x * mp.sqrt(2 / radius2)
        even = mp.gamma(a) * mp.hyp1f1(a, 0.5, pull**2 / 4)
        odd = mp.gamma(a + 0.5) * pull * mp.hyp1f1(a + 0.5, 1.5, pull**2 / 4)
        return (
            (even + odd) * (df / radius2) ** a * mp.npdf(noncentrality) * mp.sqrt(2 / df) / mp.gamma(df / 2)
        )

    law = _law(-mp.inf, at, functools.partial(_t_moment, df, noncentrality), df)
    # The closed form is quicker, but cancels for greater parameters.
    return law._replace(density=density) if df < 30 and abs(noncentrality) < 4 else law


def noncentral_t_summaries(*parameters):
    return Summaries(functools.partial(_t_moment, *parameters), None, None)
