"""A family's members as functions of its parameters, with their slopes."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import UPPER
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import where
from distlib.gradients.summaries import summary_slopes
from distlib.parameters.declaration import REQUIRED

FUNCTIONS = {"log_prob": "logpdf", "cdf": "cdf", "sf": "sf", "log_cdf": "logcdf", "log_sf": "logsf"}
"""The frameworks' name for each function of a point, and distlib's."""
QUANTILES = ("icdf", "isf")
# A quantile is coarse if its next double would move its tail by more than this share.
_COARSE = 1e-11


class Family:
    """A class of laws, as the frameworks see it.

    Each ``slopes`` method gives an array for the argument, if there is one, and then for each parameter.

    Attributes
    ----------
    names
        The parameters.
    defaults, positional
        The values of those that have one, and those that can be given without a keyword.
    location
        The one that only shifts the law, or None.
    """

    event_rank = 0

    def __init__(self, cls: Any) -> None:
        self.cls, self.names, self.ranks = cls, cls._names, cls._event_ranks
        fields = [field for field in attrs.fields(cls) if field.name in self.names]
        self.defaults = {field.name: field.default for field in fields if field.default is not REQUIRED}
        self.positional = tuple(field.name for field in fields if not field.kw_only)
        self.is_discrete: bool = getattr(cls, "_is_discrete", False)
        self.location = cls._locations[0] if len(cls._locations) == 1 else None
        self.has_divergence = hasattr(cls, "_divergence")

    def law(self, rng: Any, parameters: Sequence[Array], validate: bool) -> Any:
        """Return the law of these parameters."""
        return self.cls(rng, **dict(zip(self.names, parameters, strict=True)), validate=validate)

    def value(self, member: str, law: Any, x: Array) -> Array:
        """Return a member, whose argument is a point, a level, another law or None."""
        if member in QUANTILES:
            with in_doubles(x) as (_, (q,)):
                level = where((q >= 0) & (q <= 1), q, np.nan)
                return law._evaluate("Quantile", UPPER if member == "isf" else 0, (level,), ("q",))
        found = getattr(law, FUNCTIONS.get(member, member))
        return found if x is None else found(x)

    def slopes_at_point(self, member: str, law: Any, x: Array) -> Sequence[Array]:
        """Differentiate one of `FUNCTIONS`."""
        slopes = law._derivatives({"log_prob": "log_density", "sf": "cdf"}.get(member, member), x)
        if member != "sf":
            return tuple(slopes)
        with in_doubles(*slopes) as (_, below):
            return [-slope for slope in below]

    def slopes_of_summary(self, member: str, laws: Sequence[Any], wanted: Sequence[int]) -> dict[int, Array]:
        """Differentiate a property or the divergence, in these of the laws' parameters."""
        value = self.value(member, laws[0], laws[1] if laws[1:] else None)
        is_whole = [domain.whole for law in laws for domain in law._domains.values()]
        real = [i for i in wanted if not is_whole[i]]
        slopes = summary_slopes(member.removeprefix("kl_"), laws, value, real)
        return dict.fromkeys(wanted, 0.0) | dict(zip(real, slopes, strict=True))

    def slopes_of_quantile(self, law: Any, q: Array, upper: bool) -> Sequence[Array]:
        """Differentiate the point whose lower or upper tail is q."""
        if self.is_discrete:
            return [0.0] * (1 + len(self.names))
        slopes = self._slopes_between_doubles(law, q, upper)
        if not law._mirror:
            return slopes
        # What lies near one is measured from there, in the mirrored law.
        with in_doubles(q, (law.sf if upper else law.cdf)(0.999)) as (_, (q, bound)):
            is_near_one = (q < bound) == upper
            if not is_near_one.any():
                return slopes
            mirrored = self.law(law.rng, [getattr(law, name) for name in law._mirror], False)
            in_q, *in_mirror = self._slopes_between_doubles(mirrored, q, not upper)
            better = in_q, *(in_mirror[law._mirror.index(name)] for name in self.names)
            return [where(is_near_one, -a, b) for a, b in zip(better, slopes, strict=True)]

    def _slopes_between_doubles(self, law: Any, q: Array, upper: bool) -> Sequence[Array]:
        with in_doubles(q, self.value(QUANTILES[upper], law, q)) as (_, (q, x)):
            slopes = law._derivatives("draw", x)
            tail, is_upper = np.minimum(q, 1 - q), (q > 0.5) != upper
            is_coarse = abs(x) * 2.0**-52 > _COARSE * tail * slopes[0]
            if is_coarse.any():
                # Beside an end, or far from zero, the true quantile lies between two doubles. The slopes are
                # taken to be linear in the tail from one to the other.
                found = where(is_upper, law.sf(x), law.cdf(x))
                next_x = np.nextafter(x, where((found < tail) == is_upper, -np.inf, np.inf))
                share = (tail - found) / (where(is_upper, law.sf(next_x), law.cdf(next_x)) - found)
                pairs = zip(slopes, law._derivatives("draw", next_x), strict=True)
                between = [(a, a + share * (b - a)) for a, b in pairs]
                slopes = [where(is_coarse & np.isfinite(better), better, a) for a, better in between]
            return [-slopes[0] if upper else slopes[0], *slopes[1:]]

    def centred(self, law: Any) -> Any:
        """Return the law moved to zero, where its draws keep all their digits and have the same slopes."""
        if not self.location:
            return law
        with in_doubles(getattr(law, self.location)) as (_, (location,)):
            # An invalid one stays so.
            return law._with_parameters({self.location: location * 0})
