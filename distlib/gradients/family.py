"""A family's members as functions of its parameters, with their slopes."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import UPPER
from distlib.core.storage import Storage
from distlib.core.symbols import Symbol, UntraceableError, trace_of
from distlib.dispatch.domains import Domain, require
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import where
from distlib.model.distribution import Distribution
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import REQUIRED
from distlib.random.context import RngLike

FUNCTIONS = {"log_prob": "logpdf", "cdf": "cdf", "sf": "sf", "log_cdf": "logcdf", "log_sf": "logsf"}
"""The frameworks' name for each function of a point, and distlib's."""
QUANTILES = ("icdf", "isf")

L = TypeVar("L", bound=Distribution)


class Family(Generic[L]):
    """A class of laws, as the frameworks see it.

    Each ``slopes`` method gives a slope for the argument, if there is one, and then for each parameter. That
    is an array, or for a vector's in a vector the planes that linear.py describes. A method that is given
    symbols in the place of arrays either records a program or raises `UntraceableError`.

    Attributes
    ----------
    names
        The parameters.
    defaults, positional
        The values of those that have one, and those that can be given without a keyword.
    location
        The one that only shifts the law, or None.
    edges
        For each, the ends of its domain that it may round onto: 0, or for a probability 0 and 1, or none.
    named_ends
        The real ones that are the low (0) or the high (1) end of the support, each after that side.
    streams
        The substreams that a draw reads, each by its path from the generator's own.
    plain, methods
        The family that a derived one is made of, or else this one; and the methods that make it.
    bounds, atoms
        The places among the parameters of its bounds, and of those at which a continuous law has mass.
    twin
        The name of the frameworks' own class for the same law, and a function from that to the parameters.
    """

    event_rank = 0
    location: str | None = None
    named_ends: tuple[tuple[int | None, str], ...] = ()
    streams: tuple[tuple[int, ...], ...] = ((),)
    draws_indices = False
    methods: tuple[str, ...] = ()
    bounds: tuple[int, ...] = ()
    atoms: tuple[int, ...] = ()

    def __init__(self, cls: type[L]) -> None:
        self.cls, self.names, self.ranks = cls, cls._names, cls._event_ranks
        fields = [field for field in attrs.fields(cls) if field.name in self.names]
        self.defaults = {field.name: field.default for field in fields if field.default is not REQUIRED}
        self.positional = tuple(field.name for field in fields if not field.kw_only)
        self.is_discrete: bool = getattr(cls, "_is_discrete", False)
        self.has_divergence = hasattr(cls, "_divergence")
        self.domains = tuple(cls._domains[name] for name in self.names)
        self.edges = tuple(map(_edges, self.domains))
        self.plain: Family[Any] = self
        self.twin = getattr(cls, "_twin", None)

    def law(self, rng: RngLike, parameters: Sequence[Array], validate: bool) -> L:
        """Return the law of these parameters."""
        named = dict(zip(self.names, parameters, strict=True))
        if not trace_of(*parameters):
            return self.cls(rng, **named, validate=validate)
        # This has only the primitives, which are kernels of its operands.
        law = object.__new__(self.cls)
        vars(law).update(named, _operands=tuple(parameters), rng=None, validate=False)
        if validate:
            require(self.is_valid(law), "")
        return law

    def is_valid(self, law: L) -> Array:
        """Return where each parameter is in its domain, and they keep their constraints."""
        with in_doubles(*law._operands) as (_, parameters):
            holds = [x for x, _, _ in law._constraints(*parameters)]
            for x, (_, low, high, whole) in zip(parameters, self.domains, strict=True):
                holds += [x >= low, x <= high, *([np.floor(x) == x] if whole else [])]
            return functools.reduce(operator.and_, holds)

    def value(self, member: str, law: L, x: Array) -> Array:
        """Return a member, whose argument is a point, a level, another law or None."""
        if member in QUANTILES and isinstance(law, UnivariateDistribution):
            with in_doubles(x) as (_, (q,)):
                level = where((q >= 0) & (q <= 1), q, np.nan)
                return law._evaluate("Quantile", UPPER if member == "isf" else 0, (level,), ("q",))
        found = getattr(law, FUNCTIONS.get(member, member))
        return found if x is None else found(x)

    def value_beside_slopes(self, member: str, law: L, x: Array) -> Array:
        """Return `value` from steps that its slopes take too, so that a program takes them once."""
        return self.value(member, law, x)

    def slopes_at_point(self, member: str, law: L, x: Array) -> Sequence[Array]:
        """Differentiate one of `FUNCTIONS`."""
        raise NotImplementedError

    def slopes_of_summary(self, member: str, laws: Sequence[L], wanted: Sequence[int]) -> dict[int, Array]:
        """Differentiate a property or the divergence, in these of the laws' parameters."""
        raise NotImplementedError

    def slopes_of_quantile(self, law: L, q: Array, upper: bool) -> Sequence[Array]:
        """Differentiate the point whose lower or upper tail is q. A count does not move."""
        return [0.0] * (1 + len(self.names))

    def second_slopes(self, member: str, law: L, x: Array) -> dict[tuple[int, int], Any]:
        """Return those in closed form, by the places of two inputs in order.

        Any that is left out is 0 for a law with a vector among its inputs, and else comes from differences.
        """
        return {}

    def slopes_of_draws(self, law: L, x: Array) -> Sequence[Array]:
        """Differentiate draws in the parameters. A count does not move."""
        return [0.0] * len(self.names)

    def traced_draws(self, law: L, placement: Sequence[Symbol], storage: Storage) -> Symbol:
        """Return the symbol of a sampler's draws, given the words of their key and their position."""
        raise UntraceableError("these draws need tables")

    def has_second_slopes(self, member: str) -> bool:
        """Return whether a member has them."""
        return member in FUNCTIONS

    def ends(self, law: L) -> tuple[Array, Array] | None:
        """Return those of the support, if a draw could round onto one, or for a count past one."""
        return None

    def centred(self, law: L) -> L:
        """Return the law moved to zero, where its draws keep all their digits and have the same slopes."""
        return law


def where_possible(logarithm: Array, *slopes: Array) -> tuple[Array, ...]:
    """Return the slopes of a logarithm, but 0 where it is that of zero, and NaN where it is NaN."""
    return tuple(
        where(logarithm == -np.inf, 0.0, where(logarithm == logarithm, x, logarithm)) for x in slopes
    )


def _edges(domain: Domain) -> tuple[int, ...]:
    if domain.whole or domain.low < 0:
        return ()
    return (0, 1) if domain.high <= 1 else (0,) if domain.low == 0 else ()
