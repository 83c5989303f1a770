"""What a family tells a fit about itself. The fit is in `distlib.fitting`."""

from __future__ import annotations

from typing import NamedTuple

from distlib.core.arrays import Array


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


class Estimate(NamedTuple):
    """Parameters by name, with the fits along the last axis, and any alternatives along the one before."""

    values: dict[str, Array]
    is_exact: bool = False
    """Whether these are the maximum, if nothing is censored, truncated or fixed but whole numbers."""
    has_many_peaks: Array = False
    """Whether to climb from every alternative, and not only until one has led to a maximum."""
    limits: dict[str, Array] | None = None
    """Points far along a ridge. Where one is above the best maximum, the likelihood has no greatest value."""

    @classmethod
    def exactly(cls, **values: Array) -> Estimate:
        """Return a closed form."""
        return cls(values, is_exact=True)

    @classmethod
    def near(cls, **values: Array) -> Estimate:
        """Return where to start."""
        return cls(values)
