"""The laws whose densities hold a Bessel function, mostly as the Poisson mixtures that they are."""

import decimal
import functools
import itertools

import mpmath as mp

from tests.helpers.oracle.incomplete import gamma_tails
from tests.helpers.oracle.laws import Exact
from tests.helpers.oracle.summaries import Summaries

# Long sums are in decimals, whose arithmetic is many times quicker than mpmath's.
_DECIMALS = decimal.Context(prec=45, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_LONGEST_SUM = 3e5


def _decimal(x):
    mantissa, exponent = mp.mpf(x).man_exp
    return int(mantissa) * decimal.Decimal(2) ** max(exponent, -(10**6))


def _digits(*sizes):
    return mp.workdps(45 + int(mp.log10(max(1, *sizes))))


@functools.cache
def _gauss(count):
    with mp.workdps(45):
        return list(zip(*mp.gauss_quadrature(count, "legendre01"), strict=True))


def _integral(function, cuts, count):
    return mp.fsum(
        (right - left) * weight * function(left + (right - left) * node)
        for left, right in itertools.pairwise(cuts)
        for node, weight in _gauss(count)
    )


def _peak(shape, x, y):
    """Return the count whose term leads the mixture's density."""
    return 2 * x * y / (shape + mp.sqrt(shape**2 + 4 * x * y))


def _window(shape, x, y):
    peak = _peak(shape, x, y)
    reach = 13 * mp.sqrt(peak)
    return max(0, int(peak - reach)), int(peak + reach) + 40 if x else 0


def _poisson(k, rate):
    return mp.exp(k * mp.log(rate) - rate - mp.loggamma(k + 1)) if k else mp.exp(-rate)


def _inverted(shape, x, y, upper=None):
    """Invert the Laplace transform of the density or of a tail, on a line that keeps clear of the pole."""
    size = mp.sqrt(shape**2 + 4 * x * y)
    saddle = (shape + size) / (2 * y)
    width = saddle / mp.sqrt(size)
    if upper is not None:
        saddle = min(saddle, 1 - 5 * width) if upper else max(saddle, 1 + 5 * width)

    def term(s):
        value = mp.exp(x / s + y * s - x - y - shape * mp.log(s))
        return (value if upper is None else value / (1 - s if upper else s - 1)).real

    step = width * 0.375
    return step / mp.pi * mp.fsum(term(mp.mpc(saddle, (j + 0.5) * step)) for j in range(36))


def marcum_density(shape, x, y):
    """Return the density at y of a gamma variable whose shape is raised by a Poisson count of mean x."""
    if y == 0:
        return mp.exp(-x) if shape == 1 else mp.mpf(0)
    with _digits(shape, x, y), decimal.localcontext(_DECIMALS):
        if _peak(shape, x, y) > _LONGEST_SUM:
            return _inverted(shape, x, y)
        first, last = _window(shape, x, y)
        a, product, term, total = _decimal(shape), _decimal(x * y), 1, 1
        for k in range(first, last):
            term = term * product / ((k + 1) * (a + k))
            total += term
        return _poisson(first, x) * _poisson(shape + first, y) * (shape + first) / y * mp.mpf(str(total))


def marcum_tails(shape, x, y):
    """Return both tails of that variable."""
    if y == 0:
        return mp.mpf(0), mp.mpf(1)
    with _digits(shape, x, y):
        upper = y > shape + x
        if _peak(shape, x, y) > _LONGEST_SUM or shape > 1e20:
            small = _inverted(shape, x, y, upper)
        else:
            small = _mixed_tail(shape, x, y, upper)
            if small > 0.9:
                return small, _mixed_tail(shape, x, y, True)
        return (1 - small, small) if upper else (small, 1 - small)


def _mixed_tail(shape, x, y, upper):
    """Sum the gamma laws' tails, in the direction in which each is the last plus a positive step."""
    first, last = _window(shape, x, y)
    start = first if upper else last
    tail = gamma_tails(shape + start, y)[int(upper)]
    with decimal.localcontext(_DECIMALS):
        a, rate, point, step = map(_decimal, (shape, x, y, _poisson(shape + start, y) / tail))
        weight = share = total = 1
        for k in range(first + 1, last + 1) if upper else range(last, first, -1):
            if upper:
                share, step, weight = share + step, step * point / (a + k), weight * rate / k
            else:
                step = step * (a + k) / point
                share, weight = share + step, weight * k / rate
            total += weight * share
    return _poisson(start, x) * tail * mp.mpf(str(total))


def noncentral_chi_squared(df, noncentrality):
    shape, rate = df / 2, noncentrality / 2
    return Exact(
        0,
        mp.inf,
        lambda x: marcum_density(shape, rate, x / 2) / 2,
        lambda x: marcum_tails(shape, rate, x / 2),
        lambda: (df + noncentrality, 2 * df + 4 * noncentrality),
    )


def _rice_moment(shift, order):
    half = mp.mpf(order) / 2
    return 2**half * mp.gamma(1 + half) * mp.hyp1f1(-half, 1, -(shift**2) / 2)


def rice(nu, sigma):
    def at(function, x):
        with _digits((nu / sigma) ** 2, (x / sigma) ** 2):
            return function(mp.mpf(1), (nu / sigma) ** 2 / 2, (x / sigma) ** 2 / 2)

    def moments():
        with _digits((nu / sigma) ** 2):
            mean = sigma * _rice_moment(nu / sigma, 1)
            return mean, nu**2 + 2 * sigma**2 - mean**2

    return Exact(
        0, mp.inf, lambda x: at(marcum_density, x) * x / sigma**2, lambda x: at(marcum_tails, x), moments
    )


def skellam(rate1, rate2):
    return Exact(
        -mp.inf if rate2 else 0,
        mp.inf if rate1 else 0,
        lambda k: marcum_density(1 - k, rate1, rate2) if k < 0 else marcum_density(k + 1, rate2, rate1),
        lambda k: marcum_tails(-k, rate1, rate2) if k < 0 else marcum_tails(k + 1, rate2, rate1)[::-1],
        lambda: (rate1 - rate2, rate1 + rate2),
    )


def _von_mises_density(kappa):
    with _digits(kappa):
        peak = mp.exp(kappa) / (2 * mp.pi * mp.besseli(0, kappa))
    return lambda angle: peak * mp.exp(-2 * kappa * mp.sin(angle / 2) ** 2)


def _arc(kappa, angle):
    """Return how far past the angle the density takes to fall by e^75, or to reach the antipode."""
    with _digits(kappa**2):
        cosine = mp.cos(angle) - 75 / kappa if kappa else -1
        return (mp.acos(cosine) if cosine > -1 else mp.pi) - angle


@functools.cache
def _von_mises_means(kappa):
    """Return the second and fourth moments about the mode and the entropy, by Gauss's rule."""
    with _digits(kappa):
        density, arc = _von_mises_density(kappa), _arc(kappa, 0)
        points = [(arc * node, 2 * arc * weight, density(arc * node)) for node, weight in _gauss(48)]
        mass = mp.fsum(weight * height for _, weight, height in points)
        moments = [mp.fsum(weight * height * x**n for x, weight, height in points) / mass for n in (2, 4)]
        return *moments, -mp.fsum(weight * height * mp.log(height) for _, weight, height in points)


def von_mises(mu, kappa):
    density = _von_mises_density(kappa)

    def tails(x):
        with _digits(kappa):
            angle = abs(x - mu)
            small = (
                _integral(density, [angle, angle + _arc(kappa, angle)], 48) if angle < mp.pi else mp.mpf(0)
            )
            return (small, 1 - small) if x < mu else (1 - small, small)

    # The support's ends are doubles.
    ends = (mp.mpf(float(mu) + side * float(mp.pi)) for side in (-1, 1))
    return Exact(*ends, lambda x: density(x - mu), tails, lambda: (mu, _von_mises_means(kappa)[0]))


def _from_cumulants(second, third, fourth):
    return lambda order: (mp.mpf(0), second, third, fourth + 3 * second**2)[order - 1]


def _integral_of_bell(bell, centre):
    """Integrate from 1e-9 a function that is about one wide."""
    start = max(centre - 9, 1)
    cuts = [start + 3 * j for j in range(int((centre + 9 - start) / 3) + 2)]
    total = _integral(bell, cuts, 14)
    if start == 1:
        cuts = [mp.log(1e-9), -12, -7, -4, -2, -1, 0]
        total += _integral(lambda t: bell(mp.exp(t)) * mp.exp(t), cuts, 14)
    return total


def _surprise(density):
    return -density * mp.log(density)


def noncentral_chi_squared_summaries(df, noncentrality):
    shape, rate = df / 2, noncentrality / 2
    cumulants = [2 ** (n - 1) * mp.factorial(n - 1) * (df + n * noncentrality) for n in (2, 3, 4)]

    def density(x):
        return marcum_density(shape, rate, x / 2) / 2

    def entropy():
        # Below 1e-18 the density is a power, whose part is known.
        log_scale = -rate - shape * mp.log(2) - mp.loggamma(shape)
        log_end = 2 * mp.log(1e-9)
        head = (
            -mp.exp(log_scale + shape * log_end) / shape * (log_scale + (shape - 1) * (log_end - 1 / shape))
        )
        if df + noncentrality > 1e20:
            return mp.log(2 * mp.pi * mp.e * cumulants[0]) / 2 + head * (df < 2)
        with _digits(df, noncentrality):
            centre = mp.sqrt(df + noncentrality)
            return head + _integral_of_bell(lambda u: 2 * u * _surprise(density(u * u)), centre)

    def slope(y):
        """The derivative of the density is its difference from that of the shape before."""
        return (
            shape - 1 + rate * marcum_density(shape + 1, rate, y) / marcum_density(shape, rate, y)
        ) / y - 1

    if shape < 1 or (shape == 1 and rate <= 1):
        mode = 0
    elif not rate or df + noncentrality > 1e20:
        mode = df + noncentrality - 2
    else:
        with mp.workdps(50):
            ends = shape - 1 + max(rate - 1, 0) / 2, shape - 1 + rate
            mode = 2 * (mp.findroot(slope, ends, "anderson", tol=1e-50) if ends[0] < ends[1] else ends[0])
    return Summaries(_from_cumulants(*cumulants), entropy, mode)


def rice_summaries(nu, sigma):
    shift = nu / sigma

    def entropy():
        def density(x):
            return x * mp.exp(-(x * x + shift**2) / 2) * mp.besseli(0, x * shift)

        with mp.workdps(20 + 2 * int(mp.log10(1 + shift))):
            return mp.log(sigma) + _integral_of_bell(lambda x: _surprise(density(x)), shift)

    def slope(x):
        return 1 / x - x + shift * mp.besseli(1, x * shift) / mp.besseli(0, x * shift)

    with _digits(shift**2):
        mode = sigma * mp.findroot(slope, mp.hypot(1, shift), tol=1e-40)
    # The kurtosis passes through zero.
    return Summaries(functools.partial(_rice_moment, shift), entropy, mode, (0, 0.01 * (shift < 3)))


def skellam_summaries(rate1, rate2):
    mean, variance, law = rate1 - rate2, rate1 + rate2, skellam(rate1, rate2)

    def entropy():
        # By Poisson's summation formula, any fine grid gives the sum of a smooth bell.
        step = max(1, int(mp.sqrt(variance) / 3))
        reach = int(9 * mp.sqrt(variance) / step) + 14
        counts = (mp.floor(mean) + j * step for j in range(-reach, reach + 1))
        masses = {k: law.density(k) for k in counts if law.lower <= k <= law.upper}
        # The logarithm of a mass near one comes from the others.
        rest = mp.fsum(mass for mass in masses.values() if mass <= 0.5)
        return step * mp.fsum(-m * (mp.log1p(-rest) if m > 0.5 else mp.log(m)) for m in masses.values())

    near = [k for k in (mp.floor(mean) + j for j in (-1, 0, 1, 2)) if law.lower <= k <= law.upper]
    masses = list(map(law.density, near))
    mode = next(k for k, mass in zip(near, masses, strict=True) if max(masses) - mass < 1e-35 * mass)
    return Summaries(_from_cumulants(variance, mean, variance), entropy, mode)


def von_mises_summaries(mu, kappa):
    second, fourth, entropy = _von_mises_means(kappa)
    # The kurtosis passes through zero. Past the rule's accuracy, it is its series' first term.
    fourth = fourth - 3 * second**2 if kappa < 1e15 else second**2 / kappa
    return Summaries(_from_cumulants(second, 0, fourth), lambda: entropy, mu, (0, float(kappa < 2)))
