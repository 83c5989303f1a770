"""The slopes of the families whose functions are kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import LOG, UPPER
from distlib.core.storage import Storage
from distlib.core.symbols import Symbol, UntraceableError, seldom_any, trace_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import elementwise
from distlib.gradients.family import QUANTILES, Family, where_possible
from distlib.gradients.summaries import summary_slopes
from distlib.model.kernel_family import KernelFamily
from distlib.model.slopes import log_tail, of_draw, of_tail
from distlib.model.support import Computed

# A quantile is coarse if its next double would move its tail by more than this share.
_COARSE = 1e-11
_KERNELS = {
    "log_prob": ("Density", LOG),
    "cdf": ("Tail", 0),
    "sf": ("Tail", UPPER),
    "log_cdf": ("Tail", LOG),
    "log_sf": ("Tail", LOG | UPPER),
}


class UnivariateFamily(Family[KernelFamily]):
    """A family of one number. All that sets it apart is declared by its class."""

    def __init__(self, cls: type[KernelFamily]) -> None:
        super().__init__(cls)
        self.location = cls._locations[0] if len(cls._locations) == 1 else None
        if not self.is_discrete:
            self.named_ends = tuple(
                (side, x) for side, x in enumerate(cls._family_support) if isinstance(x, str)
            )

    def value(self, member: str, law: KernelFamily, x: Array) -> Array:
        """Return a member, whose argument is a point, a level, another law or None."""
        if member in _KERNELS:
            return law._evaluate(*_KERNELS[member], (x,), ("x",))
        if member in QUANTILES or not trace_of(*law._operands):
            return super().value(member, law, x)
        if not (formula := self.cls._formula_of(member.removeprefix("kl_"))):
            raise UntraceableError(f"the {member} is an integral")
        laws = [law] if x is None else [law, x]
        value = formula(np, *(operand for each in laws for operand in each._operands))
        # The law itself deals with these.
        for condition in np.isnan(value), *(~self.is_valid(each) for each in laws):
            seldom_any(condition)
        return value

    def value_beside_slopes(self, member: str, law: KernelFamily, x: Array) -> Array:
        """Return a tail's logarithm from the tail that its slopes are divided by."""
        if member in ("log_cdf", "log_sf") and trace_of(x) and not self._is_by_hazard(member):
            return log_tail(law, x, member == "log_sf")
        return self.value(member, law, x)

    def traced_draws(self, law: KernelFamily, placement: Sequence[Symbol], storage: Storage) -> Symbol:
        """Return the symbol of the sampler's draws."""
        return placement[0].trace.step(law._sampler.name, *law._operands, *placement, variant=storage.code)

    def slopes_of_draws(self, law: KernelFamily, x: Array) -> Sequence[Array]:
        """Differentiate draws in the parameters."""
        return of_draw(law, x, in_level=False)

    def slopes_at_point(self, member: str, law: KernelFamily, x: Array) -> Sequence[Array]:
        """Differentiate one of `FUNCTIONS`."""
        if self._is_by_hazard(member):
            return tuple(elementwise(_by_hazard, law, planes=1 + len(self.names), x=as_operand(x, "x")))
        slopes = law._derivatives({"log_prob": "log_density", "sf": "cdf"}.get(member, member), x)
        if member != "sf":
            return tuple(slopes)
        with in_doubles(*slopes) as (_, below):
            return [-slope for slope in below]

    def second_slopes(self, member: str, law: KernelFamily, x: Array) -> dict[tuple[int, int], Any]:
        """Return those that the family states."""
        if not member.startswith("log_"):
            return {}
        with in_doubles(x, *law._operands) as (xp, given):
            known = self.cls._curvature(xp, member, *given)
        with in_doubles(self.value(member, law, x) if known else 0.0) as (_, (value,)):
            # A tail of one is level, as it is outside the support, where the family's formula need not hold.
            value = value if member == "log_prob" else where(value == 0, -np.inf, value)
            return dict(zip(known, where_possible(value, *known.values()), strict=True))

    def slopes_of_summary(
        self, member: str, laws: Sequence[KernelFamily], wanted: Sequence[int]
    ) -> dict[int, Array]:
        """Differentiate a property or the divergence, in these of the laws' parameters."""
        value = self.value(member, laws[0], laws[1] if laws[1:] else None)
        is_whole = [domain.whole for law in laws for domain in law._domains.values()]
        real = [i for i in wanted if not is_whole[i]]
        slopes = summary_slopes(member.removeprefix("kl_"), laws, value, real)
        return dict.fromkeys(wanted, 0.0) | dict(zip(real, slopes, strict=True))

    def slopes_of_quantile(self, law: KernelFamily, q: Array, upper: bool) -> Sequence[Array]:
        """Differentiate the point whose lower or upper tail is q."""
        if self.is_discrete:
            return super().slopes_of_quantile(law, q, upper)
        slopes = self._slopes_at_level(law, q, upper)
        if not law._mirror:
            return slopes
        # What lies near one is measured from there, in the mirrored law.
        with in_doubles(q, self.value("sf" if upper else "cdf", law, 0.999)) as (_, (q, bound)):
            is_near_one = (q < bound) == upper
            if not is_near_one.any():
                return slopes
            mirrored = self.law(law.rng, [law._operands[self.names.index(x)] for x in law._mirror], False)
            in_q, *in_mirror = self._slopes_at_level(mirrored, q, not upper)
            better = in_q, *(in_mirror[law._mirror.index(name)] for name in self.names)
            return [where(is_near_one, -a, b) for a, b in zip(better, slopes, strict=True)]

    def ends(self, law: KernelFamily) -> tuple[Array, Array] | None:
        """Return those of the support, for counts only if they are finite and move."""
        support = law._family_support
        is_bounded = all(support.is_finite(side, law._domains) for side in (0, 1))
        if self.is_discrete and not (support.moves and is_bounded):
            return None

        def at(side: int) -> Array:
            if isinstance(end := support[side], Computed):
                return law._end(side)
            return law._operands[self.names.index(end)] if isinstance(end, str) else float(end)

        return at(0), at(1)

    def centred(self, law: KernelFamily) -> KernelFamily:
        """Return the law moved to zero."""
        if not self.location:
            return law
        parameters, place = list(law._operands), self.names.index(self.location)
        with in_doubles(parameters[place]) as (_, (location,)):
            # An invalid one stays so.
            parameters[place] = location * 0
        return self.law(law.rng, parameters, False)

    def _is_by_hazard(self, member: str) -> bool:
        return member == "log_sf" and hasattr(self.cls, "_hazard")

    def _slopes_at_level(self, law: KernelFamily, q: Array, upper: bool) -> Sequence[Array]:
        with in_doubles(q, self.value(QUANTILES[upper], law, q)) as (_, (q, x)):
            slopes = tuple(law._derivatives("draw", x))
            tail, is_upper = np.minimum(q, 1 - q), (q > 0.5) != upper
            is_coarse = (abs(x) * 2.0**-52 > _COARSE * tail * slopes[0]) | (np.isinf(slopes[0]) & (tail > 0))
            if is_coarse.any():
                slopes = where(is_coarse, _between_doubles(law, x, tail, is_upper, slopes), slopes)
            return [-slopes[0] if upper else slopes[0], *slopes[1:]]


def _by_hazard(law: Any, x: Array) -> tuple[Array, ...]:
    """Return the slopes of the upper tail's logarithm from the family's hazard, which spares its density."""
    log_above = law._run_flat("Tail", LOG | UPPER, x)
    rate = law._hazard(log_above, x, *law._operands)
    slopes = -rate, *(rate * velocity for velocity in of_draw(law, x, in_level=False))
    is_moderate = (np.minimum(np.minimum(x, rate), -log_above) > 1e-100) & (np.maximum(x, rate) < 1e100)
    return patched(slopes, ~is_moderate, of_tail, "log_sf", law, x)


def _between_doubles(
    law: KernelFamily, x: Array, tail: Array, is_upper: Array, slopes: tuple[Array, ...]
) -> tuple[Array, ...]:
    """Return the slopes of a quantile that lies between x and the next double, as it does beside an end."""

    def tail_at(x: Array) -> Array:
        return where(is_upper, *(law._evaluate("Tail", side, (x,), ("x",)) for side in (UPPER, 0)))

    inwards, found = where(is_upper, -np.inf, np.inf), tail_at(x)
    next_x = np.nextafter(x, where(found < tail, inwards, -inwards))
    share = (tail - found) / (tail_at(next_x) - found)
    pairs = zip(slopes[1:], law._derivatives("draw", next_x)[1:], strict=True)
    # The density may vanish at an end, and so goes as a power of the tail rather than along a line.
    first = where(found > 0, x, next_x)
    second = np.nextafter(first, inwards)
    near, far = (law._derivatives("draw", y)[0] for y in (first, second))
    power = np.log(far / near) / np.log(tail_at(second) / tail_at(first))
    better = (
        near * np.exp(power * (np.log(tail) - np.log(tail_at(first)))),
        *(a + share * (b - a) for a, b in pairs),
    )
    return tuple(where(np.isfinite(b), b, a) for a, b in zip(slopes, better, strict=True))
