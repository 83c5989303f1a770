"""Between a coordinate's tail and the standard t or normal variable behind it, as flat values.

With few degrees of freedom that variable overflows at ordinary levels. So it is held as ``t * exp(excess)``,
where the excess is zero until `t` is so far out that its tail is a power law to the last digit.
"""

from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.distributions.normal import NormalDistribution
from distlib.distributions.t import TDistribution
from distlib.flat.arrays import filled, module_of, patched, where
from distlib.flat.scaled import Tail
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate import elliptical
from distlib.multivariate.factor import Factor

_LOG_FAR = 250.0


class Latent(NamedTuple):
    """The number ``t * exp(excess)``."""

    t: Array
    excess: Array

    @classmethod
    def of_product(cls, z: Array, log_radius: Array) -> "Latent":
        """Return ``z * exp(log_radius)``."""
        held = np.minimum(log_radius, _LOG_FAR)
        return cls(z * call("exp_in_one", x=held), log_radius - held)

    @classmethod
    def at(cls, level: Tail, df: Array) -> "Latent":
        """Return the quantile at a level, neither side of which is zero."""
        far = call("exp_in_one", x=filled(_LOG_FAR, df))
        shortfall = standard(df)._tail(far).small.over(level.small).log()
        is_beyond = (shortfall > 0) & (df < np.inf)
        within = patched(where(level.is_upper, far, -far), ~is_beyond, _quantile, level, df)
        return cls(within, where(is_beyond, shortfall / df, 0.0))

    def tail(self, df: Array) -> Tail:
        """Return both sides of it."""

        def of_t(latent: Latent, df: Array) -> Tail:
            tail: Tail = standard(df)._tail(latent.t)
            return tail._replace(hi=tail.hi - df * latent.excess)

        of_normal: Tail = standard()._tail(self.t)
        return patched(of_normal, df < np.inf, of_t, self, df)

    def log_density(self, df: Array) -> Array:
        """Return the logarithm of its own density, but for the part that `log_joint_density` has."""
        return standard(df)._density(self.t).log()


def latent_at(law: UnivariateDistribution, x: Array, df: Array) -> tuple[Array, Array, Array]:
    """Return the latent variable at x, and the logarithm of the law's density over that variable's.

    At an end of the support the variable is infinite, and its density is taken at zero.
    """
    level = Tail(*filled(law._tail(x), x))
    is_end = level.small.is_zero()
    latent = patched(Latent(filled(0.0, x), filled(0.0, x)), ~is_end, Latent.at, level, df)
    rest = law._density(x).log() - latent.log_density(df)
    return where(is_end, np.inf, latent.t), latent.excess, rest


def log_joint_density(latents: Latent, df: Array, factor: Factor) -> Array:
    """Return the logarithm of the density of vectors, times ``exp((df + 1) * excess)`` for each coordinate.

    That factor is what `Latent.log_density` leaves out. Both arrays have coordinates on their last axis.
    """
    xp, (t, excess), length = module_of(latents.t), latents, latents.t.shape[-1]
    top, centre = excess.max(axis=-1), xp.broadcast_to(xp.zeros(()), (length,))
    joint = elliptical.log_density(t * call("exp_in_one", x=excess - top[..., None]), df, centre, factor)
    total = sum(excess[..., i] for i in range(length))
    return joint + xp.where(top > 0, df * (total - top) + (total - length * top), 0.0)


def _quantile(level: Tail, df: Array) -> Array:
    return patched(standard()._quantile(level), df < np.inf, lambda p, n: standard(n)._quantile(p), level, df)


def standard(df: Array = None) -> Any:
    """Return the standard t law, or without `df` the normal."""
    return NormalDistribution() if df is None else TDistribution(None, df, validate=False)
