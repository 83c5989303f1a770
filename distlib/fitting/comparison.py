"""Ranks families by how well they fit the same data."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array, Values
from distlib.dispatch.intake import to_host
from distlib.dispatch.warnings import warn
from distlib.fitting.result import Fit
from distlib.fitting.table import table
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import Arguments, with_mask
from distlib.likelihood.observations import SupportError
from distlib.model.univariate import UnivariateDistribution


class Comparison(tuple[Fit[Any], ...]):
    """Fits of the same data, from the best AIC to the worst. It prints as a table.

    Attributes
    ----------
    set_aside : mapping
        For each family that could not have given the data, by name, the reason.
    p_values : tuple or None
        If they were asked for, that of each fit's `Fit.goodness_of_fit`, in the same order.
    """

    set_aside: Mapping[str, str] = MappingProxyType({})
    p_values: tuple[Values, ...] | None = None

    def __repr__(self) -> str:
        lines, totals = [["", "parameters", "log-likelihood", "AIC", "above best", ""]], _totals(self)
        for fit, (log_likelihood, aic) in zip(self, totals, strict=True):
            figures, failed = (log_likelihood, aic, aic - totals[0][1]), _failures(fit)
            note = "" if not failed else f"{failed:,} not converged" if fit.batch_shape else "not converged"
            freedom = np.max(fit._freedom, initial=0)
            lines.append([fit._name, str(freedom), *(f"{x:.2f}" for x in figures), note])
        if self.p_values is not None:
            # For a batch, the number of fits that are rejected says most.
            is_batch = bool(self[0].batch_shape)
            cells = (f"{int((p <= 0.05).sum()):,}" if is_batch else f"{p:.3f}" for p in self.p_values)
            for line, cell in zip(lines, ["p ≤ 0.05" if is_batch else "p-value", *cells], strict=True):
                line.insert(-1, cell)
        reasons = (f"{name} is set aside: {reason}" for name, reason in self.set_aside.items())
        return "\n".join([table(lines), *reasons])


def compare(
    data: ArrayLike,
    families: Iterable[type[UnivariateDistribution]],
    *,
    p_values: bool = False,
    **options: Any,
) -> Comparison:
    """Fit each family to the same data, and rank the fits by AIC.

    Parameters
    ----------
    data : array_like
        For a batch, the rank is by the sum of the AIC, over the fits in which every family converged.
    families : iterable of classes
        A list with both continuous and discrete ones warns, since a density and a mass cannot be compared.
    p_values : bool
        Whether to test each fit too, by `Fit.goodness_of_fit`, since the best of them may still fit badly.
        The tests draw from `rng`.
    **options
        As for `UnivariateDistribution.fit`. Each family takes those of the `fixed` parameters and of the
        `covariates` that it has. Any `covariates` must name a parameter of every family.

    Returns
    -------
    Comparison
        A tuple of fits, with the best first. One that has not converged comes after all that have, and in a
        batch fewer failures come first. A family whose support excludes the data is left out and named in
        ``set_aside``, as is a law of angles if the data span more than a turn.

    Raises
    ------
    ValueError
        If no family has a fit that converged.
    """
    if isinstance(families, type) or not (listed := list(families)):
        raise ValueError(f"families must be a list of one or more classes, got {families!r}")
    for i, family in enumerate(listed):
        if not (isinstance(family, type) and issubclass(family, UnivariateDistribution)):
            raise TypeError(
                f"families must be classes of univariate distributions, got {family!r} at index {i}. "
                "For laws of vectors, call each one's fit, and compare their aic"
            )
    _require_covariates_for_all(options.get("covariates"), listed)
    if len({getattr(family, "_is_discrete", None) for family in listed}) > 1:
        warn("a density and a mass have different units, so their AIC cannot be compared", UserWarning)
    if p_values not in (False, True):
        raise TypeError(f"p_values must be True or False, got {p_values!r}")
    fits, set_aside = [], {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the .* fit did not converge", RuntimeWarning)
        for family in listed:
            own = {
                key: _own(options[key], family, listed) for key in ("fixed", "covariates") if key in options
            }
            try:
                if period := family._period:
                    _require_one_turn(period, data, options)
                fits.append(family.fit(data, **options | own))
            except SupportError as error:
                set_aside[family.__name__.removesuffix("Distribution")] = str(error)
    if not any(np.any(fit._converged) or not fit._size.size for fit in fits):
        reasons = [*set_aside.values(), *(f"{fit._name} has no maximum" for fit in fits)]
        raise ValueError(f"no family fits the data: {'; '.join(reasons)}")
    ranks = [(_failures(fit), np.nan_to_num(aic)) for fit, (_, aic) in zip(fits, _totals(fits), strict=True)]
    comparison = Comparison(fits[i] for i in sorted(range(len(fits)), key=ranks.__getitem__))
    comparison.set_aside = set_aside
    if p_values:
        progress = options.get("progress", False)
        comparison.p_values = tuple(fit.goodness_of_fit(progress=progress).p_value for fit in comparison)
    return comparison


def _own(named: Any, family: type[UnivariateDistribution], listed: Sequence[Any]) -> Any:
    """Return the entries for one family. What is no family's goes to them all, to be taken or refused."""
    if not isinstance(named, Mapping):
        return named
    others = {name for other in listed for name in other._names} - set(family._names)
    return {name: x for name, x in named.items() if str(name).partition(".")[0] not in others}


def _require_covariates_for_all(covariates: Any, listed: Sequence[Any]) -> None:
    """Refuse to rank a regression against a family that the covariates pass by."""
    named = set(covariates) if isinstance(covariates, Mapping) else set()
    bare = [family for family in listed if named.isdisjoint(family._names)]
    if 0 < len(bare) < len(listed):
        raise ValueError(
            f"covariates must name a parameter of every family, got {list(covariates)}, of which "
            f"{bare[0].__name__} has none: add the same columns for one of {list(bare[0]._names)}"
        )


def _failures(fit: Fit[Any]) -> int:
    return int(np.count_nonzero(~np.asarray(fit._converged)))


def _totals(fits: Sequence[Fit[Any]]) -> list[tuple[float, float]]:
    """Return each log-likelihood and AIC, summed over the fits of a batch that all can be judged on."""
    common = np.asarray(True)
    # A family that has failed wherever better ones converged has no say in that.
    for fit in sorted(fits, key=_failures):
        if (common & fit._converged).any():
            common = common & fit._converged

    def total(values: Array) -> float:
        return float(np.sum(np.where(common, values, 0)))

    return [(total(fit._log_likelihood), total(fit._criterion(2.0))) for fit in fits]


def _require_one_turn(period: float, data: ArrayLike, options: Mapping[str, Any]) -> None:
    """Refuse wider data, which wrapped onto one turn would get a density that no other law can match."""
    given = Arguments.of({"data": data, "weights": options.get("weights")}, {}, options.get("axis", 0))
    with computing_on("cpu"):
        arrays = given.each(lambda x: to_host(with_mask(x, "data"))).unmasked("cpu").arrays
        x = np.where((arrays.get("weights", 1) > 0) & np.isfinite(arrays["data"]), arrays["data"], np.nan)
        greatest, negated_least = (np.fmax.reduce(a, given.axis, float, initial=-np.inf) for a in (x, -x))
        spans = greatest + negated_least
    # In float32, pi is a little more than half a turn.
    if (span := spans.max(initial=0)) > period * (1 + 2**-22):
        raise SupportError(f"angles must lie within one turn of {period:.6g}, got data that span {span:.6g}")
