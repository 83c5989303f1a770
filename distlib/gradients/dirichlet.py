"""The slopes of the Dirichlet law. Its moments and its draws have those of its beta marginals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.storage import Storage
from distlib.core.symbols import Symbol, seldom_any, trace_of
from distlib.cpu.instruction_sets import ROW_KERNELS
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import call, in_doubles
from distlib.finite.weighted import rounding_of_sum
from distlib.flat.arrays import module_of, where
from distlib.gradients.family import Family, where_possible
from distlib.gradients.linear import by_others
from distlib.gradients.special_slopes import slopes_of_beta_divergence
from distlib.gradients.univariate import UnivariateFamily
from distlib.multivariate.dirichlet import DirichletDistribution, _others, divergence, log_density
from distlib.numerics.polygamma import rise_of_gap, trigamma_gap

_MARGINAL = UnivariateFamily(DirichletDistribution._marginal_family)


class DirichletFamily(Family[DirichletDistribution]):
    """The Dirichlet laws."""

    event_rank = 1

    def __init__(self) -> None:
        super().__init__(DirichletDistribution)

    def value(self, member: str, law: DirichletDistribution, x: Array) -> Array:
        """Return a member."""
        if not trace_of(alpha := law.alpha):
            return super().value(member, law, x)
        if member == "log_prob":
            return log_density(x, alpha, rounding_of_sum(x, law._length))
        seldom_any(~self.is_valid(law))
        if member != "kl_divergence":
            return getattr(law, f"_{member}")(np, alpha)
        seldom_any(~self.is_valid(x))
        return divergence(np, alpha, x.alpha)

    def traced_draws(
        self, law: DirichletDistribution, placement: Sequence[Symbol], storage: Storage
    ) -> Symbol:
        """Return the symbol of the sampler's draws."""
        name, scratch = ROW_KERNELS["draw_dirichlet"].name, 2 * law._length + 2
        return placement[0].trace.step(name, law.alpha, *placement, variant=storage.code, scratch=scratch)

    def ends(self, law: DirichletDistribution) -> tuple[float, float] | None:
        """Return those of each proportion, unless there is only one."""
        return (0.0, 1.0) if law._length > 1 else None

    def slopes_at_point(self, member: str, law: DirichletDistribution, x: Array) -> Sequence[Array]:
        """Differentiate the logarithm of the density."""
        with in_doubles(self.value(member, law, x), as_operand(x, "x"), law.alpha) as (_, (value, x, alpha)):
            (x, others), (alpha, rest) = _with_others(law, x, alpha)
            in_alpha = (
                _log_share(x, others) - _log_share(alpha, rest) + rise_of_gap(alpha, alpha + rest, rest)
            )
            return where_possible(value[..., None], where(alpha == 1, 0.0, (alpha - 1) / x), in_alpha)

    def second_slopes(self, member: str, law: DirichletDistribution, x: Array) -> dict[tuple[int, int], Any]:
        """Return those of the logarithm of the density."""
        with in_doubles(self.value(member, law, x), as_operand(x, "x"), law.alpha) as (_, (value, x, alpha)):
            ((alpha, rest),) = _with_others(law, alpha)
            total = alpha + rest
            own = rise_of_gap(alpha, total, rest, 1) - rest / total / alpha
            of_total, in_x = call("trigamma", x=total), where(alpha == 1, 0.0, (1 - alpha) / x / x)
            in_x, across, own, of_total = where_possible(value[..., None], in_x, 1 / x, own, of_total)
            return {(0, 0): in_x, (0, 1): across, (1, 1): by_others(own, of_total, 1.0, alpha > rest)}

    def slopes_of_summary(
        self, member: str, laws: Sequence[DirichletDistribution], wanted: Sequence[int]
    ) -> dict[int, Array]:
        """Differentiate a property or the divergence."""
        law, value = laws[0], self.value(member, laws[0], laws[1] if laws[1:] else None)
        with in_doubles(value, *(each.alpha for each in laws)) as (xp, (value, *alphas)):
            (alpha, rest), *other = _with_others(law, *alphas)
            if other:
                slopes: Sequence[Array] = slopes_of_beta_divergence(
                    alpha, rest, *other[0], _others(xp, other[0][0] - alpha)
                )
            elif member == "entropy":
                # Each trigamma is taken without its 1 / x, since those cancel.
                total = alpha + rest
                of_total = (total - law._length) * trigamma_gap(total) - law._length / total
                slopes = [of_total - ((alpha - 1) * trigamma_gap(alpha) - 1 / alpha)]
            elif law._length == 1:
                return {0: 0.0}
            else:
                marginals = _MARGINAL.law(law.rng, (alpha, rest), False)
                own, of_rest = _MARGINAL.slopes_of_summary(member, [marginals], (0, 1)).values()
                return {0: by_others(own, of_rest, 1.0, alpha > rest)}
            return {i: where(np.isfinite(value)[..., None], slopes[i], np.nan) for i in wanted}

    def slopes_of_draws(self, law: DirichletDistribution, x: Array) -> Sequence[Array]:
        """Let each proportion move as a beta draw would, and the others share out what is left."""
        if law._length == 1:
            return [0.0]
        with in_doubles(x, law.alpha) as (_, (x, alpha)):
            (x, others), (alpha, rest) = _with_others(law, x, alpha)
            # What lies near one is measured from there, in the mirrored law.
            is_most = x >= others
            seen = _MARGINAL.law(law.rng, where(is_most, (rest, alpha), (alpha, rest)), False)
            in_first, in_second = _MARGINAL.slopes_of_draws(seen, np.minimum(x, others))
            # This is the slope of -log(1 - x).
            speed = where(np.minimum(x, others) == 0, 0.0, where(is_most, -in_second, in_first) / others)
            return [by_others(speed * others, -x, speed, is_most)]


def _with_others(law: DirichletDistribution, *vectors: Array) -> list[tuple[Array, Array]]:
    """Return each array with its last axis at full length, and the sums of all entries but each."""
    xp = module_of(*vectors)
    full = (xp.broadcast_to(x, (*x.shape[:-1], law._length)) for x in vectors)
    return [(x, _others(xp, x)) for x in full]


def _log_share(share: Array, rest: Array) -> Array:
    return where(share > rest, -np.log1p(rest / share), np.log(share) - np.log(share + rest))
