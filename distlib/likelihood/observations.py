"""Checks a caller's data, and turns each observation into an exact value or an interval."""

from __future__ import annotations

import functools
from collections.abc import Callable

import attrs
import numpy as np

from distlib.core.arrays import Array, Shape
from distlib.core.cached import cached
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import NOT_NAN, NOT_NEGATIVE, Domain, require
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import COLUMN, Arguments, Named, refuse_empty
from distlib.likelihood.circular import into_window
from distlib.likelihood.guesses import typical
from distlib.likelihood.models import Model
from distlib.model.points import Points

ZEROS = "share of zeros"
"""What `Observations.points` know the zeros by, where they leave those out."""
_FLAG = Domain("True or False", 0, 1, whole=True)
_DOMAINS = {
    "right_censored": _FLAG,
    "left_censored": _FLAG,
    "truncation[0]": NOT_NAN,
    "truncation[1]": NOT_NAN,
    "exposure": NOT_NEGATIVE,
}


class SupportError(ValueError):
    """Data that no law of the family could have given, though another family's might."""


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

    has_atom: bool = False
    """Whether a continuous law has extra zeros. An exact zero then says nothing of the rest of the law."""

    @property
    def is_complete(self) -> bool:
        """Whether nothing is censored or truncated."""
        return self.upper is None and self.low is None

    @cached
    def points(self) -> Points:
        """One number for each observation: an interval's middle, or its only finite end."""
        if not self.has_atom:
            return self if self.upper is None else self._middles
        points, xp = self._middles, module_of(self.x)
        zeros = xp.asarray(points.mean(lambda x: x == 0)[:, None])
        weights = (points.x != 0) * (1.0 if points.weights is None else points.weights)
        return Points(points.x, weights, points.known | {ZEROS: zeros}, points.run)

    @cached
    def _middles(self) -> Points:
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
    def guesses(self) -> Points:
        """The `points`, but some way into each interval that has no other end."""
        if self.upper is None:
            return self.points

        def moved(point: Array, x: Array, upper: Array, least: Array, greatest: Array, step: Array) -> Array:
            rises, falls = np.minimum(upper, greatest) == np.inf, np.maximum(x, least) == -np.inf
            return point + step * rises - step * falls

        step = self.points.greatest / 2 - self.points.least / 2
        ends = self.x, self.upper, self.least_possible, self.greatest_possible
        return self.points.mapped(moved, *ends, np.ceil(step) if self.is_discrete else step)

    @cached
    def exact_range(self) -> tuple[Array, Array]:
        """The least and the greatest exact value. Without any, infinity and its negative."""
        if self.upper is None:
            return self.points.least, self.points.greatest
        exact = Points(
            self.x, self.kept((self.x == self.upper) & ((self.x != 0) | (not self.has_atom)), False)
        )
        return exact.least, exact.greatest

    @cached
    def widest_window(self) -> tuple[Array, Array]:
        """The least `low` and the greatest `high`."""
        xp = module_of(self.x)
        low, high = (Points(xp.broadcast_to(x, self.x.shape), self.weights) for x in (self.low, self.high))
        return low.least, high.greatest


def observed(given: Arguments, model: Model, device: str, origin: Shape = ()) -> Observations:
    """Check the arrays on a device, and keep their shapes. `origin` shifts the indices in errors."""
    original, given = given, given.unmasked(device, origin)
    arrays, xp = given.arrays, module_of(*given.everything)
    weights, data = arrays.get("weights"), arrays["data"]
    is_dropped = False if weights is None else weights == 0

    def check(holds: Array, requirement: str, /, **values: Array) -> None:
        require(holds if weights is None else holds | is_dropped, requirement, origin, **values)

    def check_support(holds: Array, requirement: str) -> None:
        try:
            check(holds, requirement, data=data)
        except ValueError as error:
            only_zeros = bool((holds | is_dropped | (data == 0)).all())
            raise SupportError(f"{error}{advice_on_zeros(model, arrays) if only_zeros else ''}") from None

    refuse_empty(weights, given.shape)
    bounded = [(name, x, _DOMAINS[name]) for name, x in arrays.items() if name in _DOMAINS]
    for name, x, domain in bounded + [(name, x, model.domains[name]) for name, x in given.fixed.items()]:
        wide = x.astype(np.float64) if x.dtype.kind == "f" else x
        holds = (wide >= domain.low) & (wide <= domain.high) & (_is_whole(x) if domain.whole else True)
        check(holds, f"{name} must be {domain.description}", **{name: x})
    known = given.known
    for name, x in known.items():
        if name.startswith(COLUMN) and not (is_finite := np.isfinite(x)).all():
            check(is_finite, f"{name} must be finite, unless its row has a weight of 0 or is masked", x=x)
            known[name] = xp.where(is_finite, x, 0.0)
    least, greatest = (_like(end, data) for end in model.support(known))
    if known and (np.isnan(least) & ~xp.asarray(is_dropped)).any():
        model.law({name: typical(domain) for name, domain in model.domains.items()} | known)

    ends = map(str, model.search.support or ())
    for side, name in (*enumerate(("truncation[0]", "truncation[1]")), *enumerate(ends)):
        if (bound := (arrays | given.fixed).get(name)) is not None:
            both = original.arrays["data"].dtype, (original.arrays | original.fixed)[name].dtype
            arrays = _up_to(arrays, bound, side, both)
    x, upper = _intervals(arrays, check)
    is_exact = xp.asarray(True) if upper is None else x == upper
    possible = f"data must be within the support of {model.name}"
    if not (is_inside := bool(((x > least) & (x < greatest)).all())):
        check_support(~is_exact | (np.isfinite(x) & (x >= least) & (x <= greatest)), possible)
    if model.is_discrete:
        check_support(~is_exact | _is_whole(x), f"data must be whole numbers for {model.name}")
    elif not is_inside and model.search.support is None:
        values = {name: typical(domain) for name, domain in model.domains.items()} | known
        if (is_end := is_exact & ((x == least) | (x == greatest))).any():
            has_density = model.logs(values, x) > -np.inf
            check_support(~is_end | has_density, f"{possible}, where its density is above 0")

    low: Array = None
    high: Array = None
    if "truncation[0]" in arrays:
        x, upper, low, high = _windowed(x, upper, arrays, model, check)
    if upper is not None:
        if model.is_discrete:
            x, upper = np.floor(x), np.floor(upper)
        allows = "censored data must allow a value that is within"
        check(is_exact | (x < upper), f"{allows} any truncation", data=data)
        has_mass = (x < greatest) & (upper >= least if model.is_discrete else upper > least)
        has_mass = has_mass | ((x < 0) & (upper >= 0) & _has_atom(model))
        check_support(is_exact | has_mass, f"{allows} the support of {model.name}")
        if model.is_discrete:
            x = xp.where(upper - x == 1, upper, x)
    x = x if x.shape == given.shape else xp.broadcast_to(x, given.shape)
    below, above = ("upper" in arrays or f"{side}_censored" in arrays for side in ("left", "right"))
    return Observations(
        x,
        weights,
        known,
        map,
        upper,
        low,
        high,
        least,
        greatest,
        model.is_discrete,
        (below, above),
        _has_atom(model),
    )


def _is_inflated(model: Model) -> bool:
    return not model.domains.keys().isdisjoint(("zero_probability", "zero_probability.intercept"))


def _has_atom(model: Model) -> bool:
    return _is_inflated(model) and not model.is_discrete


def advice_on_zeros(model: Model, arrays: Named) -> str:
    """Return a sentence to add to a failure, if the data are amounts of which some are exactly zero."""
    if model.is_discrete or model.period or _has_atom(model):
        return ""
    data, is_kept = arrays["data"], arrays.get("weights", 1) != 0
    has_below, has_zeros, has_above = (bool((is_kept & x).any()) for x in (data < 0, data == 0, data > 0))
    if has_below or not (has_zeros and has_above):
        return ""
    return ". These data have exact zeros: pass zero_inflated=True to give them a probability of their own"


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


def _windowed(
    x: Array, upper: Array, arrays: Named, model: Model, check: Callable[..., None]
) -> tuple[Array, ...]:
    """Return the observations cut to their windows, and those, which are open below."""
    xp, data = module_of(x), arrays["data"]
    low, high = (arrays[f"truncation[{side}]"].astype(np.float64) for side in (0, 1))
    window = {"low": low, "high": high}
    check(low <= high if model.is_discrete else low < high, "truncation must have mass in it", **window)
    if _is_inflated(model) and not ((low <= 0) & (high >= 0)).any():
        raise ValueError(
            "zero_inflated needs a truncation that allows 0, since any other hides the extra zeros"
        )
    is_exact = xp.asarray(True) if upper is None else x == upper
    is_uncut = is_exact
    if model.period:
        x, upper = into_window(
            x, upper, low, high, model.period, functools.partial(check, data=data, **window)
        )
        if upper is not None:
            is_uncut = is_exact | ((high - low >= model.period) & np.isfinite(high - low + upper - x))
    check(~is_exact | ((x >= low) & (x <= high)), "data must be within the truncation", data=data, **window)
    low, high = (np.ceil(low) - 1, np.floor(high)) if model.is_discrete else (low, high)
    # A window holds its lower end, and so an atom there.
    low = xp.where(low == 0, -5e-324, low) if _has_atom(model) else low
    if upper is not None:
        x, upper = (
            xp.where(is_uncut, x, np.maximum(x, low)),
            xp.where(is_uncut, upper, np.minimum(upper, high)),
        )
    return x, upper, low, high


def _up_to(arrays: Named, bound: Array, side: int, dtypes: tuple[Array, Array]) -> Named:
    """Put data back on a lower (0) or upper (1) bound that only the rounding of either has taken it past."""
    reals = [dtype for dtype in dtypes if dtype.kind == "f" and dtype.itemsize < 8]
    if not reals:
        return arrays
    narrow, xp, moved = min(reals, key=lambda dtype: dtype.itemsize), module_of(bound), {}
    for name in arrays.keys() & {"data", "upper"}:
        x, wide = arrays[name], bound.astype(np.float64)
        is_rounded = (x > wide if side else x < wide) & (x.astype(narrow) == bound.astype(narrow))
        moved[name] = xp.where(is_rounded & np.isfinite(x.astype(narrow)), wide, x) if is_rounded.any() else x
    return arrays | moved


def _is_whole(x: Array) -> Array:
    return np.floor(x) == x if x.dtype.kind == "f" else x == x


def _like(end: Array, data: Array) -> Array:
    end = module_of(data).asarray(end)
    return end[(None,) * (data.ndim - end.ndim) + (...,)]
