"""Mixtures, and zero-inflated laws."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived.base import Derived
from distlib.derived.blend import Blend
from distlib.dispatch.domains import NOT_NEGATIVE, PROBABILITY, require
from distlib.dispatch.kernels import in_doubles
from distlib.distributions.uniform_discrete import UniformDiscreteDistribution
from distlib.flat.arrays import where
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import REQUIRED, Parameter, family, parameter, part
from distlib.parameters.parametrized import shortly
from distlib.parameters.tree import first_generator

if TYPE_CHECKING:
    from distlib.fitting import Fit


@family
class MixtureDistribution(Blend):
    """A draw from one of several laws, which is chosen by their weights.

    It is a `ContinuousDistribution` or a `DiscreteDistribution` if all its components are, and otherwise a
    `MixedDistribution`. With no generator of its own, it takes that of the first component which has one.
    Each call takes time in proportion to their number.

    Parameters
    ----------
    components : sequence of UnivariateDistribution
        Laws of any kinds. Their batch shapes broadcast together.
    weights : array_like, optional
        One for each component along the last axis: at least 0, not all 0, and of any scale. A weight of 0
        drops its component. By default they are equal.

    Examples
    --------
    >>> from distlib.distributions import NormalDistribution
    >>> apart = [NormalDistribution(), NormalDistribution(mu=100, sigma=2)]
    >>> round(float(MixtureDistribution(components=apart).median), 10)
    33.3333333333
    """

    components: Sequence[UnivariateDistribution] = part()
    weights: Parameter = parameter(NOT_NEGATIVE, None, event_rank=1)

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Choose the continuous, the discrete or the mixed subclass."""
        blank = super().__new__(cls, *arguments, **keywords)
        if cls is not MixtureDistribution:
            return blank
        components = _checked(arguments[1] if len(arguments) > 1 else keywords.get("components", REQUIRED))
        chosen: Any = ContinuousMixture
        if all(law._is_discrete for law in components):
            chosen = next(
                filter(None, (law._mixture_class(components) for law in components)), DiscreteMixture
            )
        elif any(law._is_discrete or law._is_mixed for law in components):
            from distlib.derived.mixed_mixture import MixedMixture

            chosen = MixedMixture
        return cast(Self, object.__new__(chosen))

    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        fields = vars(self)
        fields["components"] = components = _checked(self.components)
        if fields["weights"] is None:
            fields["weights"] = [1.0] * len(components)
        if np.isscalar(fields["weights"]):
            raise ValueError(f"weights must have one for each component, got {fields['weights']!r}")
        fields["rng"] = first_generator(self.rng, components)
        super().__attrs_post_init__()

    @classmethod
    def fit(  # type: ignore[override]
        cls, data: ArrayLike, families: Sequence[type[UnivariateDistribution]], **options: Any
    ) -> "Fit[Self]":
        """Fit a mixture by maximum likelihood, from several starts that depend only on the data.

        The result is the highest maximum found at which no density has closed in on a few points.

        Parameters
        ----------
        data : array_like
            The observations.
        families : sequence of classes
            One for each component: all continuous or all discrete.
        **options
            As for `UnivariateDistribution.fit`. The parameters have names like ``"components[0].mu"``, and
            ``"weights"``. In `fixed` or `covariates`, ``"mu"`` is that of every component which has one.
        """
        from distlib.fitting.univariate import fit
        from distlib.likelihood.mixtures import MixtureModel

        return fit(MixtureModel(families), data, **options)

    def __repr__(self) -> str:
        return f"MixtureDistribution(components={list(self.components)}, weights={shortly(self.weights)})"

    def _broadcast(self, operands: Sequence[Array]) -> tuple[int, ...]:
        shape = super()._broadcast(operands)
        if (given := operands[0].shape[-1]) != len(self.components):
            wanted = f"{len(self.components)} along the last axis, one for each component"
            raise ValueError(f"weights must have {wanted}, got {given}")
        return shape

    def _check_whole(self) -> None:
        with in_doubles(self._operands[0]) as (_, (weights,)):
            require(
                (greatest := weights.max(axis=-1)) > 0,
                "the greatest of the weights must be above 0",
                weights=greatest,
            )

    @property
    def _laws(self) -> tuple[UnivariateDistribution, ...]:
        return tuple(self.components)

    @cached
    def _weights(self) -> tuple[Array, ...]:
        with in_doubles(given := self._operands[0]) as (xp, (compact,)):
            weights = xp.broadcast_to(compact, given.shape)
            greatest = weights.max(axis=-1)
            unit = where(greatest > 2.0**500, 2.0**-600, where(greatest < 2.0**-500, 2.0**600, 1.0))
            unit = where((weights.min(axis=-1) >= 0) & (greatest > 0) & (greatest < np.inf), unit, np.nan)
            return tuple(weights[..., i][()] * unit for i in range(given.shape[-1]))


@family
class ContinuousMixture(MixtureDistribution, ContinuousDistribution):
    """A mixture of laws with densities."""


@family
class DiscreteMixture(MixtureDistribution, DiscreteDistribution):
    """A mixture of laws on the integers."""


@family
class Inflated(Blend, Derived):
    """What `UnivariateDistribution.zero_inflated` gives."""

    zero_probability: Parameter = parameter(PROBABILITY)

    _carried = Blend._carried

    def __repr__(self) -> str:
        return f"{self.base!r}.zero_inflated({shortly(self.zero_probability)})"

    @staticmethod
    @functools.cache
    def _zero() -> DiscreteDistribution:
        return UniformDiscreteDistribution(low=0, high=0)

    @cached
    def _weights(self) -> tuple[Array, ...]:
        with in_doubles(given := self._operands[0]) as (xp, (p,)):
            return tuple(xp.broadcast_to(x, getattr(given, "shape", ()))[()] for x in (p, 1 - p))


@family
class ZeroInflated(Inflated, DiscreteDistribution):
    """A law on the integers with extra zeros."""

    @property
    def _laws(self) -> tuple[UnivariateDistribution, ...]:
        return self._zero(), self.base


def _checked(components: Any) -> tuple[UnivariateDistribution, ...]:
    if components is REQUIRED:
        raise TypeError("MixtureDistribution() is missing its required argument 'components'")
    if isinstance(components, UnivariateDistribution) or not hasattr(components, "__len__"):
        raise TypeError(f"components must be a list of distributions, got {components!r}")
    if not (laws := tuple(components)):
        raise ValueError("components must not be empty")
    for i, law in enumerate(laws):
        if not isinstance(law, UnivariateDistribution):
            raise TypeError(f"components must be distributions, got {law!r} at index {i}")
    return laws
