"""Ranks families by how well they fit the same data."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distlib.dispatch.warnings import warn
from distlib.fitting.result import Fit
from distlib.fitting.table import table
from distlib.model.univariate import UnivariateDistribution


class Comparison(tuple[Fit[Any], ...]):
    """Fits of the same data, from the best AIC to the worst. It prints as a table."""

    __slots__ = ()

    def __repr__(self) -> str:
        lines = [["", "parameters", "log-likelihood", "AIC", "above best", ""]]
        for fit in self:
            figures = np.sum(fit._log_likelihood), _aic(fit), _aic(fit) - _aic(self[0])
            failed = np.count_nonzero(~np.asarray(fit._converged))
            note = "" if not failed else f"{failed:,} not converged" if fit.batch_shape else "not converged"
            lines.append([fit._name, str(fit._freedom), *(f"{x:.2f}" for x in figures), note])
        return table(lines)


def compare(data: ArrayLike, families: Iterable[type[UnivariateDistribution]], **options: Any) -> Comparison:
    """Fit each family to the same data, and rank the fits by AIC.

    Parameters
    ----------
    data : array_like
        For a batch of fits, the rank is by the sum of their AIC.
    families : iterable of classes
        A list with both continuous and discrete ones warns, since a density and a mass cannot be compared.
    **options
        As for `UnivariateDistribution.fit`. Each family takes those of the `fixed` parameters that it has.

    Returns
    -------
    Comparison
        A tuple of fits, with the best first. One that has not converged comes after all that have.
    """
    if isinstance(families, type) or not (listed := list(families)):
        raise ValueError(f"families must be a list of one or more classes, got {families!r}")
    for i, family in enumerate(listed):
        if not (isinstance(family, type) and issubclass(family, UnivariateDistribution)):
            raise TypeError(f"families must be classes of distributions, got {family!r} at index {i}")
    if len({getattr(family, "_is_discrete", None) for family in listed}) > 1:
        warn("a density and a mass have different units, so their AIC cannot be compared", UserWarning)
    fixed: Mapping[str, Any] = options.pop("fixed", None) or {}
    # Any name that no family has goes to them all, to be refused.
    shared = fixed.keys() - {name for family in listed for name in family._names}
    fits = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the .* fit did not converge", RuntimeWarning)
        for family in listed:
            own = {name: x for name, x in fixed.items() if name in shared or name in family._names}
            fits.append(family.fit(data, **(options | {"fixed": own} if own else options)))
    return Comparison(sorted(fits, key=lambda fit: (not (fit.batch_shape or fit._converged), _aic(fit))))


def _aic(fit: Fit[Any]) -> float:
    return float(np.sum(fit._criterion(2.0)))
