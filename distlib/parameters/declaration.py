"""How a class of laws declares its parameters."""

import sys
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from distlib.core.arrays import GREATEST_COUNT
from distlib.dispatch.domains import FINITE, Domain
from distlib.parameters import spellings
from distlib.parameters.constructor import quicken

T = TypeVar("T", bound=type)


class _Required:
    """Stands in for a default, since parameters come after ``rng=None``."""

    def __repr__(self) -> str:
        return "<required>"


REQUIRED = _Required()


class Parameter:
    """The type of a declared parameter: anything array-like goes in, and a number or an array comes out."""

    if TYPE_CHECKING:

        def __get__(self, law: object, owner: Any = None) -> NDArray[np.float64]: ...

        def __set__(self, law: object, value: ArrayLike) -> None: ...


def parameter(
    domain: Domain = FINITE, default: Any = REQUIRED, *, event_rank: int = 0, kw_only: bool = False
) -> Any:
    """Declare a parameter of a class that `family` decorates.

    Parameters
    ----------
    domain : Domain
        The values that it may take. Construction checks them.
    default : float, optional
        Without one, the parameter is required.
    event_rank : int
        How many of its last axes belong to one law, and not to the batch.
    kw_only : bool
        Whether it can be given only by keyword.
    """
    return attrs.field(
        default=default, kw_only=kw_only, metadata={"domain": domain, "event_rank": event_rank}
    )


def part() -> Any:
    """Declare a law, or a tuple of them, that this law is made of."""
    return attrs.field(default=REQUIRED, metadata={"part": True})


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(attrs.field,))
def family(cls: T) -> T:
    """Make a class of laws from its declared parameters.

    The class is frozen, and is built as ``Family(rng=None, *parameters, validate=True)``. Each parameter is a
    checked number or array, and together they set `batch_shape`.
    """
    made: Any = attrs.frozen(cls, slots=False, eq=False, repr=False)
    declared = {field.name: field.metadata for field in attrs.fields(made)}
    made._domains = {name: facts["domain"] for name, facts in declared.items() if "domain" in facts}
    made._event_ranks = tuple(declared[name]["event_rank"] for name in made._domains)
    made._part_names = tuple(name for name, facts in declared.items() if "part" in facts)
    made._names = tuple(made._domains)
    for name in made._names:
        # A property of the same name, such as `mode`, would hide the parameter.
        if isinstance(getattr(made, name, None), property):
            setattr(made, name, made._domains[name])
    made._has_constraints = made._constraints.__qualname__ != "Parametrized._constraints"
    ranked = zip(made._domains.items(), made._event_ranks, strict=True)
    made._plain_ranges = tuple((name, *_plain_range(domain, rank)) for (name, domain), rank in ranked)
    made._foreign_keywords = frozenset(spellings.KEYWORDS).difference(attrs.fields_dict(made))
    # These would fill the first screen of help().
    made.__init__.__annotations__ = {}
    made._declared()
    # cloudpickle copies a user's class whole, and could not copy what such a constructor refers to.
    if made.__module__.startswith("distlib.") and _holds_only_numbers(made):
        quicken(made)
    return cls


def _holds_only_numbers(made: Any) -> bool:
    """Return whether a constructor has only to store and to check parameters that may be single numbers."""
    return (
        bool(made._names)
        and {field.alias for field in attrs.fields(made)} == {"rng", "validate", *made._names}
        and not any(field.converter or field.validator for field in attrs.fields(made))
        and made.__attrs_post_init__.__qualname__ == "Parametrized.__attrs_post_init__"
        and not any(made._event_ranks)
        and not (hasattr(made, "__attrs_init__") or hasattr(made, "__attrs_pre_init__"))
    )


def _plain_range(domain: Domain, event_rank: int) -> tuple[bool, float, float]:
    """Return whether a number must be whole, and the range that a comparison alone shows to be valid.

    Stored pickles of users' classes hold this, so its form is fixed.
    """
    if event_rank:
        return False, 1, 0
    # An int converts exactly up to 2**53.
    low, high = max(domain.low, -GREATEST_COUNT), min(domain.high, GREATEST_COUNT)
    if domain.whole:
        return True, int(low), int(high)
    # Where subnormals are flushed, they all compare as zero.
    return False, float(low if low < 0 else max(low, sys.float_info.min)), float(high)
