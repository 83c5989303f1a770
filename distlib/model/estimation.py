"""What a family tells a fit about itself. The fit is in `distlib.fitting`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from distlib.core.arrays import Array

if TYPE_CHECKING:
    from distlib.model.points import Points

FAR = 1e17
"""A law that differs from its limit by the inverse of a parameter this large is that limit, to rounding."""


class Limit(NamedTuple):
    """Laws that a family approaches but does not hold. A member far along the way stands in for one."""

    tends: dict[str, float]
    """Where parameters go, but for their sign. The first is held far out while the others are fitted."""
    start: Callable[[Points], dict[str, Array]]
    """Gives such a member as `Estimate.values` would. For a rival, alternatives follow that are less far."""
    is_rival: bool = False
    """Whether it may be above an ordinary maximum. If not, it is tried only where none is found."""
    support: tuple[float | str, float | str] | None = None
    """Its ends, if its density jumps at one that is a parameter."""
    needs_truncation: bool = False
    """Whether it is only the limit of a tail, whose own probability vanishes."""
    is_logarithmic: bool = False
    """Whether the parameter in `support` is the logarithm of that end."""
    is_exact: bool = False
    """Whether `start` is the limit's maximum, or NaN if it has none, when nothing is censored or fixed."""

    @property
    def held(self) -> str:
        """The parameter that is held."""
        return next(iter(self.tends))


class Search(NamedTuple):
    """How a family's parameters shape its likelihood. A fit takes the first two from its class."""

    locations: tuple[str, ...] = ()
    """Those that shift with the data."""
    support: tuple[float | str, float | str] | None = None
    """If the support moves, its widest ends: numbers, or the parameters that are those ends."""
    jumps: bool = False
    """Whether the density jumps at those ends."""
    kinks: tuple[str, ...] = ()
    """Those at which the density has a corner."""
    squared: tuple[str, ...] = ()
    """Those that enter only by their square, so that their score at zero says nothing."""
    exposed: str | None = None
    """The one that an exposure multiplies."""
    limits: tuple[Limit, ...] = ()
    is_logarithmic: bool = False
    """Whether a parameter in `support` is the logarithm of that end."""
    poles_below: tuple[tuple[str, float], ...] = ()
    """Parameters, each with a value below which the likelihood of any data has no bound."""


class Estimate(NamedTuple):
    """Parameters by name, with the fits along the last axis, and any alternatives along the one before."""

    values: dict[str, Array]
    is_exact: bool = False
    """Whether these are the maximum, if nothing is censored, truncated or fixed but whole numbers."""
    has_many_peaks: Array = False
    """Whether to climb from every alternative, and not only until one has led to a maximum."""

    @classmethod
    def exactly(cls, **values: Array) -> Estimate:
        """Return a closed form."""
        return cls(values, is_exact=True)

    @classmethod
    def near(cls, **values: Array) -> Estimate:
        """Return where to start."""
        return cls(values)
