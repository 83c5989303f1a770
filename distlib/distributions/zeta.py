"""The zeta distribution."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import GREATEST_COUNT, Array
from distlib.core.storage import FLOAT64, STORAGES, Storage
from distlib.dispatch.domains import require
from distlib.dispatch.extents import Extent
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import CountRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily, KernelFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.zeta import ABOVE_ONE

# Beyond this exponent only the ranks 1 and 2 count, and the variance may underflow.
_STEEP = 200
# From this exponent on, fewer than one draw in 1e16 passes 2**53.
_COUNTABLE = 2


def _reach(exponent: Extent) -> tuple[float, float]:
    return 1, (1 + math.exp(70 / (exponent.least - 1)) if exponent.least >= _COUNTABLE else math.inf)


class _HeavyTailRule(CountRule):
    """The usual rule would refuse every type below an exponent of 2.9, so the widest ones are let off."""

    def needs_check(self, storage: Storage) -> bool:
        return storage is not FLOAT64

    def check(self, law: Any, storage: Storage) -> None:
        if storage.greatest_whole < GREATEST_COUNT:
            super().check(law, storage)
        elif storage is not FLOAT64:
            rule = (
                f"draws may pass 2**53, so {storage.name} needs an exponent of at least {_COUNTABLE} "
                "(ask for dtype='float64', or cut the tail off with ZipfDistribution)"
            )
            with law._in_doubles() as (_, (exponent,)):
                require(~((exponent > 1) & (exponent < _COUNTABLE)), rule, exponent=exponent)

    def sure_to_hold(self, law: KernelFamily, parameters: list[Extent], sizes: list[Extent]) -> Iterator[str]:
        yield from super().sure_to_hold(law, parameters, sizes)
        if parameters[0].least >= _COUNTABLE:
            yield from (
                name for name, storage in STORAGES.items() if storage.greatest_whole >= GREATEST_COUNT
            )


def _central_moment(xp: Any, exponent: Array, order: int) -> Array:
    """Return a central moment from the moments about one, where a steep law has nearly all its mass."""
    sums = [call_in(xp, "hurwitz_zeta", s=exponent - power, a=2.0) for power in range(order + 1)]
    total, moments = 1 + sums[0], [1.0]
    for _ in range(order):
        sums = [higher - lower for lower, higher in itertools.pairwise(sums)]
        moments.append(sums[0] / total)
    return sum(
        math.comb(order, j) * moment * (-moments[1]) ** (order - j) for j, moment in enumerate(moments)
    )


@family
class ZetaDistribution(DiscreteFamily, law="Zeta"):
    """The zeta distribution: Zipf's law with no last rank, which NumPy and SciPy call ``zipf``.

    The mass is ``k**-exponent / hurwitz_zeta(exponent, 1)`` for k from 1. The moment of order j is finite
    for an exponent above ``j + 1``.

    Below an exponent of 2 the draws may be too large to count, so `sample` needs ``dtype="float64"``. They
    are then exact up to 2**53, rounded beyond it, and infinite past the greatest double.

    Parameters
    ----------
    exponent : array_like
        Above 1.
    """

    exponent: Parameter = parameter(ABOVE_ONE)

    _family_support = Support(1, np.inf)
    _dtypes = _HeavyTailRule(_reach, unbounded=True)

    @staticmethod
    def _mean(xp: Any, exponent: Array) -> Array:
        first, total = (call_in(xp, "hurwitz_zeta", s=s, a=1.0) for s in (exponent - 1, exponent))
        return xp.where(exponent > 2, first / total, xp.inf)

    @staticmethod
    def _variance(xp: Any, exponent: Array) -> Array:
        return xp.where(exponent > 3, _central_moment(xp, exponent, 2), xp.inf)

    @staticmethod
    def _standard_deviation(xp: Any, exponent: Array) -> Array:
        deviation = xp.sqrt(ZetaDistribution._variance(xp, exponent))
        return xp.where(exponent > _STEEP, xp.exp2(-exponent / 2), deviation)

    @staticmethod
    def _skewness(xp: Any, exponent: Array) -> Array:
        third = xp.where(exponent > 4, _central_moment(xp, exponent, 3), xp.inf)
        return xp.where(
            exponent > _STEEP, xp.exp2(exponent / 2), third / _central_moment(xp, exponent, 2) ** 1.5
        )

    @staticmethod
    def _excess_kurtosis(xp: Any, exponent: Array) -> Array:
        fourth = xp.where(exponent > 5, _central_moment(xp, exponent, 4), xp.inf)
        return xp.where(
            exponent > _STEEP, xp.exp2(exponent), fourth / _central_moment(xp, exponent, 2) ** 2 - 3
        )

    @staticmethod
    def _entropy(xp: Any, exponent: Array) -> Array:
        return call_in(xp, "zeta_entropy", exponent=exponent)

    @staticmethod
    def _mode(xp: Any, exponent: Array) -> Array:
        return 1.0

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.near(exponent=1 + 1 / data.mean(lambda x: np.log(2 * x)))
