"""The categorical distribution."""

from __future__ import annotations

from distlib.model.declaration import Parameter, family, parameter
from distlib.multivariate.finite import Finite
from distlib.multivariate.weighted import LOGITS, WEIGHTS, BoundRule, Weighted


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

    _dtypes = BoundRule(lambda law: law.support_upper_bound, lambda law: law._size - 1)
