"""The categorical distribution."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from distlib.core.tracing import untraced
from distlib.dispatch.labels import Labels, require_categories_in_order
from distlib.finite.law import Finite
from distlib.finite.short_row import draw_categories
from distlib.finite.weighted import LOGITS, WEIGHTS, BoundRule, Weighted
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.random.context import RngLike

if TYPE_CHECKING:
    from distlib.fitting.result import Fit


@family
class CategoricalDistribution(Weighted, Finite):
    """One of the categories 0, 1, 2, ..., each with a probability of its own.

    Give one of the three parameters, with the categories along its last axis. Each of the others then reads
    as the probabilities, or for `logits` their logarithms.

    Parameters
    ----------
    p : array_like, optional
        Probabilities, whose sum is 1 within the rounding of their dtype. They are divided by that sum.
    weights : array_like, optional
        In proportion to those: at least 0, not all 0, and of any scale.
    logits : array_like, optional
        The logarithms of such weights, of which any but one may be -inf.

    Examples
    --------
    >>> float(CategoricalDistribution(logits=[0, -2000, 0]).logpmf(1).round(4))
    -2000.6931
    """

    p: Parameter = parameter(WEIGHTS, None, event_rank=1)
    weights: Parameter = parameter(WEIGHTS, None, event_rank=1, kw_only=True)
    logits: Parameter = parameter(LOGITS, None, event_rank=1, kw_only=True)

    _twin_name, _twin_counts = "Categorical", ()
    _dtypes = BoundRule(lambda law: law.support_upper_bound, lambda law: law._size - 1)
    _has_coordinates = True
    _draw_few = staticmethod(draw_categories)

    def _kept(self, labels: Labels) -> Labels:
        require_categories_in_order(labels)
        return super()._kept(labels)

    @classmethod
    @untraced
    def fit(  # type: ignore[override]
        cls,
        data: ArrayLike,
        *,
        axis: int | str = 0,
        weights: ArrayLike | None = None,
        categories: int | None = None,
        fixed: Mapping[str, ArrayLike] | None = None,
        rng: RngLike = None,
    ) -> Fit[Self]:
        """Fit `p` by maximum likelihood: it is each category's share of the observations.

        Parameters
        ----------
        data : array_like
            Whole numbers from 0.
        axis : int or str
            That of the observations, or its name in xarray data. The other axes are independent fits.
        weights : array_like, optional
            A frequency for each observation. A weight of 0 or a mask drops it, even if it is NaN.
        categories : int, optional
            How many there are. By default one more than the greatest that is observed.
        fixed : dict, optional
            `p`, which leaves only the log-likelihood to find.
        rng : optional
            The fitted law's generator.
        """
        from distlib.vector_fitting.categories import fit_categorical

        return fit_categorical(cls, data, axis, weights, categories, fixed, rng)
