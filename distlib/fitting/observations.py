"""Checks a caller's data, and turns each observation into an exact value or an interval."""

from __future__ import annotations

from collections.abc import Callable

import attrs
import numpy as np

from distlib.core.arrays import Array, Shape
from distlib.core.cached import cached
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import NOT_NAN, NOT_NEGATIVE, Domain, require
from distlib.fitting.arguments import Arguments, Named, refuse_empty
from distlib.fitting.models import Model, typical
from distlib.flat.arrays import module_of
from distlib.model.points import Points

_FLAG = Domain("True or False", 0, 1, whole=True)
_DOMAINS = {
    "right_censored": _FLAG,
    "left_censored": _FLAG,
    "truncation[0]": NOT_NAN,
    "truncation[1]": NOT_NAN,
    "exposure": NOT_NEGATIVE,
}


@attrs.frozen(slots=False, eq=False)
class Observations(Points):
    """``x < X <= upper``, or X = x where they are equal, given that ``low < X <= high``."""

    upper: Array = None
    low: Array = None
    high: Array = None
    least_possible: Array = None
    greatest_possible: Array = None
    is_discrete: bool = False
    is_censored: tuple[bool, bool] = (False, False)
    """Whether the caller's options allow intervals that reach down to the support's end, and up to it."""

    @property
    def is_complete(self) -> bool:
        """Whether nothing is censored or truncated."""
        return self.upper is None and self.low is None

    @cached
    def points(self) -> Points:
        """One number for each observation: an interval's middle, or its only finite end."""
        if self.upper is None:
            return self

        def middle(x: Array, upper: Array, least: Array, greatest: Array) -> Array:
            xp, high = module_of(x), np.minimum(upper, greatest)
            low = np.minimum(np.maximum(x + self.is_discrete, least), high)
            has_low, has_high = abs(low) < 1e308, abs(high) < 1e308
            return xp.where(has_low & has_high, low / 2 + high / 2, xp.where(has_low, low, high))

        points = self.mapped(middle, self.upper, self.least_possible, self.greatest_possible)
        says_something = (self.x + self.is_discrete > self.least_possible) | (self.upper < np.inf)
        weights = says_something if self.weights is None else says_something * self.weights
        return points if says_something.all() else attrs.evolve(points, weights=weights * 1.0)

    @cached
    def exact_range(self) -> tuple[Array, Array]:
        """The least and the greatest exact value. Without any, infinity and its negative."""
        if self.upper is None:
            return self.least, self.greatest
        exact = Points(self.x, self.kept(self.x == self.upper, False))
        return exact.least, exact.greatest


def observed(given: Arguments, model: Model, origin: Shape = ()) -> Observations:
    """Check what `unmasked` gave, and keep its shapes. `origin` shifts the indices in errors."""
    arrays, xp = given.arrays, module_of(*given.everything)
    weights, data = arrays.get("weights"), arrays["data"]
    is_dropped = False if weights is None else weights == 0

    def check(holds: Array, requirement: str, /, **values: Array) -> None:
        require(holds | is_dropped, requirement, origin, **values)

    refuse_empty(weights, given.shape, given.axis, origin)
    bounded = [(name, x, _DOMAINS[name]) for name, x in arrays.items() if name in _DOMAINS]
    for name, x, domain in bounded + [(name, x, model.domains[name]) for name, x in given.fixed.items()]:
        wide = x.astype(np.float64) if x.dtype.kind == "f" else x
        holds = (wide >= domain.low) & (wide <= domain.high) & (_is_whole(x) if domain.whole else True)
        check(holds, f"{name} must be {domain.description}", **{name: x})
    known = given.fixed | {name: x for name, x in arrays.items() if name == "exposure"}
    least, greatest = (_like(end, data) for end in model.support(known))
    if (np.isnan(least) & ~xp.asarray(is_dropped)).any():
        model.law({name: typical(domain) for name, domain in model.domains.items()} | given.fixed)

    x, upper = _intervals(arrays, check)
    is_exact = xp.asarray(True) if upper is None else x == upper
    possible = f"data must be within the support of {model.name}"
    check(~is_exact | (np.isfinite(x) & (x >= least) & (x <= greatest)), possible, data=data)
    if model.is_discrete:
        check(~is_exact | _is_whole(x), f"data must be whole numbers for {model.name}", data=data)
    elif model.search.support is None and (is_end := is_exact & ((x == least) | (x == greatest))).any():
        values = {name: typical(domain) for name, domain in model.domains.items()} | known
        check(
            ~is_end | (model.logs(values, x) > -np.inf),
            f"{possible}, where its density is above 0",
            data=data,
        )

    low: Array = None
    high: Array = None
    if "truncation[0]" in arrays:
        low, high = (arrays[f"truncation[{side}]"].astype(np.float64) for side in (0, 1))
        window = {"low": low, "high": high}
        check(low <= high if model.is_discrete else low < high, "truncation must have mass in it", **window)
        check(
            ~is_exact | ((x >= low) & (x <= high)), "data must be within the truncation", data=data, **window
        )
        low, high = (np.ceil(low) - 1, np.floor(high)) if model.is_discrete else (low, high)
    if upper is not None:
        if low is not None:
            x, upper = xp.where(is_exact, x, np.maximum(x, low)), np.minimum(upper, high)
        if model.is_discrete:
            x, upper = np.floor(x), np.floor(upper)
        has_mass = (x < upper) & (x < greatest) & (upper >= least if model.is_discrete else upper > least)
        requirement = (
            f"censored data must allow a value that is within any truncation, and the support of {model.name}"
        )
        check(is_exact | has_mass, requirement, data=data)
        if model.is_discrete:
            x = xp.where(upper - x == 1, upper, x)
    x = xp.broadcast_to(x, given.shape)
    below, above = ("upper" in arrays or f"{side}_censored" in arrays for side in ("left", "right"))
    return Observations(
        x, weights, known, map, upper, low, high, least, greatest, model.is_discrete, (below, above)
    )


def device_for(given: Arguments, model: Model) -> str:
    """Return where the work runs: where the data are, unless the law is a user's own."""
    return (model.has_scores and device_of(given.everything)) or "cpu"


def _intervals(arrays: Named, check: Callable[..., None]) -> tuple[Array, Array]:
    data, xp = arrays["data"], module_of(arrays["data"])
    check(data == data, "data must not be NaN, unless its weight is 0 or it is masked", data=data)
    if arrays.keys().isdisjoint(("right_censored", "left_censored", "upper")):
        return data, None
    right, left = (arrays.get(f"{side}_censored", xp.asarray(0.0)) != 0 for side in ("right", "left"))
    check(~(right & left), "data must not be both right_censored and left_censored", data=data)
    upper: Array = arrays.get("upper", data)
    data, upper = (x if x.dtype == np.float64 else x.astype(np.float64) for x in (data, upper))
    check(right | left | (data <= upper), "upper must be at least data", data=data, upper=upper)
    return xp.where(left, -np.inf, data), xp.where(right, np.inf, xp.where(left, data, upper))


def _is_whole(x: Array) -> Array:
    return np.floor(x) == x if x.dtype.kind == "f" else x == x


def _like(end: Array, data: Array) -> Array:
    end = module_of(data).asarray(end)
    return end[(None,) * (data.ndim - end.ndim) + (...,)]
