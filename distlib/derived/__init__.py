"""Laws that are made of other laws. Their methods and operators build them. Not public."""

from distlib.derived.affine import ContinuousAffine, DiscreteAffine
from distlib.derived.exp_log import Exp, Log
from distlib.derived.mixture import MixtureDistribution, ZeroInflated
from distlib.derived.order_statistic import ContinuousOrderStatistic, DiscreteOrderStatistic
from distlib.derived.truncated import ContinuousTruncated, DiscreteTruncated

__all__ = [
    "ContinuousAffine",
    "ContinuousOrderStatistic",
    "ContinuousTruncated",
    "DiscreteAffine",
    "DiscreteOrderStatistic",
    "DiscreteTruncated",
    "Exp",
    "Log",
    "MixtureDistribution",
    "ZeroInflated",
]
