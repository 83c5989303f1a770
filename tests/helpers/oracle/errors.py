"""Measures a family's functions against the oracle, for the tests and for the accuracy report."""

import functools
import itertools
import math
import sys
from typing import NamedTuple

import mpmath as mp
import numpy as np

from tests.helpers.oracle import derived, laws
from tests.helpers.references import stored
from tests.helpers.rows import Wild

FLOOR = 1e-300
GREATEST = sys.float_info.max
AT_A_POINT = ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf")
FUNCTIONS = (*AT_A_POINT, "ppf", "isf", "mean", "variance")


class Case(NamedTuple):
    """One question, and how to score an answer to it."""

    function: str
    parameters: tuple
    argument: float | tuple | None
    error_of: callable

    def ask(self, law):
        member = getattr(law, self.function)
        if isinstance(self.argument, tuple):
            return float(member(*self.argument))
        return float(member if self.argument is None else member(self.argument))


def relative_error(result, exact, size=0):
    """Return the error relative to the exact value, or to `size` or 1e-300 if either is greater."""
    if mp.isnan(exact) or abs(exact) > GREATEST:
        return (
            0.0
            if (math.isnan(result) if mp.isnan(exact) else result == math.copysign(math.inf, mp.sign(exact)))
            else math.inf
        )
    return float(abs(result - exact) / max(abs(exact), size, FLOOR)) if math.isfinite(result) else math.inf


def log_of(probability, complement):
    return mp.log(probability) if probability < 0.5 else mp.log1p(-complement)


class Judge:
    """The oracle of one law, at any point."""

    def __init__(self, family, parameters):
        self.family, self.parameters = family, parameters
        self.exact = family.exact(parameters)
        self.tails = functools.cache(self._tails)
        self._values, self._moments = functools.cache(self._values), functools.cache(self._moments)

    def _tails(self, x):
        x = mp.mpf(x)
        if (
            x >= self.exact.upper
            or x < self.exact.lower
            or (x == self.exact.lower and not self.family.is_discrete)
        ):
            return (mp.mpf(1), mp.mpf(0)) if x >= self.exact.upper else (mp.mpf(0), mp.mpf(1))
        return self.exact.tails(x)

    def case(self, function, argument=None):
        """Return a question. The oracle works once an answer is scored, at the precision of that time."""
        return Case(function, self.parameters, argument, functools.partial(self.error, function, argument))

    def value_cases(self, x):
        return [self.case(function, x) for function in AT_A_POINT]

    def moment_cases(self):
        names = ("mean", "variance", "standard_deviation") if self.exact.moments else ()
        return [self.case(name) for name in names]

    def error(self, function, argument, result):
        if function in ("ppf", "isf"):
            return self.quantile_error(result, argument, function == "isf")
        if function in ("ilogcdf", "ilogsf"):
            with mp.workdps(300):
                return self.quantile_error(result, mp.exp(argument), function == "ilogsf")
        if function in AT_A_POINT:
            return relative_error(result, *self._values(argument)[function])
        if argument is None:
            return relative_error(result, *self._moments()[function])
        formulas = {"hazard": self._hazard, "probability": self._mass, "log_probability": self._log_mass}
        return relative_error(result, formulas[function](argument))

    def _hazard(self, x):
        density = self.exact.density(mp.mpf(x))
        return density / (self.tails(x)[1] + density * self.family.is_discrete)

    def _mass(self, ends):
        side = int(self.tails(ends[0])[0] > 0.5)
        return abs(self.tails(ends[1])[side] - self.tails(ends[0])[side])

    def _log_mass(self, ends):
        mass = derived.Law(self.exact, self.family.is_discrete).mass(*map(mp.mpf, ends))
        return log_of(mass, self.tails(ends[0])[0] + self.tails(ends[1])[1])

    def _values(self, x):
        """Return each function's value, and the size below which its error is not relative."""
        density, (lower, upper) = self.exact.density(mp.mpf(x)), self.tails(x)
        # A density's logarithm is a sum of terms that can cancel, which a mass's cannot.
        size = 0 if self.family.is_discrete else 1
        near_one = self.family.is_discrete and density > 0.5
        log_density = mp.log1p(-upper - self.tails(x - 1)[0]) if near_one else mp.log(density)
        return {
            "pdf": (density, 0),
            "logpdf": (log_density, size),
            "cdf": (lower, 0),
            "logcdf": (log_of(lower, upper), 0),
            "sf": (upper, 0),
            "logsf": (log_of(upper, lower), 0),
        }

    def _moments(self):
        mean, variance = self.exact.moments()
        return {
            "mean": (mean, self._location()),
            "variance": (variance, 0),
            "standard_deviation": (mp.sqrt(variance), 0),
        }

    def quantile_error(self, x, q, upper):
        """Return x's error as a quantile: relative for a continuous law, and zero or one for a discrete."""
        if math.isnan(x):
            return math.inf
        small, side = (mp.mpf(q), upper) if q <= 0.5 else (1 - mp.mpf(q), not upper)

        def excess(point):
            """How far the point is past the quantile, as the logarithm of a ratio of tails."""
            return mp.log(self.tails(point)[side] / small) * (-1 if side else 1)

        if self.family.is_discrete:
            # Within the error of the library's own tail, either neighbour is right.
            slack = self.family.bound + (2**-53 / small if q > 0.5 else 0)
            before = x - 1 if -(2**53) < x <= 2**53 else np.nextafter(x, -math.inf)
            return float(
                excess(before) > slack or excess(x) < -slack or not self.exact.lower <= x <= self.exact.upper
            )

        def is_within(share):
            step = max(FLOOR, min(abs(x), GREATEST) * share)
            centre = mp.mpf(np.clip(x, -GREATEST, GREATEST))
            left, right = (centre - step if x > -math.inf else x), (centre + step if x < math.inf else x)
            return excess(left) <= 0 <= excess(right)

        if (abs(x) < FLOOR or math.isinf(x) or x in (self.exact.lower, self.exact.upper)) and is_within(
            2**-51
        ):
            return 0.0
        if not self.exact.lower < x < self.exact.upper:
            return 1.0
        # A relative change of the tail moves the quantile by this many times as much.
        sensitivity = self.tails(x)[side] / self.exact.density(mp.mpf(x))
        error = abs(excess(x)) * sensitivity / max(abs(x), FLOOR, self._quantile_size(x, sensitivity))
        # A few ulps from an end of the support, that first-order estimate is far too high.
        return 4e-15 if error > 4e-15 and is_within(4e-15) else min(float(error), 1.0)

    def _location(self):
        names = ("mu", "location", "low", "a", "high", "d")
        if self.family.name in (
            "LogNormal",
            "GeneralizedGamma",
            "LogUniform",
            "UniformDiscrete",
            "FoldedNormal",
        ):
            return 0
        named = zip(self.family.parameter_names, self.parameters, strict=True)
        return min((abs(value) for name, value in named if name in names and math.isfinite(value)), default=0)

    def _quantile_size(self, x, sensitivity):
        """Return the size of the quantile's terms, or what its conditioning makes of a rounding error."""
        if self.family.name in ("LogNormal", "GeneralizedGamma"):
            return abs(x) * (abs(self.parameters[0]) + abs(math.log(x) - self.parameters[0]))
        if self.family.name == "Uniform":
            return (
                min(abs(end) for end in self.parameters) if self.parameters[0] < 0 < self.parameters[1] else 0
            )
        return max(self._location(), 0 if self.family.name == "Normal" else sensitivity / 100)


@stored
@mp.workdps(laws.DIGITS)
def worst_answer(family, parameters, answers):
    judge = Judge(family, parameters)
    errors = [float(judge.error(*answer)) for answer in answers]
    # This takes a NaN for the greatest.
    return np.max(errors), np.argmax(errors)


def worst_error(family, cases):
    """Return the library's greatest error on one law's cases, and that case with its answer."""
    if not (cases := list(cases)):
        return 0.0, None
    (parameters,) = {tuple(case.parameters) for case in cases}
    law = family(parameters)
    answers = [(case.function, case.argument, case.ask(law)) for case in cases]
    error, place = worst_answer(family, parameters, answers)
    return error, (parameters, *answers[int(place)])


def levels(uniform, count):
    """Return probabilities from the middle, both tails and the far tail."""
    kinds = (
        lambda: uniform(),
        lambda: 10 ** (-16 * uniform()),
        lambda: 10 ** (-300 * uniform()),
        lambda: 1 - 10 ** (-15 * uniform()),
    )
    return [kinds[i % 4]() for i in range(count)]


def cases(family, parameters, uniform, count):
    """Yield questions on every function. The library's quantiles only choose where to ask."""
    judge, law = Judge(family, parameters), family(parameters)
    yield from judge.moment_cases()
    points = set()
    for function in ("ppf", "isf"):
        for q in levels(uniform, count):
            points.add(float(getattr(law, function)(q)))
            yield judge.case(function, q)
    # Beyond every quantile, where only the logarithms are finite.
    middle = float(law.median)
    for end in (min(points), max(points)):
        points |= {middle + (end - middle) * 10 ** (2 * uniform()), end * 10 ** (-20 * uniform())}
    for x in sorted(points):
        x = float(np.floor(x)) if family.is_discrete else x
        inside = judge.exact.lower < x < judge.exact.upper
        if inside or (
            family.is_discrete and math.isfinite(x) and x in (judge.exact.lower, judge.exact.upper)
        ):
            yield from judge.value_cases(x)


def interval_cases(family, parameters, uniform):
    """Yield questions on intervals, from an ulp to many decades wide."""
    judge, law = Judge(family, parameters), family(parameters)
    kinks = [x for x in parameters if judge.exact.lower < x < judge.exact.upper and law.pdf(x) > 0]
    for q in levels(uniform, 3):
        quantile = law.ppf if uniform() < 0.5 else law.isf
        x, near = quantile([q, min(1, q * (1 + 10 ** (1 - 4 * uniform() ** 2)))]).tolist()
        ulps = math.ulp(x) * round(40 ** uniform()) + family.is_discrete * round(300 ** uniform())
        pairs = [
            (x, near),
            (x, x + ulps),
            (x, x + (near - x) * 10 ** (-10 * uniform())),
            (x, x * 10 ** (2 * uniform() ** 3)),
        ]
        if kinks:
            kink, width = kinks[int(uniform() * len(kinks))], abs(near - x) * 10 ** (-8 * uniform())
            pairs.append((kink - width * uniform(), kink + width))
        for ends in pairs:
            if all(math.isfinite(x) and (x == 0 or abs(x) > FLOOR) for x in ends):
                x0, x1 = sorted(map(math.floor, ends) if family.is_discrete else ends)
                if not family.is_discrete or max(-x0, x1) <= 2**53:
                    yield judge.case("probability", (x0, x1))


def survey(family, laws_count, levels_count, seed=0):
    """Yield a list of cases for each of the family's edges, and of this many laws from its whole range."""
    uniform = np.random.default_rng(seed).random
    for parameters in (*family.edges, *(family.pick(Wild(uniform)) for _ in range(laws_count))):
        with mp.workdps(laws.DIGITS):
            asked = list(cases(family, parameters, uniform, levels_count))
        yield asked


@stored
def bin_probabilities(family, parameters, edges, digits):
    """Return the probability up to the first edge, between each two and past the last, to ten digits."""
    with mp.workdps(digits):
        judge = Judge(family, parameters)
        cumulative = [0, *(judge.tails(float(edge))[0] for edge in edges), 1]
        return [float(f"{float(b - a):.10g}") for a, b in itertools.pairwise(cumulative)]
