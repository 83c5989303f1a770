"""The members that a law has in both frameworks, and the making of a class for each family."""

import inspect
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from distlib.dispatch.labels import Labels, labels_of, matched, require_categories_in_order
from distlib.gradients.calls import FAMILIES, KERNEL_FAMILIES

Tensor = TypeVar("Tensor")
C = TypeVar("C", bound="Members[Any]")


def parameter_attribute(name: str) -> Any:
    """Return the property of a parameter."""
    return property(lambda law: law._parameter(name), lambda law, value: law._replace(name, value))


class Members(Generic[Tensor]):
    """What every law has. Each member is differentiable once, in its argument and in every real parameter."""

    # The key of FAMILIES, and copies of what is there, in the plain types that torch.compile can follow.
    _family: str
    _names: tuple[str, ...]
    _ranks: tuple[int, ...]
    _defaults: ClassVar[dict[str, Any]]
    _positional: ClassVar[tuple[str, ...]]
    _whole: ClassVar[tuple[str, ...]]
    _is_discrete: ClassVar[bool]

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

    def _member(self, member: str, *argument: Any) -> Tensor:
        raise NotImplementedError

    def _parameters(self) -> list[Tensor]:
        return [self._parameter(name) for name in self._names]

    def _parameter(self, name: str) -> Tensor:
        """Return what an attribute gives. The law may hold it in another form, under the same name."""
        raise NotImplementedError

    def _replace(self, name: str, value: Any) -> None:
        raise NotImplementedError

    def _bound(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        """Return a constructor's parameters by name, in their order."""
        given = dict(zip(self._positional, arguments, strict=False))
        if len(given) < len(arguments):
            raise self._refusal(f"got {len(arguments)} positional arguments")
        for name in keywords:
            if name in given or name not in self._names:
                raise self._refusal(f"got {name!r} twice" if name in given else f"has no argument {name!r}")
        given = {**self._defaults, **given, **keywords}
        for name in self._names:
            if name not in given:
                raise self._refusal(f"is missing its required argument {name!r}")
        if len(self._ranks) > 1:
            matched(*[_labels(given[x], x, rank) for x, rank in zip(self._names, self._ranks, strict=True)])
        return {name: given[name] for name in self._names}

    def _refusal(self, fault: str) -> TypeError:
        return TypeError(f"{type(self).__name__}() {fault}. It takes {inspect.signature(type(self))}")


class UnivariateMembers(Members[Tensor]):
    """What a law of one number adds."""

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


class CategoricalMembers(UnivariateMembers[Tensor]):
    """A categorical law has whichever of its three parameters it was given."""

    _names: tuple[str, ...] = ("p", "weights", "logits")
    _ranks, _positional, _whole, _is_discrete = (1,), ("p",), (), True
    _defaults: ClassVar[dict[str, Any]] = dict.fromkeys(_names)

    def _bound(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        given = {name: x for name, x in super()._bound(arguments, keywords).items() if x is not None}
        if len(given) != 1:
            got = " and ".join(given) or "none"
            raise TypeError(f"{type(self).__name__}() takes one of p, weights, logits, got {got}")
        self._names = tuple(given)
        require_categories_in_order(_labels(given[self._names[0]], self._names[0], 1))
        self._family = f"Categorical {self._names[0]}"
        return given


class DirichletMembers(Members[Tensor]):
    """What a Dirichlet law takes from its beta marginals, by way of the framework's own arithmetic."""

    _family, _names, _ranks, _positional, _whole = "Dirichlet", ("alpha",), (1,), ("alpha",), ()
    _defaults: ClassVar[dict[str, Any]] = {}
    _is_discrete = False
    _xp: Any
    alpha = parameter_attribute("alpha")

    def _member(self, member: str, *argument: Any) -> Any:
        if member not in ("mean", "variance", "standard_deviation"):
            return super()._member(member, *argument)
        alpha = self.alpha
        if alpha.shape[-1] == 1:
            return alpha * 0 + (member == "mean")
        return self._of_marginals(member, alpha, self._others(alpha))

    def _with_gradient(self, x: Any) -> Any:
        """Let each proportion of a draw move as a beta draw would, and the others share out what is left."""
        rest = self._others(x)
        velocity = self._of_marginals(
            "velocity", self._xp.where(x < rest, x, -rest), self.alpha, self._others(self.alpha)
        )
        return x + (velocity * rest - x * self._others(velocity))

    def _others(self, x: Any) -> Any:
        """Return the sum of all entries but each. Subtracting it from the total would cancel."""
        xp = self._xp

        def earlier(x: Any) -> Any:
            return xp.concatenate([xp.zeros_like(x[..., :1]), xp.cumsum(x[..., :-1], -1)], -1)

        return earlier(x) + xp.flip(earlier(xp.flip(x, (-1,))), (-1,))

    def _of_marginals(self, member: str, *inputs: Any) -> Any:
        raise NotImplementedError


def _labels(value: Any, name: str, rank: int) -> Labels:
    # These have none, and torch.compile cannot ask an array, or a number that changes, for an attribute.
    return () if isinstance(value, int | float | np.ndarray) else labels_of(value, name, rank)


def _facts_of(name: str) -> dict[str, Any]:
    """Return the class attributes that `Members` needs for a family."""
    family = FAMILIES[name]
    return {
        "_family": name,
        "_names": family.names,
        "_ranks": family.ranks,
        "_defaults": family.defaults,
        "_positional": family.positional,
        "_whole": tuple(x for x in family.names if family.cls._domains[x].whole),
        "_is_discrete": family.is_discrete,
    }


def family_classes(base: type[C], module: str) -> Iterator[type[C]]:
    """Yield a subclass for each family of one number, under its short name."""
    own = inspect.signature(base.__init__).parameters.values()
    options = [x.replace(annotation=x.empty) for x in own if x.kind is x.KEYWORD_ONLY]
    for name, family in KERNEL_FAMILIES.items():
        parameters = [
            inspect.Parameter(
                x,
                inspect.Parameter.POSITIONAL_OR_KEYWORD
                if x in family.positional
                else inspect.Parameter.KEYWORD_ONLY,
                default=family.defaults.get(x, inspect.Parameter.empty),
            )
            for x in family.names
        ]
        facts = _facts_of(name) | {
            "__module__": module,
            "__doc__": inspect.cleandoc(family.cls.__doc__ or "").partition("\n\nExamples\n")[0],
            "__signature__": inspect.Signature(parameters + options, __validate_parameters__=False),
        }
        yield type(name, (base,), facts | {x: parameter_attribute(x) for x in family.names})
