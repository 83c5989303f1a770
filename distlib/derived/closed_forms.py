"""Follows a sum through the families' own rules for adding and scaling, which `KernelFamily` describes."""

from typing import TYPE_CHECKING, Any

from distlib.core.arrays import Array
from distlib.flat.wide import Point

if TYPE_CHECKING:
    from distlib.model.primitives import Form
    from distlib.model.univariate import UnivariateDistribution


def added(first: list["Form"], second: list["Form"]) -> list["Form"]:
    """Return the forms of a sum, from those of its terms."""
    return [
        (own._plus(other), shift.minus(Point(-more.hi, -more.lo)))
        for own, shift in first
        for other, more in second
        if type(own) is type(other)
    ]


def repeated(forms: list["Form"], count: Array) -> list["Form"]:
    """Return the forms of a sum of so many equal terms."""
    return [(law._copies(count), Point(count * shift.hi, count * shift.lo)) for law, shift in forms]


def with_rule(law: Any, rule: str) -> Any:
    """Return the law, or an equal one of another family, that has the method of this name. Or else None."""
    laws = [law, *getattr(law, "_equivalents", list)()]
    return next((equal for equal in laws if hasattr(equal, rule)), None)


def law_of(forms: list["Form"]) -> "UnivariateDistribution | None":
    """Return the first closed form as a law, with its shift. Return None if there is no form."""
    from distlib.derived.affine import ContinuousAffine, DiscreteAffine

    if not forms:
        return None
    law: Any
    law, shift = forms[0]
    # The shift keeps both its doubles, or a narrow law far from zero would lose digits.
    for part in shift.lo, shift.hi:
        if getattr(part, "ndim", 0) or part != 0:
            law = (DiscreteAffine if law._is_discrete else ContinuousAffine)(
                None, law, shift=part, validate=False
            )
    return law  # type: ignore[no-any-return]
