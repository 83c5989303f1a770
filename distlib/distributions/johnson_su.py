"""Johnson's unbounded distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE, Domain
from distlib.dispatch.formulas import call_in, with_slopes
from distlib.dispatch.kernels import call
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import REAL_LINE
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import NORMAL_ENTROPY


def _times_exp(xp: Any, factor: Array, power: Array) -> Array:
    """Return ``factor * exp(power)``, which overflows no sooner than it must."""
    third = xp.exp(xp.minimum(power / 3, 700.0))
    return factor * third * third * third


def _placed_sinh(xp: Any, location: Array, scale: Array, angle: Array, power: Array = 0.0) -> Array:
    """Return ``location + scale * sinh(angle) * exp(power)``."""
    sign = xp.where(angle < 0, -1.0, 1.0)
    half = _times_exp(xp, scale * (sign * xp.expm1(-2 * sign * angle) / -4), sign * angle + power)
    return xp.where(abs(half) < 1e307, location + 2 * half, 2 * (location / 2 + half))


def _ratios(xp: Any, gamma: Array, delta: Array) -> tuple[Array, ...]:
    """Return ``w - 1`` for ``w = exp(1 / delta**2)``, ``1 / cosh(2 gamma / delta)``, and that over w."""
    decay, power = xp.exp(-2 * abs(gamma / delta)), 1 / (delta * delta)
    sech = 2 * decay / (1 + decay * decay)
    return xp.expm1(power), sech, sech * xp.exp(-power)


def _slopes_of_angle(xp: Any, angle: Array, gamma: Array, delta: Array) -> tuple[Array, Array]:
    steepness = delta * delta + 1 / xp.cosh(angle) ** 2
    return -delta / steepness, -(gamma + 2 * delta * angle) / steepness


@with_slopes(_slopes_of_angle)
def _mode_angle(xp: Any, gamma: Array, delta: Array) -> Array:
    return call("johnson_su_mode_angle", gamma=gamma, delta=delta)


def _matching_angles(data: Points, location: Array, scale: Array) -> dict[str, Array]:
    """Return the most likely law with this location and scale."""
    location, scale = np.broadcast_arrays(data.given("location", location), data.given("scale", scale))
    gamma, delta = np.empty((2, *np.atleast_2d(location).shape))
    for i, (at, unit) in enumerate(zip(np.atleast_2d(location), np.atleast_2d(scale), strict=True)):
        angles = data.mapped(lambda x, at, unit: np.arcsinh((x - at) / unit), at, unit)
        delta[i] = data.given("delta", 1 / angles.deviation)
        gamma[i] = -angles.centre * delta[i]
    return {"location": location, "scale": scale, "gamma": gamma, "delta": delta}


def _slope_in_bend(data: Points, bend: Array) -> Array:
    """Return the slope, in the bend, of a shifted log-normal's profile likelihood.

    With ``u = (x - mean) / deviation``, its normal variable is ``log1p(bend * u) / bend``. That is smooth
    through the normal law, where the threshold passes from one infinity to the other.
    """

    def terms(x: Array, centre: Array, deviation: Array, bend: Array) -> tuple[Array, ...]:
        u = (x - centre) / deviation
        y, ratio = np.log1p(bend * u) / bend, u / (1 + bend * u)
        slope = (ratio - y) / bend
        return y, y * y, slope, y * slope, ratio

    y, square, slope, product, ratio = data.means(terms, data.centre, data.deviation, bend)
    return (y * slope - product) / (square - y * y) - ratio


def _lean(data: Points) -> tuple[Array, Array]:
    """Return the sign of the skewness, and the bends that put the threshold on the outermost points."""
    sign = np.where(_slope_in_bend(data, 1e-7 + 0 * data.centre) < 0, -1.0, 1.0)
    return sign, data.deviation / (data.centre - np.array([data.least, data.greatest]))


def _log_normal(data: Points, bend: Array) -> dict[str, Array]:
    distance = data.deviation / bend
    return _matching_angles(data, data.centre - distance, abs(distance) * FAR**-0.5)


def _toward_log_normal(data: Points) -> dict[str, Array]:
    # The ridge is too curved for Newton's method. The likelihood has a pole at each end of the bend's range,
    # so this finds the first peak out from zero, in the log odds of the bend's share of that range.
    sign, ends = _lean(data)
    reach, low, high = (
        np.where(sign > 0, ends[0], ends[1]),
        np.full(sign.shape, -14.0),
        np.full(sign.shape, np.inf),
    )
    for _ in range(48):
        odds = np.where(high < np.inf, (low + high) / 2, (low + 1).clip(-5, 20))
        rises = sign * _slope_in_bend(data, bend := reach / (1 + np.exp(-odds))) > 0
        low, high = np.where(rises, odds, low), np.where(rises, high, odds)
    return _log_normal(data, np.where(high < np.inf, bend, np.nan))


def _toward_mirrored_log_normal(data: Points) -> dict[str, Array]:
    # Censoring or truncation may have turned the skewness of what is seen.
    sign, ends = _lean(data)
    return _log_normal(data, np.where(sign < 0, ends[0], ends[1]) / 2)


def _toward_normal(data: Points) -> dict[str, Array]:
    delta = FAR**0.5
    return {"location": data.centre, "scale": data.deviation * delta, "gamma": 0.0, "delta": delta}


@family
class JohnsonSUDistribution(ContinuousFamily, law="JohnsonSU"):
    """Johnson's SU distribution, on the whole line with any skewness and heavier tails than the normal.

    ``z = gamma + delta * arcsinh((x - location) / scale)`` is standard normal, so the density is
    ``delta * phi(z) / hypot(x - location, scale)``. It is SciPy's
    ``johnsonsu(gamma, delta, location, scale)``.

    Parameters
    ----------
    location : array_like, default 0
        The median, if `gamma` is 0.
    scale : array_like, default 1
        Above 0.
    gamma : array_like, default 0
        From -1e100 to 1e100. A negative one makes the right tail the longer.
    delta : array_like, default 1
        From 1e-100 to 1e100. The less it is, the heavier are the tails.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)
    gamma: Parameter = parameter(Domain("from -1e100 to 1e100", -1e100, 1e100), 0)
    delta: Parameter = parameter(Domain("from 1e-100 to 1e100", 1e-100, 1e100), 1)

    _family_support = REAL_LINE
    _locations = ("location",)
    _dtypes = FloatRule(scales=("scale",))
    _search = Search(
        limits=(
            Limit({"scale": 0, "gamma": np.inf}, _toward_log_normal, is_exact=True),
            Limit({"scale": 0, "gamma": np.inf}, _toward_mirrored_log_normal),
            Limit({"delta": np.inf, "scale": np.inf}, _toward_normal),
        )
    )

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array, gamma: Array, delta: Array) -> Array:
        return _placed_sinh(xp, location, scale, -gamma / delta, 0.5 / (delta * delta))

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array, gamma: Array, delta: Array) -> Array:
        # The variance is scale**2 (w - 1) (w cosh(2 gamma / delta) + 1) / 2.
        power, size = 1 / (delta * delta), abs(gamma / delta)
        rest = -xp.expm1(-power) * (1 + xp.exp(-4 * size) + 2 * xp.exp(-power - 2 * size))
        return _times_exp(xp, scale * (xp.sqrt(rest) / 2), power + size)

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array, gamma: Array, delta: Array) -> Array:
        rise, sech, share = _ratios(xp, gamma, delta)
        sign = xp.where(gamma < 0, -1.0, 1.0)
        fall = xp.expm1(-2 * sign * gamma / delta)
        lean = sign * fall / xp.sqrt(4 + 4 * (1 + fall) ** 2)
        skewness = lean * xp.sqrt(rise) * ((rise + 3) * (2 + sech) + 3 * share) / (1 + share) ** 1.5
        return xp.where((gamma == 0) & (rise > 1e200), 0.0, skewness)

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array, gamma: Array, delta: Array) -> Array:
        rise, sech, share = _ratios(xp, gamma, delta)
        w = xp.minimum(rise, 1e100) + 1
        terms = (6 + w * (6 + w * (3 + w))) * (2 - sech * sech) + share * (4 * (w + 3) - 3 * (w - 1) * share)
        return rise / 2 * terms / (1 + share) ** 2

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array, gamma: Array, delta: Array) -> Array:
        stretch = call_in(xp, "johnson_su_mean_log_cosh", gamma=gamma, delta=delta)
        return NORMAL_ENTROPY + (xp.log(scale) - xp.log(delta)) + stretch

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array, gamma: Array, delta: Array) -> Array:
        return _placed_sinh(xp, location, scale, _mode_angle(xp, gamma, delta))

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        # The location lies to the short side of the median.
        lean = (data.quantile(0.9) + data.quantile(0.1)) / 2 - data.median
        location = data.median - lean.clip(-data.spread, data.spread) / 2
        return Estimate(_matching_angles(data, location, 1.5 * data.spread))
