"""The Pareto distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import FloatRule
from distlib.model.kernel_family import ContinuousFamily


@family
class ParetoDistribution(ContinuousFamily, law="Pareto"):
    """The Pareto distribution, with ``P(X > x) = (scale / x) ** shape``.

    Parameters
    ----------
    scale : array_like
        The lower end of the support, above 0.
    shape : array_like
        The tail index, above 0.
    """

    scale: Parameter = parameter(POSITIVE)
    shape: Parameter = parameter(POSITIVE)

    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, scale: Array, shape: Array) -> Array:
        return xp.where(shape > 1, scale * (shape / (shape - 1)), xp.inf)

    @staticmethod
    def _standard_deviation(xp: Any, scale: Array, shape: Array) -> Array:
        return xp.where(shape > 2, scale / (shape - 1) * xp.sqrt(shape / (shape - 2)), xp.inf)
