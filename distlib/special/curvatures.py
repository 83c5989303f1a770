"""What the families' second derivatives share. Each is keyed by two places, of which the point's is 0."""

from typing import Any

from distlib.core.arrays import Array

Curvature = dict[tuple[int, int], Array]


def located(member: str, z: Array, first: Array, second: Array, scale: Array, place: int = 1) -> Curvature:
    """Return those of ``location + scale * Z``, from two derivatives of the standard law's member at z.

    The location has this place, and the scale the next.
    """
    across = z * second + first
    in_scale = z * (across + first) + float(member == "log_prob")
    second, across, in_scale = (x / scale / scale for x in (second, across, in_scale))
    of_point = {(0, 0): second, (0, place): -second, (0, place + 1): -across}
    return of_point | {(place, place): second, (place, place + 1): across, (place + 1, place + 1): in_scale}


def in_log_hazard(xp: Any, member: str, hazard: Array) -> tuple[Array, Array]:
    """Return two derivatives of a member of the law of log E, for a standard exponential E at `hazard`."""
    if member != "log_cdf":
        return float(member == "log_prob") - hazard, -hazard
    first = xp.where(hazard > 1000, 0.0, xp.where(hazard > 0, hazard / xp.expm1(hazard), 1.0))
    series = hazard * (hazard / 6 - 0.5)
    return first, xp.where(hazard < 1e-4, series, first * (1 - xp.minimum(hazard, 1000) - first))


def of_power(xp: Any, exponent: Array, base: Array) -> Array:
    """Return that of ``exponent * log(base)`` in the base. The power 0 has none, even of zero."""
    return xp.where(exponent == 0, 0.0, -exponent / base / base)
