"""The slopes of the laws that have a row of weights: the categorical and the multinomial."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, TypeVar, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.core.symbols import trace_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import in_doubles
from distlib.finite.weighted import Weighted
from distlib.flat.arrays import polynomial
from distlib.gradients.family import Family, where_possible
from distlib.gradients.linear import by_others
from distlib.gradients.short_rows import ShortRow
from distlib.multivariate.categorical import CategoricalDistribution
from distlib.multivariate.multinomial import MultinomialDistribution
from distlib.numerics.influence import influence
from distlib.random.context import RngLike

FORMS = "p", "weights", "logits"
L = TypeVar("L", bound=Weighted)


class WeightedFamily(Family[L]):
    """The laws whose row is given in one of the `FORMS`.

    Each slope is a category's influence, which is how a member changes as mass is added there, times the
    rate at which its entry adds mass: its probability for a logit, and else one over the row's sum.
    """

    def __init__(self, cls: Any, form: str) -> None:
        super().__init__(cls)
        kept = [name == form or name not in FORMS for name in self.names]
        self.names, self.ranks = tuple(compress(self.names, kept)), tuple(compress(self.ranks, kept))
        self.domains = tuple(compress(self.domains, kept))
        self.edges = (*[()] * (len(self.names) - 1), () if form == "logits" else (0,))
        self.has_divergence = self.is_discrete = True
        if form != "weights":
            name, attributes = cls._twin_name, (*cls._twin_counts, "probs" if form == "p" else form)
            self.twin = name, lambda law: tuple(getattr(law, x) for x in attributes)

    def law(self, rng: RngLike, parameters: Sequence[Array], validate: bool) -> L:
        """Return the law. Probabilities that are not checked are weights, as they are in PyTorch."""
        if trace_of(*parameters):
            return cast(L, ShortRow(self.names, parameters, validate))
        names = ["weights" if x == "p" and not validate else x for x in self.names]
        return self.cls(rng, **dict(zip(names, parameters, strict=True)), validate=validate)

    def value(self, member: str, law: L, x: Array) -> Array:
        """Return a member."""
        if member == "kl_divergence" and x._size != law._size:
            raise ValueError(f"the other law must have {law._size} categories, got {x._size}")
        return super().value(member, law, x)


class CategoricalFamily(WeightedFamily[CategoricalDistribution]):
    """The categorical laws."""

    draws_indices = True

    def __init__(self, form: str) -> None:
        super().__init__(CategoricalDistribution, form)

    def has_second_slopes(self, member: str) -> bool:
        """Return whether a member has them."""
        return member.startswith("log_")

    def second_slopes(
        self, member: str, law: CategoricalDistribution, x: Array
    ) -> dict[tuple[int, int], Any]:
        """Return those of the logarithm of an event's probability."""
        with in_doubles(x, self.value(member, law, x)) as (xp, values):
            point, inside = (each[..., None] for each in values)
            categories, (_, log_rate) = _categories(xp, law), _logarithms(law)
            if member == "log_prob":
                planes = _second_slopes_of_counts(xp, law, xp.where(categories == point, 1.0, 0.0), 1.0)
            else:
                # It is the logarithm of the event's weight, less that of the whole row's.
                within = xp.where(
                    (categories > point) == (member == "log_sf"), xp.exp(log_rate - inside), 0.0
                )
                own = self.slopes_at_point(member, law, x)[1] if "logits" in self.names else 0.0
                planes = own, -within, within, xp.exp(log_rate), xp.exp(log_rate)
            return {(1, 1): where_possible(inside, *planes)}

    def slopes_at_point(self, member: str, law: CategoricalDistribution, x: Array) -> Sequence[Array]:
        """Differentiate the probability of an event, or its logarithm."""
        # The event's own, and then that of its complement unless it follows from the first.
        if member == "log_prob":
            logarithms = [law.logpmf(x)]
        else:
            logarithms = [law.logcdf(x), law.logsf(x)][:: -1 if member.endswith("sf") else 1]
        with in_doubles(x, *logarithms) as (xp, values):
            x, inside, *rest = (each[..., None] for each in values)
            outside = rest[0] if rest else xp.log(-xp.expm1(inside))
            categories, (_, log_rate) = _categories(xp, law), _logarithms(law)
            holds = categories == x if member == "log_prob" else (categories > x) == member.endswith("sf")
            if member in ("cdf", "sf"):
                return 0.0, xp.where(holds, xp.exp(log_rate + outside), -xp.exp(log_rate + inside))
            slopes = xp.where(holds, xp.exp((log_rate - inside) + outside), -xp.exp(log_rate))
            return 0.0, *where_possible(inside, slopes)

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


class MultinomialFamily(WeightedFamily[MultinomialDistribution]):
    """The multinomial laws."""

    event_rank = 1

    def __init__(self, form: str) -> None:
        super().__init__(MultinomialDistribution, form)

    def slopes_at_point(self, member: str, law: MultinomialDistribution, x: Array) -> Sequence[Array]:
        """Differentiate the logarithm of the mass."""
        with in_doubles(law.logpmf(x), as_operand(x, "x"), law._operands[0]) as (xp, (value, x, n)):
            n, (log_p, log_rate) = n[..., None], _logarithms(law)
            per_count, rate = _per_count(xp, law), xp.exp(log_rate)
            # The likeliest category's count is compared with n before either is rounded.
            most = per_count * ((x - n) - n * xp.expm1(log_p))
            slopes = xp.where(log_p > -0.5, most, xp.where(x == 0, 0.0, x * per_count) - n * rate)
            return 0.0, 0.0, *where_possible(value[..., None], slopes)

    def second_slopes(
        self, member: str, law: MultinomialDistribution, x: Array
    ) -> dict[tuple[int, int], Any]:
        """Return those of the logarithm of the mass."""
        with in_doubles(law.logpmf(x), as_operand(x, "x"), law._operands[0]) as (xp, (value, x, n)):
            planes = _second_slopes_of_counts(xp, law, x, n[..., None])
            return {(2, 2): where_possible(value[..., None], *planes)}

    def slopes_of_summary(
        self, member: str, laws: Sequence[MultinomialDistribution], wanted: Sequence[int]
    ) -> dict[int, Array]:
        """Differentiate a property or the divergence."""
        law, slopes = laws[0], dict.fromkeys(wanted, 0.0)
        value = self.value(member, law, laws[1] if laws[1:] else None)
        with in_doubles(value, law._operands[0]) as (xp, (value, n)):
            n, (log_p, log_rate) = xp.asarray(n)[..., None], _logarithms(law)
            p, rest, rate = xp.exp(log_p), -xp.expm1(log_p), xp.exp(log_rate)
            if member == "kl_divergence":
                trials = [each._one_trial() for each in laws]
                of_one = CategoricalFamily(trials[0]._names[0]).slopes_of_summary(member, trials, (0, 1))
                is_finite = xp.isfinite(xp.asarray(value))[..., None]
                return slopes | {2 * i + 1: xp.where(is_finite, n * of_one[i], np.nan) for i in (0, 1)}
            if member == "entropy":
                # A category's influence is the surprise at one more trial's falling there.
                others = law._marginal_family(None, xp.maximum(n - 1, 0), p, validate=False)
                effect = others.expect(xp.log1p) - log_p
                effect = effect - xp.sum(xp.where(p == 0, 0.0, p * effect), axis=-1, keepdims=True)
                return slopes | {1: xp.where(n * rate == 0, 0.0, n * rate * effect)}
            # The slope in a category's own probability.
            own = n if member == "mean" else n * (rest - p)
            if member == "standard_deviation":
                own = xp.where(value > 0, own / (2 * value), 0.0)
            return slopes | {1: by_others(own * rate * rest, -own * p, rate, p > 0.5)}


def _second_slopes_of_counts(xp: Any, law: Any, counts: Array, total: Array) -> tuple[Array, ...]:
    """Return those of the sum of each count times the logarithm of its probability."""
    log_p, log_rate = _logarithms(law)
    p, rest, rate, per_count = xp.exp(log_p), -xp.expm1(log_p), xp.exp(log_rate), _per_count(xp, law)
    if "logits" in law._names:
        own = -total * p * rest
    else:
        most = per_count**2 * ((total - counts) - total * rest * (1 + p))
        own = xp.where(p > 0.5, most, total * rate**2 - xp.where(counts == 0, 0.0, counts * per_count**2))
    return by_others(own, total * rate, rate, p > 0.5)


def _per_count(xp: Any, law: Any) -> Array:
    """Return the slope of the logarithm of each weight in its own entry."""
    if "logits" in law._names:
        return 1.0
    with in_doubles(law.weights) as (_, (weights,)):
        return 1 / weights


def _categories(xp: Any, law: Any) -> Array:
    return law.categories if isinstance(law, ShortRow) else xp.arange(float(law._size))


def _logarithms(law: Any) -> tuple[Array, Array]:
    """Return those of each category's probability, and of the mass that a unit of its entry adds."""
    if isinstance(law, ShortRow):
        log_p = law.log_share(law.weights)
        return log_p, log_p if "logits" in law._names else law.log_share(1.0)
    log_p = law._shares(True)
    if "logits" in law._names:
        return log_p, log_p
    with in_doubles(law.weights) as (xp, (weights,)):
        # This is one over the sum, which may itself overflow.
        return log_p, (log_p.max(axis=-1) - xp.log(weights.max(axis=-1)))[..., None]
