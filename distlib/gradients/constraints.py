"""Domains and supports as the constraints of PyTorch or of NumPyro, which have the same names in both."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from distlib.dispatch.domains import Domain
from distlib.gradients.classes import kind_of
from distlib.gradients.derived import CHANGES
from distlib.gradients.families import FAMILIES, family_named
from distlib.model.support import Computed

_OF_COUNTS: dict[Any, str] = {
    (0, 1): "boolean",
    (0, math.inf): "nonnegative_integer",
    (1, math.inf): "positive_integer",
}
_OF_REALS: dict[Any, str] = {
    (0, 1): "unit_interval",
    (0, math.inf): "nonnegative",
    (-math.inf, math.inf): "real",
}


class Constraints(NamedTuple):
    """What a framework has to make them of.

    Attributes
    ----------
    own
        Its module of constraints.
    between
        Makes a closed interval of two ends. One of them may be None, and either may have infinite elements.
    turn
        Makes the interval that an angle's draws lie in, which admits an angle from any other turn too.
    is_infinite
        Takes a law, an end of its support and the name of the parameter that this is, if it is one. Returns
        whether that end is known to be infinite throughout the batch.
    """

    own: Any
    between: Callable[[Any, Any], Any]
    turn: Callable[[Any, Any], Any]
    is_infinite: Callable[[Any, Any, str | None], bool]

    def of_parameters(self, cls: Any) -> dict[str, Any]:
        """Return a class's. The law's own check may be narrower."""
        if hasattr(cls, "_method"):
            changes = (CHANGES[key] for key in cls._forms.values() or [cls._method])
            return {name: self._of_domain(x) for change in changes for name, x in change.domains.items()}
        found = {}
        for family in (FAMILIES[key] for key in cls._forms.values() or [cls._family]):
            for name, domain, rank in zip(family.names, family.domains, family.ranks, strict=True):
                each = self._of_domain(domain)
                found[name] = (
                    each if not rank else self.own.simplex if name == "p" else self.own.independent(each, 1)
                )
        return found

    def fixed_support(self, cls: Any) -> Any:
        """Return the support that all a class's laws have, or None."""
        if hasattr(cls, "_method"):
            return None
        family = FAMILIES[cls._family]
        if (kind := kind_of(family)) != "number":
            return self.own.simplex if kind == "proportions" else None
        support = family.cls._family_support
        if support.moves and (not family.is_discrete or self.is_bounded(cls)):
            return None
        name = (_OF_COUNTS if family.is_discrete else _OF_REALS).get(support.widest)
        return getattr(self.own, name) if name else self.own.integer_interval(-math.inf, math.inf)

    def support(self, law: Any) -> Any:
        """Return that of a law whose class has no `fixed_support`."""
        if law._event_rank:
            return self.own.multinomial(law._parameter(law._names[0]))
        low, high = self.ends(law)
        if law._is_discrete:
            return self.own.integer_interval(
                -math.inf if low is None else low, math.inf if high is None else high
            )
        if low is None and high is None:
            return self.own.real
        family = family_named(law._family)
        is_periodic = family.cls._period and not family.methods
        return (self.turn if is_periodic else self.between)(low, high)

    @staticmethod
    def is_bounded(cls: Any) -> bool:
        """Return whether each law of a family of one number has two finite ends."""
        family = FAMILIES[cls._family]
        if kind_of(family) != "number":
            return not family.event_rank
        return all(family.cls._family_support.is_finite(side, family.cls._domains) for side in (0, 1))

    def is_enumerable(self, law: Any) -> bool:
        """Return whether a derived law has finitely many values."""
        return law._is_discrete and all(end is not None for end in self.ends(law))

    def latent_support(self, law: Any, *registries: Any) -> Any:
        """Return a derived law's `support`, which these refuse to transform if that would lose atoms."""
        support = self.support(law)
        if law._is_discrete or set(family_named(law._family).methods) == {"truncate"}:
            return support
        # A copy of a framework's singleton would be that itself.
        kind: Any = type(support)
        marked = object.__new__(_with_atoms(kind, registries))
        vars(marked).update(vars(support))
        return marked

    def ends(self, law: Any) -> tuple[Any, Any]:
        """Return those of a law's support, with None for an infinite one."""
        if any(law._ranks):
            return 0, law._inputs()[-1].shape[-1] - 1
        end = self._derived_end if hasattr(law, "_method") else self._end
        return end(law, 0), end(law, 1)

    def counts(self, law: Any) -> range:
        """Return the support of a discrete law, which must be finite and the same throughout the batch."""
        ends: tuple[Any, ...] = self.ends(law) if law._is_discrete and not law._event_rank else (None,)
        listed = [set(x.reshape(-1).tolist()) if hasattr(x, "reshape") else {x} for x in ends]
        if any(len(x) != 1 or None in x for x in listed):
            raise NotImplementedError(f"{law!r} has no finite support that is the same throughout its batch")
        return range(int(listed[0].pop()), int(listed[1].pop()) + 1)

    def _end(self, law: Any, side: int) -> Any:
        end = family_named(law._family).cls._family_support[side]
        if isinstance(end, str):
            return self._bound(law, end)
        if not isinstance(end, Computed):
            return end if math.isfinite(end) else None
        if law._is_discrete and not end.is_always_finite:
            return None
        value = law.icdf(float(side))
        return value if end.is_always_finite or not self.is_infinite(law, value, None) else None

    def _derived_end(self, law: Any, side: int) -> Any:
        end, xp = self.ends(law.base)[side], law._xp
        inner, outer = (xp.minimum, xp.maximum) if side else (xp.maximum, xp.minimum)
        zero = xp.zeros_like(law._parameter(law._names[0]))
        if law._method == "zero_inflated":
            return None if end is None else outer(end + zero, zero)
        if (own := self._bound(law, law._names[side])) is not None and law._is_discrete:
            own = xp.floor(own) if side else xp.ceil(own)
        end = own if end is None else end if own is None else inner(end + zero, own)
        # A clipped law that lies wholly beyond its other bound is that one point.
        other = self._bound(law, law._names[1 - side]) if law._method == "clip" else None
        return end if end is None or other is None else outer(end + zero, other)

    def _bound(self, law: Any, name: str) -> Any:
        value = law._parameter(name)
        return None if self.is_infinite(law, value, name) else value

    def _of_domain(self, domain: Domain) -> Any:
        (_, low, high, whole), own = domain, self.own
        if whole:
            name = _OF_COUNTS.get((low, math.inf))
            return getattr(own, name) if name else own.integer_interval(low, high)
        if high <= 1:
            return own.unit_interval
        if domain.natural_ends[0] == -math.inf:
            return own.real
        return own.nonnegative if low == 0 else own.positive if low < 1 else own.greater_than(1)


@functools.cache
def _with_atoms(kind: type, registries: tuple[Any, ...]) -> Any:
    def refuse(_: Any) -> None:
        raise NotImplementedError(
            "a clipped or zero-inflated law has atoms, which NUTS and automatic guides would never reach: "
            "sample its base and clip that, or sample the choice of a zero apart"
        )

    marked = type(kind.__name__, (kind,), {})
    for registry in registries:
        registry.register(marked, refuse)
    return marked
