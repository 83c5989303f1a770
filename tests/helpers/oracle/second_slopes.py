"""Second derivatives of the textbook formulas, by differences in high precision."""

import functools

import mpmath as mp
import numpy as np

from tests.helpers.oracle.laws import DIGITS
from tests.helpers.oracle.slopes import CLOSED


@mp.workdps(DIGITS)
def second_slopes_at(family, parameters, x):
    """Return the places that can move, and for each logarithm its Hessian and the absolute error allowed.

    That is the oracle's own noise, and 1e-12 of the slopes per unit of each input.
    """
    point, domains = [mp.mpf(value) for value in (x, *parameters)], (None, *family.cls._domains.values())
    share, noise = (1e-30, 1e-105) if family.name in CLOSED else (1e-6, 1e-22)
    units = {}
    for place, (value, domain) in enumerate(zip(point, domains, strict=True)):
        room = min(value - domain.low, domain.high - value) if domain else mp.inf
        if not (domain.whole if domain else family.is_discrete) and mp.isfinite(value) and room:
            units[place] = min(abs(value) or min(1, *(abs(other) for other in point if other)), room)
    steps = {place: mp.ldexp(1, mp.mag(share * unit)) for place, unit in units.items()}
    upper = None

    @functools.cache
    def logs(*moves):
        nonlocal upper
        at, *moved = (
            value + sum(k * steps[i] for i, k in moves if i == place) for place, value in enumerate(point)
        )
        law = family.exact(moved)
        tails = law.tails(at)
        upper = int(tails[1] < tails[0]) if upper is None else upper
        small, large = mp.log(tails[upper]), mp.log1p(-tails[upper])
        return np.array([mp.log(law.density(at)), *((large, small) if upper else (small, large))])

    # A narrow law changes by much over a small share of its parameters.
    for place in steps if min(logs()[1:]) > -700 else ():
        while abs(logs((place, 1)) - logs())[1 + upper] > 1e-3:
            steps[place] /= 16
            logs.cache_clear()

    def second(i, j):
        if i == j:
            return (logs((i, 1)) - 2 * logs() + logs((i, -1))) / steps[i] ** 2
        ends = (logs(*sorted([(i, k), (j, k)])) - logs((i, k)) - logs((j, k)) + logs() for k in (1, -1))
        return sum(ends) / (2 * steps[i] * steps[j])

    slopes = {i: abs(logs((i, 1)) - logs((i, -1))) / (2 * steps[i]) for i in steps}

    def floor(i, j):
        of_oracle = noise * (abs(logs()) + np.array([1, 0, 0])) * 100 / (steps[i] * steps[j])
        return of_oracle + 1e-12 * (slopes[i] / units[j] + slopes[j] / units[i]) + 1e-300

    true, floors = (np.array([[f(i, j) for j in steps] for i in steps], float) for f in (second, floor))
    members = ("log_prob", "log_cdf", "log_sf") if steps else ()
    return list(steps), {name: (true[..., k], floors[..., k]) for k, name in enumerate(members)}
