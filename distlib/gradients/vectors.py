"""The slopes of the categorical and the Dirichlet, whose parameters have an axis of their own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import module_of, polynomial, where
from distlib.gradients.family import Family
from distlib.gradients.special_slopes import slopes_of_beta_divergence
from distlib.gradients.univariate import UnivariateFamily
from distlib.model.kernel_family import KernelFamily
from distlib.multivariate.categorical import CategoricalDistribution
from distlib.multivariate.dirichlet import DirichletDistribution, _others
from distlib.numerics.influence import influence
from distlib.numerics.polygamma import digamma_gap, rise_of_gap
from distlib.random.context import RngLike


class CategoricalFamily(Family[CategoricalDistribution]):
    """The categorical laws that are given in one form: ``"p"``, ``"weights"`` or ``"logits"``.

    Each slope is a category's influence, times the rate at which its entry adds mass there.
    """

    def __init__(self, form: str) -> None:
        super().__init__(CategoricalDistribution)
        self.names, self.ranks, self.has_divergence = (form,), (1,), True
        self.edges = (() if form == "logits" else (0,),)

    def law(self, rng: RngLike, parameters: Sequence[Array], validate: bool) -> CategoricalDistribution:
        """Return the law. Probabilities that are not checked are weights, as they are in PyTorch."""
        form = "weights" if self.names == ("p",) and not validate else self.names[0]
        return self.cls(rng, **{form: parameters[0]}, validate=validate)

    def value(self, member: str, law: CategoricalDistribution, x: Array) -> Array:
        """Return a member."""
        if member == "kl_divergence" and x._size != law._size:
            raise ValueError(f"the other law must have {law._size} categories, got {x._size}")
        return super().value(member, law, x)

    def slopes_at_point(self, member: str, law: CategoricalDistribution, x: Array) -> Sequence[Array]:
        """Differentiate the probability of an event, or its logarithm."""
        if member == "log_prob":
            logarithms = [law.logpmf(x)]
        else:
            logarithms = [law.logcdf(x), law.logsf(x)][:: -1 if member.endswith("sf") else 1]
        with in_doubles(x, *logarithms) as (xp, values):
            x, inside, *rest = (xp.asarray(each)[..., None] for each in values)
            outside = rest[0] if rest else xp.log(-xp.expm1(inside))
            categories, (_, log_rate) = xp.arange(float(law._size)), _logarithms(law)
            holds = categories == x if member == "log_prob" else (categories > x) == member.endswith("sf")
            if member in ("cdf", "sf"):
                return 0.0, xp.where(holds, xp.exp(log_rate + outside), -xp.exp(log_rate + inside))
            slopes = xp.where(holds, xp.exp((log_rate - inside) + outside), -xp.exp(log_rate) + 0 * inside)
            return 0.0, xp.where(inside == -np.inf, 0.0, slopes)

    def slopes_of_summary(
        self, member: str, laws: Sequence[CategoricalDistribution], wanted: Sequence[int]
    ) -> dict[int, Array]:
        """Differentiate a property or the divergence."""
        if member == "mode":
            return {0: 0.0}
        law, slopes = laws[0], {}
        with in_doubles(self.value(member, law, laws[1] if laws[1:] else None)) as (xp, (value,)):
            value, (log_p, log_rate) = xp.asarray(value)[..., None], _logarithms(law)
            if member == "entropy":
                effect = -log_p - value
            elif member == "kl_divergence":
                log_q, log_other_rate = _logarithms(laws[1])
                effect = xp.where(log_q == -np.inf, np.inf, log_p - log_q - value)
                # The other's slope is its rate times 1 - p / q, of which either factor may be out of range.
                excess = xp.where(log_p == -np.inf, -np.inf, log_p - log_q)
                size = xp.exp(xp.where(excess > 0, log_other_rate - log_q + log_p, log_other_rate))
                slopes[1] = xp.sign(excess) * size * xp.expm1(-abs(excess))
            else:
                centre, unit, terms = influence(law, "variance" if member == "standard_deviation" else member)
                centre, unit, *columns = (xp.asarray(x)[..., None] for x in (centre, unit, *terms))
                effect = polynomial((xp.arange(float(law._size)) - centre) / unit, columns)
                if member == "standard_deviation":
                    effect = xp.where(effect == 0, 0.0, effect / (2 * value))
            # A nearly certain category's influence cancels, but the mean of them all is zero.
            p = xp.exp(log_p)
            of_rest = xp.sum(xp.where((p > 0.9) | (p == 0), 0.0, p * effect), axis=-1, keepdims=True)
            effect = xp.where(p > 0.9, -of_rest / p, effect)
            slopes[0] = xp.where(log_rate == -np.inf, 0.0, xp.exp(log_rate) * effect)
            return {i: xp.where(xp.isfinite(value), slopes[i], np.nan) for i in wanted}


def _logarithms(law: CategoricalDistribution) -> tuple[Array, Array]:
    """Return those of each category's probability, and of the mass that a unit of its entry adds."""
    log_p = law._shares(True)
    if law._names == ("logits",):
        return log_p, log_p
    with in_doubles(law.weights) as (xp, (weights,)):
        # This is one over the sum, which may itself overflow.
        return log_p, (log_p.max(axis=-1) - xp.log(weights.max(axis=-1)))[..., None]


class DirichletFamily(Family[DirichletDistribution]):
    """The Dirichlet laws. Their moments and draws have the slopes of their beta marginals."""

    event_rank = 1

    def ends(self, law: DirichletDistribution) -> tuple[float, float] | None:
        """Return those of each proportion, unless there is only one."""
        return (0.0, 1.0) if law.event_shape[0] > 1 else None

    def slopes_at_point(self, member: str, law: DirichletDistribution, x: Array) -> Sequence[Array]:
        """Differentiate the logarithm of the density."""
        with in_doubles(law.logpdf(x), as_operand(x, "x"), law.alpha) as (xp, (value, x, alpha)):
            value, (x, others), (alpha, rest) = xp.asarray(value)[..., None], *_with_others(law, x, alpha)
            in_x = xp.where(alpha == 1, 0.0, (alpha - 1) / x)
            in_alpha = (
                _log_share(x, others) - _log_share(alpha, rest) + rise_of_gap(alpha, alpha + rest, rest)
            )
            return [
                xp.where(value == -np.inf, 0.0, xp.where(value == value, s, value)) for s in (in_x, in_alpha)
            ]

    def slopes_of_summary(
        self, member: str, laws: Sequence[DirichletDistribution], wanted: Sequence[int]
    ) -> dict[int, Array]:
        """Differentiate the entropy or the divergence."""
        value = self.value(member, laws[0], laws[1] if laws[1:] else None)
        with in_doubles(value, *(law.alpha for law in laws)) as (xp, (value, *alphas)):
            (alpha, rest), *other = _with_others(laws[0], *alphas)
            if other:
                slopes: Sequence[Array] = slopes_of_beta_divergence(
                    alpha, rest, *other[0], _others(xp, other[0][0] - alpha)
                )
            else:
                # Each trigamma is taken without its 1 / x, since those cancel.
                total, length = alpha + rest, alpha.shape[-1]
                of_total = (total - length) * digamma_gap(total, 1) - length / total
                slopes = [of_total - ((alpha - 1) * digamma_gap(alpha, 1) - 1 / alpha)]
            return {i: xp.where(xp.isfinite(xp.asarray(value))[..., None], slopes[i], np.nan) for i in wanted}


class MarginalFamily(UnivariateFamily):
    """The laws of one proportion, whose parameters are its concentration and the sum of the others.

    They have one more member, ``"velocity"``. It is zero, with the slope of ``-log(1 - draw)`` in the first
    parameter. Its argument is the draw, or the draw less one.
    """

    def value(self, member: str, law: KernelFamily, x: Array) -> Array:
        """Return a member."""
        return 0.0 if member == "velocity" else super().value(member, law, x)

    def slopes_at_point(self, member: str, law: KernelFamily, x: Array) -> Sequence[Array]:
        """Differentiate the velocity."""
        with in_doubles(x, *law._operands) as (_, (x, own, rest)):
            is_mirrored = np.signbit(x)
            seen = self.law(law.rng, where(is_mirrored, (rest, own), (own, rest)), False)
            _, in_first, in_second = seen._derivatives("draw", abs(x))
            return 0.0, where(x == 0, 0.0, where(is_mirrored, in_second / x, in_first / (1 - x))), 0.0


def _with_others(law: DirichletDistribution, *vectors: Array) -> list[tuple[Array, Array]]:
    """Return each array with its last axis at full length, and the sums of all entries but each."""
    xp = module_of(*vectors)
    full = (xp.broadcast_to(x, x.shape[:-1] + law.event_shape) for x in vectors)
    return [(x, _others(xp, x)) for x in full]


def _log_share(share: Array, rest: Array) -> Array:
    return module_of(share).where(share > rest, -np.log1p(rest / share), np.log(share) - np.log(share + rest))


VECTOR_FAMILIES: dict[str, Family[Any]] = {
    **{f"Categorical {form}": CategoricalFamily(form) for form in ("p", "weights", "logits")},
    "Dirichlet": DirichletFamily(DirichletDistribution),
    "Dirichlet marginal": MarginalFamily(DirichletDistribution._marginal_family),
}
