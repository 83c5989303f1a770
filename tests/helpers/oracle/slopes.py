"""Derivatives of the textbook formulas, by differences in high precision."""

from typing import NamedTuple

import mpmath as mp

from tests.helpers.oracle.laws import DIGITS

# These oracles are closed forms. The others sum or integrate, some to no more than 22 digits.
CLOSED = {
    "Normal",
    "LogNormal",
    "Uniform",
    "Geometric",
    "TruncatedNormal",
    "FoldedNormal",
    "Levy",
    "Exponential",
    "Cauchy",
    "Gumbel",
    "Laplace",
    "Logistic",
    "LogUniform",
    "Pareto",
    "Weibull",
    "Triangular",
    "Trapezoidal",
    "Bernoulli",
    "GeneralizedExtremeValue",
    "GeneralizedPareto",
    "InverseGaussian",
    "LogLogistic",
    "Burr",
    "Rayleigh",
    "JohnsonSU",
}
# Rules of the fourth order: each point's offset in steps, and twelve times its weight.
CENTRAL = ((-2, 1), (-1, -8), (1, 8), (2, -1))
FORWARD = ((0, -25), (1, 48), (2, -36), (3, 16), (4, -3))


class Slope(NamedTuple):
    value: mp.mpf
    noise: mp.mpf
    """What the oracle's own errors may add to it."""

    def times(self, factor):
        return Slope(self.value * factor, self.noise * abs(factor))

    def admits(self, result, bound):
        if abs(self.value) > 1.7e308:
            return abs(result) > 1.7e308
        return abs(result - self.value) <= bound * abs(self.value) + self.noise + 1e-300


@mp.workdps(DIGITS)
def slopes_at(family, parameters, x):
    """Return each kind of derivative, as a dict from the place of x or of a continuous parameter."""
    point = [mp.mpf(value) for value in (x, *parameters)]
    law = family.exact(parameters)
    density, tails = law.density(point[0]), law.tails(point[0])
    upper = int(tails[1] < tails[0])
    share, noise = (1e-45, 1e-105) if family.name in CLOSED else (1e-10, 1e-22)
    kinds = {"log_density": {}, "cdf": {}, "log_cdf": {}, "log_sf": {}}
    if not family.is_discrete:
        kinds["draw"] = {0: Slope(1 / density, 0)}
    for place, domain in enumerate((None, *family.cls._domains.values())):
        value = point[place]
        if (domain.whole if domain else family.is_discrete) or mp.isinf(value):
            continue
        room = min(value - domain.low, domain.high - value) if domain else mp.inf
        size = abs(value) or min(1, *(abs(other) for other in point if other))
        # A power of two keeps the moved parameters doubles, which some oracles need.
        step, rule = mp.ldexp(1, mp.mag(share * (min(size, room) or size))), CENTRAL
        if not room:
            rule, step = FORWARD, step if value <= domain.low else -step
        logs = []
        for offset, _ in rule:
            at, *moved = (other + offset * step * (i == place) for i, other in enumerate(point))
            law = family.exact(moved)
            logs.append((mp.log(law.density(at)), mp.log(law.tails(at)[upper])))
        score, of_small = (
            Slope(
                mp.fdot(column, (weight for _, weight in rule)) / (12 * step),
                noise * (1 + abs(column[0])) / abs(step),
            )
            for column in zip(*logs, strict=True)
        )
        of_cdf = of_small.times(-tails[1] if upper else tails[0])
        kinds["log_density"][place], kinds["cdf"][place] = score, of_cdf
        kinds["log_cdf"][place] = of_cdf.times(1 / tails[0])
        kinds["log_sf"][place] = of_cdf.times(-1 / tails[1])
        if domain and not family.is_discrete:
            kinds["draw"][place] = of_cdf.times(-1 / density)
    return kinds
