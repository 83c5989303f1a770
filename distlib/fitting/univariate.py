"""Fits a univariate model, from a caller's arguments to the result."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import PROBABILITY
from distlib.dispatch.labels import without_axis
from distlib.fitting.prediction import RegressionFit, first_along
from distlib.fitting.result import Fit, on_device
from distlib.fitting.source import Source
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import COLUMN, Arguments, Named, checked_fixed, on_host
from distlib.likelihood.covariates import Table, coefficients_of, with_covariates
from distlib.likelihood.guesses import typical
from distlib.likelihood.mixtures import ZeroInflatedModel, mixture_in
from distlib.likelihood.models import Model
from distlib.likelihood.observations import advice_on_zeros
from distlib.likelihood.regression import RegressionModel, require_smooth
from distlib.likelihood.shifted import ShiftedModel
from distlib.parameters.parametrized import labelled
from distlib.random.context import as_generator
from distlib.search.batches import solved
from distlib.search.verdict import Solution

_SEPARATED = (
    ". Nor have data that the covariates separate, as where a group's outcomes are all alike, its counts all "
    "zero or its values all censored"
)
_UNSHIFTED = (
    ". With a shift, there is none if the data pile up at their least value, or are skewed to the left"
)


def fit(
    model: Model,
    data: Any,
    *,
    axis: int | str = 0,
    weights: Any = None,
    right_censored: Any = None,
    left_censored: Any = None,
    upper: Any = None,
    truncation: Any = None,
    fixed: Mapping[str, Any] | None = None,
    exposure: Any = None,
    covariates: Mapping[str, Any] | None = None,
    zero_inflated: bool = False,
    shifted: bool = False,
    rng: Any = None,
    progress: bool = False,
) -> Fit[Any]:
    """Do the work of `UnivariateDistribution.fit`."""
    if exposure is not None and not model.search.exposed:
        raise ValueError(f"exposure needs a Poisson or gamma-Poisson family, got {model.name}")
    for name, flag, added in (
        ("zero_inflated", zero_inflated, "zero_probability"),
        ("shifted", shifted, "shift"),
    ):
        if flag not in (False, True, None):
            raise TypeError(f"{name} must be True or False, got {flag!r}: to set it, fix {added}")
    if shifted:
        model = ShiftedModel(model)
    if zero_inflated:
        model = ZeroInflatedModel(model)
    arrays = {"data": data, "weights": weights, "upper": upper, "exposure": exposure}
    arrays |= {"right_censored": right_censored, "left_censored": left_censored} | _window(truncation)
    tables = _tables(model, covariates, truncation is not None)
    given = Arguments.of(arrays, _checked(model, fixed, tables), axis)
    if tables:
        given, predictors = with_covariates(given, tables, model.domains)
        model = RegressionModel(model, predictors, given.fixed)
    rng = as_generator(rng)
    solution = solved(model, given, getattr(rng, "_threads", None), progress)
    with computing_on("cpu"):
        result = result_of(model, given, solution, rng)
        is_lost = not given.batch_shape and not solution.converged
        advice = advice_on_zeros(model, given.unmasked("cpu", ()).arrays) if is_lost else ""
        return result._warned(advice or _SEPARATED * bool(tables) + _UNSHIFTED * bool(shifted))


def _window(truncation: Any) -> Named:
    if truncation is None:
        return {}
    try:
        low, high = truncation
    except (TypeError, ValueError):
        raise TypeError(f"truncation must be a pair (low, high), got {truncation!r}") from None
    return {
        "truncation[0]": -math.inf if low is None else low,
        "truncation[1]": math.inf if high is None else high,
    }


def _tables(model: Model, covariates: Any, is_truncated: bool) -> dict[str, Table]:
    """Return each parameter's covariates, in the order of the parameters. One that has None has none."""
    if covariates is None:
        return {}
    if not isinstance(covariates, Mapping):
        example = f"{{{next(iter(model.domains))!r}: X}}"
        raise TypeError(f"covariates must map parameters to their columns, as {example} does")
    mixture = mixture_in(model)
    covariates = mixture.everywhere(covariates) if mixture else covariates
    names = [name for name in model.domains if not (mixture and name in mixture.shares)]
    if unknown := [name for name in covariates if name not in names]:
        raise ValueError(f"covariates must name parameters among ({', '.join(names)}), got {unknown[0]!r}")
    names = [name for name in names if covariates.get(name) is not None]
    for name in names:
        require_smooth(model, name, is_truncated)
    return {name: Table.of(covariates[name], name) for name in names}


def _checked(model: Model, fixed: Any, tables: Mapping[str, Table]) -> Named:
    names = [*model.domains, *(x for name, table in tables.items() for x in coefficients_of(name, table))]
    if mixture := mixture_in(model):
        own = [name for name in names if name not in mixture.shares]
        bare = [name.partition("].")[2] or name for name in own]
        known = mixture.spelt_out(checked_fixed(fixed, dict.fromkeys([*own, *bare, "weights"])), own)
    else:
        known = checked_fixed(fixed, names)
    if both := [name for name in tables if name in known]:
        raise ValueError(f"{both[0]} cannot be fixed and have covariates: fix {both[0]}.intercept or a slope")
    for name, domain in model.domains.items():
        if domain.whole and name not in known:
            raise ValueError(f"{name} is a whole number, and must be given: fixed={{{name!r}: ...}}")
    return known


def result_of(model: Model, given: Arguments, found: Solution, rng: Any) -> Fit[Any]:
    """Return what users see of a solution."""
    names = [name for name in model.domains if name not in given.fixed]
    device, axis = device_of(given.everything) or "cpu", given.axis
    fixed = {name: _usable(x, model.domains[name]) for name, x in given.fixed.items()}
    keeps_axis = any(x.shape[axis] > 1 for x in fixed.values())
    kept = found.values.reshape(*given.shape[:axis], 1, *found.values.shape[axis:])
    parameters = _by_name(names, kept) | fixed
    kind: Callable[..., Fit[Any]] = Fit
    # Unchecked, a law whose parameters are NaN gives NaN.
    base, validate = model, not np.isnan(found.values).any()
    if isinstance(model, RegressionModel):
        kind = functools.partial(RegressionFit._of, model, given, parameters)
        centres = {name: np.zeros([1] * len(given.shape)) for name in given.known if name.startswith(COLUMN)}
        parameters = model.natural({name: first_along(x, axis) for name, x in parameters.items()} | centres)
        base, keeps_axis, validate = model.base, True, False
    if not keeps_axis:
        parameters = {name: x.squeeze(axis) for name, x in parameters.items()}
    if not names:
        first = next(iter(parameters))
        batch = given.shape if keeps_axis else given.batch_shape
        parameters[first] = np.broadcast_to(parameters[first], batch)
        if base is not model:
            parameters[first] = first_along(parameters[first], axis)
    placed = {name: on_device(x, device) for name, x in parameters.items()}
    law = base.law(placed, rng=rng, validate=validate)
    law = labelled(law, given.labels if keeps_axis else without_axis(given.labels, axis, len(given.shape)))

    values = _by_name(names, model.reported(found.estimates))
    root, has_error = model.reported(found.root.swapaxes(-1, -2)).swapaxes(-1, -2), found.has_error
    if mixture := mixture_in(model):
        values, root, has_error = mixture.with_weights(values, root, has_error)
    flat_errors = np.where(has_error, np.hypot.reduce(root, -1, initial=0), np.nan)
    covariance = np.where(
        has_error[..., None] & has_error[..., None, :], root @ root.swapaxes(-1, -2), np.nan
    )
    errors, start = {}, 0
    for name, x in values.items():
        length = math.prod(x.shape[found.size.ndim :])
        errors[name], start = flat_errors[..., start : start + length].reshape(x.shape), start + length
    return kind(
        law=law,
        estimates=values,
        errors=errors,
        covariance=covariance,
        log_likelihood=found.log_likelihood,
        size=found.size,
        converged=found.converged,
        domains={name: model.domains.get(name, PROBABILITY) for name in values},
        freedom=found.freedom,
        device=device,
        kept_axis=axis if keeps_axis else None,
        source=Source.of(model, given, found, getattr(rng, "_threads", None)),
    )


def _by_name(names: list[str], values: Array) -> Named:
    """Return the entries along the last axis."""
    return {name: values[..., j][()] for j, name in enumerate(names)}


def _usable(fixed: Array, domain: Any) -> Array:
    """Return a fixed parameter on the host, with a valid value wherever a dropped observation had none."""
    x = on_host(fixed)
    is_valid = (x >= domain.low) & (x <= domain.high) & ((np.floor(x) == x) | (not domain.whole))
    return np.where(is_valid, x, x[is_valid].max() if is_valid.any() else math.ceil(typical(domain)))
