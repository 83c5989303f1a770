"""Fits a univariate model, from a caller's arguments to the result."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import PROBABILITY
from distlib.dispatch.intake import to_host
from distlib.dispatch.labels import without_axis
from distlib.fitting.arguments import Arguments, Named, checked_fixed, with_mask
from distlib.fitting.batches import solved
from distlib.fitting.guesses import typical
from distlib.fitting.mixtures import MixtureModel, ZeroInflatedModel
from distlib.fitting.models import Model
from distlib.fitting.observations import advice_on_zeros
from distlib.fitting.result import Fit, on_device
from distlib.fitting.search import Solution
from distlib.fitting.source import Source
from distlib.flat.chunks import computing_on
from distlib.parameters.parametrized import labelled
from distlib.random.context import as_generator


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
    zero_inflated: bool = False,
    rng: Any = None,
    progress: bool = False,
) -> Fit[Any]:
    """Do the work of `UnivariateDistribution.fit`."""
    if exposure is not None and not model.search.exposed:
        raise ValueError(f"exposure needs a Poisson or gamma-Poisson family, got {model.name}")
    if zero_inflated not in (False, True, None):
        raise TypeError(
            f"zero_inflated must be True or False, got {zero_inflated!r}: to set it, fix zero_probability"
        )
    if zero_inflated:
        model = ZeroInflatedModel(model)
    arrays = {"data": data, "weights": weights, "upper": upper, "exposure": exposure}
    arrays |= {"right_censored": right_censored, "left_censored": left_censored} | _window(truncation)
    given = Arguments.of(arrays, _checked(model, fixed), axis)
    rng = as_generator(rng)
    solution = solved(model, given, getattr(rng, "_threads", None), progress)
    with computing_on("cpu"):
        result = _result(model, given, solution, rng)
    is_lost = not result.batch_shape and not solution.converged
    advice = advice_on_zeros(model, given.unmasked("cpu", ()).arrays) if is_lost else ""
    with computing_on("cpu"):
        return result._warned(advice)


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


def _checked(model: Model, fixed: Any) -> Named:
    if mixture := _mixture_in(model):
        own = [name for name in model.domains if name not in mixture.shares]
        bare = [name.rpartition(".")[2] for name in own]
        known = mixture.spelt_out(checked_fixed(fixed, dict.fromkeys([*own, *bare, "weights"])))
    else:
        known = checked_fixed(fixed, model.domains)
    for name, domain in model.domains.items():
        if domain.whole and name not in known:
            raise ValueError(f"{name} is a whole number, and must be given: fixed={{{name!r}: ...}}")
    return known


def _mixture_in(model: Model) -> MixtureModel | None:
    inner = model.base if isinstance(model, ZeroInflatedModel) else model
    return inner if isinstance(inner, MixtureModel) else None


def _result(model: Model, given: Arguments, found: Solution, rng: Any) -> Fit[Any]:
    names = [name for name in model.domains if name not in given.fixed]
    device, axis = device_of(given.everything) or "cpu", given.axis
    values = dict(zip(names, np.moveaxis(found.values, -1, 0), strict=True))
    fixed = {name: _usable(x, model.domains[name]) for name, x in given.fixed.items()}
    keeps_axis = any(x.shape[axis] > 1 for x in fixed.values())
    parameters = {name: np.expand_dims(x, axis) for name, x in values.items()} | fixed
    if not keeps_axis:
        parameters = {name: np.squeeze(x, axis) for name, x in parameters.items()}
    if not names:
        first = next(iter(parameters))
        batch = given.shape if keeps_axis else given.batch_shape
        parameters[first] = np.broadcast_to(parameters[first], batch)
    placed = {name: on_device(x, device) for name, x in parameters.items()}
    # Unchecked, a law whose parameters are NaN gives NaN.
    law = model.law(placed, rng=rng, validate=not np.isnan(found.values).any())
    law = labelled(law, given.labels if keeps_axis else without_axis(given.labels, axis, len(given.shape)))

    values = dict(zip(names, np.moveaxis(found.estimates, -1, 0), strict=True))
    root, has_error = found.root, found.has_error
    if mixture := _mixture_in(model):
        values, root, has_error = mixture.with_weights(values, root, has_error)
    flat_errors = np.where(has_error, np.hypot.reduce(root, -1, initial=0), np.nan)
    covariance = np.where(
        has_error[..., None] & has_error[..., None, :], root @ root.swapaxes(-1, -2), np.nan
    )
    errors, start = {}, 0
    for name, x in values.items():
        length = math.prod(x.shape[found.size.ndim :])
        errors[name], start = flat_errors[..., start : start + length].reshape(x.shape), start + length
    return Fit(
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
        source=Source(model, given, found, getattr(rng, "_threads", None)),
    )


def _usable(fixed: Array, domain: Any) -> Array:
    """Return a fixed parameter on the host, with a valid value wherever a dropped observation had none."""
    x: Array = np.ma.filled(np.ma.asarray(to_host(with_mask(fixed, "fixed")), float), np.nan)
    is_valid = (x >= domain.low) & (x <= domain.high) & ((np.floor(x) == x) | (not domain.whole))
    return np.where(is_valid, x, x[is_valid].max() if is_valid.any() else math.ceil(typical(domain)))
