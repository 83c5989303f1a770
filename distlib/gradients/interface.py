"""The members that a law has in every framework."""

import inspect
import math
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from distlib.dispatch.labels import Labels, labels_of, matched, require_categories_in_order
from distlib.gradients.derived import streams_after

Tensor = TypeVar("Tensor")


class Members(Generic[Tensor]):
    """What every law has. Each member is differentiable in its argument and in every real parameter."""

    # The key of a family, and copies of what that holds, in the plain types that torch.compile can follow.
    _family: str
    _names: tuple[str, ...]
    _ranks: tuple[int, ...]
    _defaults: ClassVar[dict[str, Any]]
    _positional: ClassVar[tuple[str, ...]]
    _whole: ClassVar[tuple[str, ...]]
    _is_discrete: bool
    _event_rank = 0
    _streams: tuple[tuple[int, ...], ...] = ((),)
    # The parameters that a constructor takes. Of those that stand for each other, each has its own key.
    _accepted: ClassVar[tuple[str, ...]]
    _forms: ClassVar[dict[str, str]] = {}
    # Whether draws jump as a parameter moves, which leaves them no gradient.
    _jumps: bool
    # The framework's functions of arrays, and the types of its arrays and numbers, which have no labels.
    _xp: ClassVar[Any]
    _unlabelled: ClassVar[tuple[type, ...]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls) and "__signature__" not in vars(cls):
            cls.__signature__ = None  # type: ignore[attr-defined]
        # A mixin's own code calls its methods, such as Pyro's `shape()`, whatever a parameter is named.
        for name in set(getattr(cls, "_accepted", ())) - set(vars(cls)):
            for base in cls.__mro__:
                if not issubclass(base, Members) and inspect.isfunction(method := vars(base).get(name)):
                    setattr(cls, name, property(method.__get__))
                    break

    def get_args(self) -> dict[str, Tensor]:
        """Return the parameters that the law was given, by name."""
        return dict(zip(self._names, self._parameters(), strict=True))

    def log_prob(self, value: Any) -> Tensor:
        """Return the logarithm of the density, or of the mass."""
        return self._member("log_prob", value)

    @property
    def mean(self) -> Tensor:
        """The mean."""
        return self._member("mean")

    @property
    def variance(self) -> Tensor:
        """The variance."""
        return self._member("variance")

    @property
    def stddev(self) -> Tensor:
        """The standard deviation."""
        return self._member("standard_deviation")

    def entropy(self) -> Tensor:
        """Return the mean of ``-log_prob``, in nats."""
        return self._member("entropy")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._listed()})"

    def _listed(self) -> str:
        """Return the law's own parameters, as its framework prints them."""
        raise NotImplementedError

    def _member(self, member: str, *argument: Any) -> Tensor:
        raise NotImplementedError

    def _require_smooth_draws(self) -> None:
        if self._jumps:
            kind = "discrete" if self._is_discrete else "a mixture"
            raise NotImplementedError(f"{type(self).__name__} is {kind}, so its draws have no gradient")

    def _parameters(self) -> list[Tensor]:
        return [self._parameter(name) for name in self._names]

    def _parameter(self, name: str) -> Tensor:
        """Return what an attribute gives. The law may hold it in another form, under the same name."""
        raise NotImplementedError

    def _replace(self, name: str, value: Any) -> None:
        raise NotImplementedError

    def _in_form(self, name: str) -> Tensor:
        """Return a trial's probability or its logits, whichever of them the law was given."""
        given, xp = self._parameter(self._names[-1]), self._xp
        if name == self._names[-1]:
            return given
        if name == "logits":
            return xp.log(given) - xp.log1p(-given)  # type: ignore[no-any-return, operator]
        return xp.exp(-xp.logaddexp(xp.zeros_like(given), -given))  # type: ignore[no-any-return, operator]

    def _alike(self, other: "Members[Tensor]") -> list[tuple[str, list[Tensor]]]:
        """Return the key and the parameters of both laws of a divergence. Trials are given one form."""
        laws = [(law._family, law._inputs()) for law in (self, other)]
        if self._family == other._family or any(self._ranks):
            return laws
        return [
            (law._forms["logits"], [*inputs[:-1], law._in_form("logits")])
            for law, (_, inputs) in zip((self, other), laws, strict=True)
        ]

    def _inputs(self) -> list[Tensor]:
        """Return all the family's parameters, which broadcast to the batch."""
        raise NotImplementedError

    def _bound(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        """Return a constructor's parameters by name, in their order."""
        given = dict(zip(self._positional, arguments, strict=False))
        if len(given) < len(arguments):
            raise self._refusal(f"got {len(arguments)} positional arguments")
        if keywords or len(given) < len(self._accepted):
            given = self._completed(given, keywords)
        if len(given) > 1 and not all(isinstance(x, self._unlabelled) for x in given.values()):
            matched(
                *[
                    self._labels(x, name, rank)
                    for (name, x), rank in zip(given.items(), self._ranks, strict=True)
                ]
            )
        return given

    def _completed(self, given: dict[str, Any], keywords: dict[str, Any]) -> dict[str, Any]:
        for name in keywords:
            if name in given or name not in self._accepted:
                raise self._refusal(f"got {name!r} twice" if name in given else f"has no argument {name!r}")
        given = {**self._defaults, **given, **keywords}
        for name in self._accepted:
            if name not in given:
                raise self._refusal(f"is missing its required argument {name!r}")
        if self._forms:
            chosen = [name for name in self._forms if given[name] is not None]
            if len(chosen) != 1:
                listed, got = ", ".join(self._forms), " and ".join(chosen) or "none"
                raise TypeError(f"{type(self).__name__}() takes one of {listed}, got {got}")
            self._family, self._names = self._forms[chosen[0]], (*self._names[:-1], chosen[0])
            if self._ranks[-1] and not self._event_rank:
                require_categories_in_order(self._labels(given[chosen[0]], chosen[0], 1))
        return {name: given[name] for name in self._names}

    def _labels(self, value: Any, name: str, rank: int) -> Labels:
        # torch.compile cannot ask an array, or a number that changes, for an attribute.
        return () if isinstance(value, (np.ndarray, *self._unlabelled)) else labels_of(value, name, rank)

    def _refusal(self, fault: str) -> TypeError:
        return TypeError(f"{type(self).__name__}() {fault}. It takes {inspect.signature(type(self))}")


class UnivariateMembers(Members[Tensor]):
    """What a law of one number adds."""

    # The package's derived classes, by the method that makes each.
    _derived: ClassVar[dict[str, Any]]

    def cdf(self, value: Any) -> Tensor:
        """Return P(X <= value)."""
        return self._member("cdf", value)

    def sf(self, value: Any) -> Tensor:
        """Return P(X > value), accurate however small it is."""
        return self._member("sf", value)

    def log_cdf(self, value: Any) -> Tensor:
        """Return log P(X <= value), accurate where that underflows or is near one."""
        return self._member("log_cdf", value)

    def log_sf(self, value: Any) -> Tensor:
        """Return log P(X > value), accurate where that underflows or is near one."""
        return self._member("log_sf", value)

    def icdf(self, value: Any) -> Tensor:
        """Return the least x in the support with P(X <= x) >= value. A discrete law's has no slope."""
        return self._member("icdf", value)

    def isf(self, value: Any) -> Tensor:
        """Return the least x in the support with P(X > x) <= value. A discrete law's has no slope."""
        return self._member("isf", value)

    @property
    def skewness(self) -> Tensor:
        """The third standardised moment."""
        return self._member("skewness")

    @property
    def excess_kurtosis(self) -> Tensor:
        """The fourth standardised moment less 3."""
        return self._member("excess_kurtosis")

    @property
    def mode(self) -> Tensor:
        """The least point of greatest density or mass."""
        return self._member("mode")

    def truncate(self, low: Any = -math.inf, high: Any = math.inf) -> Any:
        """Return the law of X, given that ``low <= X <= high``. Their mass may underflow a double."""
        return self._derived["truncate"](self, low, high)

    def clip(self, low: Any = -math.inf, high: Any = math.inf) -> Any:
        """Return the law of ``min(max(X, low), high)``, whose `log_prob` at a bound is that of its mass."""
        return self._derived["clip"](self, low, high)

    def zero_inflated(self, probability: Any = None, *, logits: Any = None) -> Any:
        """Return the law that is 0 with this probability or these log odds, and otherwise this one's draw."""
        return self._derived["zero_inflated"](self, probability, logits=logits)


class DerivedMembers(UnivariateMembers[Tensor]):
    """What a law that is made of another adds.

    Attributes
    ----------
    base
        That law, whose parameters come first among the family's.
    """

    _method: ClassVar[str]
    base: Any

    def __repr__(self) -> str:
        return f"{self.base!r}.{self._method}({self._listed()})"

    def _completed(self, given: dict[str, Any], keywords: dict[str, Any]) -> dict[str, Any]:
        given = super()._completed(given, keywords)
        if self._forms:
            self._family = f"{self.base._family}.{self._forms[self._names[-1]]}"
        return given

    def _derive_from(self, base: Any) -> None:
        if not (isinstance(base, UnivariateMembers) and base._xp is self._xp):
            raise TypeError(f"base must be a law of one number from the same package, got {base!r}")
        if any(base._ranks):
            raise NotImplementedError(f"a law of weights has no {self._method}: change the weights instead")
        self.base, self._family, self._is_discrete = base, f"{base._family}.{self._method}", base._is_discrete
        self._jumps = base._jumps or self._method == "zero_inflated"
        self._streams = streams_after(self._method, base._streams)
