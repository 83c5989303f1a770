"""Both tails of the incomplete beta and gamma functions, at sizes where mpmath's own give up."""

import itertools

import mpmath as mp


def beta_tails(a, b, x, y):
    """Return I_x(a, b) and its complement; y is 1 - x."""
    if x == 0 or y == 0:
        return mp.mpf(x > 0), mp.mpf(y > 0)
    if x * (b + 1) > y * (a + 1):
        return beta_tails(b, a, y, x)[::-1]
    with mp.workdps(_digits(a, b)):
        log_beta = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
        spread = mp.sqrt(a * b / (a + b) ** 3)
        if min(a, b) > 1e4 and a / (a + b) - x < 8 * spread:
            lower = _bell(lambda t: (a - 1) * mp.log(t) + (b - 1) * mp.log1p(-t) - log_beta, x, -spread)
        else:
            # DLMF 8.17.22.
            def numerators():
                for m in itertools.count():
                    yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                    yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))

            lower = mp.exp(a * mp.log(x) + b * mp.log(y) - log_beta) / a / _fraction(numerators(), a)
        return lower, 1 - lower


def gamma_tails(a, x):
    """Return P(a, x) and Q(a, x)."""
    if x == 0:
        return mp.mpf(0), mp.mpf(1)
    with mp.workdps(_digits(a, x if x > 1 else 1)):
        log_gamma, below = mp.loggamma(a), x < a + 1
        leading = mp.exp(a * mp.log(x) - x - log_gamma)
        if a > 1e4 and abs(x - a) < 8 * mp.sqrt(a):
            small = _bell(lambda t: (a - 1) * mp.log(t) - t - log_gamma, x, mp.sqrt(a) * (-1 if below else 1))
        elif below:
            # DLMF 8.9.1.
            pairs = (
                (
                    -(a + m) * x / ((a + 2 * m) * (a + 2 * m + 1)),
                    (m + 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)),
                )
                for m in itertools.count()
            )
            small = leading / a / _fraction(itertools.chain.from_iterable(pairs), a)
        else:
            # DLMF 8.9.2.
            pairs = (((m - a) / x, m / x) for m in itertools.count(1))
            small = leading / x / _fraction(itertools.chain.from_iterable(pairs), 1)
        return (small, 1 - small) if below else (1 - small, small)


def _digits(*shapes):
    return 50 + int(2 * mp.log10(max(*shapes, 1)) - mp.log10(min(*shapes, 1)))


def _fraction(numerators, shape):
    """Return 1 + d1 / (1 + d2 / (1 + ...)). A small shape needs more digits, for the complement."""
    tolerance = mp.mpf(1e-26) * min(shape, 1)
    top, previous_top, bottom, previous_bottom, value = mp.mpf(1), mp.mpf(1), mp.mpf(1), mp.mpf(0), mp.inf
    for index, d in enumerate(numerators):
        top, previous_top = top + d * previous_top, top
        bottom, previous_bottom = bottom + d * previous_bottom, bottom
        if index % 4 == 3:
            value, before = top / bottom, value
            if abs(value - before) <= tolerance * abs(value):
                return value


with mp.workdps(40):
    _NODES, _WEIGHTS = mp.gauss_quadrature(48, "legendre01")


def _bell(log_density, start, spread):
    """Integrate a nearly normal density outwards from `start`, over 12 standard deviations."""
    reach = 12 * spread
    return abs(reach) * mp.fsum(
        w * mp.exp(log_density(start + reach * t)) for t, w in zip(_NODES, _WEIGHTS, strict=True)
    )
