"""Checks that two fits are of the same observations, and that one's columns hold the other's."""

from __future__ import annotations

from typing import Any

import numpy as np

from distlib.checking.nesting import Terms, not_nested
from distlib.core.arrays import Array
from distlib.fitting.prediction import RegressionFit
from distlib.fitting.result import Fit
from distlib.fitting.source import Source
from distlib.likelihood.arguments import COLUMN, Named, on_host
from distlib.likelihood.models import FamilyModel


def require_same_data(null: Fit[Any], full: Fit[Any]) -> None:
    """Refuse fits of different observations."""
    if not (is_equal := np.isclose(null._size, full._size, rtol=1e-9, atol=0)).all():
        a, b = (x[~is_equal].flat[0] for x in np.broadcast_arrays(null._size, full._size))
        raise _different(f"got {a:,.10g} and {b:,.10g} observations")
    if (a := null._outline.event_shape) != (b := full._outline.event_shape):
        raise _different(f"got observations of the shapes {a} and {b}")
    sources = [fit._source for fit in (null, full) if fit._source is not None]
    if len(sources) == 2 and all(isinstance(x, Source) for x in sources):
        _require_same_numbers(null, full)
        _require_spanned(null, full)
    elif len(sources) == 2 and not any(isinstance(x, Source) for x in sources):
        x, y = map(_digest_of_vectors, (null, full))
        rounding = max(source.rounding for source in sources)
        if not np.allclose(x, y, rtol=1e-9 + 2 * rounding, atol=1e-150, equal_nan=True):
            raise _different("but their values or their weights differ")


def _require_same_numbers(null: Fit[Any], full: Fit[Any]) -> None:
    places = [x.reshape(-1) for x in np.broadcast_arrays(null._places, full._places)]
    is_other = np.zeros(places[0].size, bool)
    for block in max(null._source, full._source, key=lambda x: x.length).blocks(places[0]):
        a, b = (_digest(fit._source, own[block]) for fit, own in zip((null, full), places, strict=True))
        for name in a:
            is_equal: Array = np.isclose(a[name], b[name], rtol=1e-6, atol=1e-150).all(0).all(0)
            if name == "exposures" and isinstance(full, RegressionFit):
                is_other[block] = ~is_equal.reshape(-1)
            elif not is_equal.all():
                raise _different(f"but their {name} differ")
    if is_other.any():
        _require_exposure_spanned(null, full, is_other)


def _terms(x: Array) -> list[Array]:
    finite = np.where(np.isfinite(x), x, 0)
    return [np.maximum(finite, 0), np.maximum(-finite, 0), np.sqrt(abs(finite))]


def _digest(source: Source, places: Array) -> Named:
    """Return means that neither the rows' order nor the way in which they were given can change."""
    data = source.observations(places, "cpu")

    def means(*arrays: Array) -> Array:
        given = (np.zeros((1, 1)) if x is None else x for x in arrays)
        return np.nan_to_num([data.means(lambda _, x: _terms(x), x) for x in given])

    upper = data.x if data.upper is None else data.upper
    point = np.where(np.isfinite(data.x), data.x, upper)
    exposure = data.known.get("exposure", np.ones((1, 1)))
    return {
        "values": means(point),
        "censored values": means((data.x < upper) * point, upper),
        "windows": means(data.low, data.high),
        "exposures": means(exposure, exposure * point),
    }


def _digest_of_vectors(fit: Fit[Any]) -> Array:
    """Return such means along a last axis. The products see how the coordinates are paired."""
    x, shares = fit._source.in_rows(fit._places.reshape(-1))
    terms = _terms(x)
    terms.append(terms[-1] * np.roll(terms[-1], 1, 1))
    means = np.concatenate([(term * shares[:, None]).sum(-1) for term in terms], 1)
    return means.reshape(*fit.batch_shape, -1)


def _require_exposure_spanned(null: Fit[Any], full: Fit[Any], is_other: Array) -> None:
    """Refuse other exposures, unless the full fit's columns can make up the difference in the log means."""
    shape, length = np.broadcast_shapes(null.batch_shape, full.batch_shape), full._source.length
    if null._source.length != length:
        raise _different("but their exposures differ")
    both = [(fit, Terms.of(fit)) for fit in (null, full)]
    for index in np.argwhere(is_other.reshape(shape) & null._converged & full._converged):
        logs = []
        for fit, terms in both:
            given = fit._source.arguments(np.broadcast_to(fit._places, shape)[*index].reshape(1))
            exposure = on_host(given.arrays.get("exposure", 1.0)).reshape(-1)
            is_kept = on_host(given.arrays.get("weights", 1.0)).reshape(-1) > 0
            values = {
                name: np.broadcast_to(x, shape + x.shape[-1:])[*index] for name, x in terms.values.items()
            }
            rates = {name: values[name] for name in _exposed(terms)} or {"": 1.0}
            logs.append({name: np.log(x * exposure * is_kept) for name, x in rates.items()})
        for own, (name, other) in zip(logs[0].values(), logs[1].items(), strict=False):
            if not _is_spanned(np.broadcast_to(own - other, length), _columns(full, name), 1.0):
                raise not_nested(
                    "their log exposures differ by more than a combination of full's covariates",
                    "give both the same exposure",
                )


def _exposed(terms: Terms) -> list[str]:
    """Return the names of the parameters that an exposure multiplies."""
    names = [FamilyModel(family).search.exposed for family in terms.families]
    return [f"components[{i}].{x}" if len(names) > 1 else x for i, x in enumerate(names) if x]


def _require_spanned(null: Fit[Any], full: Fit[Any]) -> None:
    """Refuse a covariate of the null that is no combination of the full fit's."""
    are_regressions = isinstance(null, RegressionFit) and isinstance(full, RegressionFit)
    if not (are_regressions and null._size.size and null._source.length == full._source.length):
        return
    inner, outer = Terms.of(null), Terms.of(full)
    # Between families, only the rates are known to stand for one another.
    same = {x: x for x in outer.explained if inner.families == outer.families}
    same |= dict(zip(_exposed(inner), _exposed(outer), strict=False))
    for parameter in sorted(inner.explained):
        basis = _columns(full, *([same[parameter]] if parameter in same else sorted(outer.explained)))
        for name, x in _columns(null, parameter).items():
            is_shared = name in basis and np.array_equal(x, basis[name], equal_nan=True)
            if not (is_shared or _is_spanned(x, basis | {"": np.ones(x.size)})):
                raise not_nested(f"the column of {name} is no combination of full's covariates")


def _columns(fit: Any, *parameters: str) -> Named:
    """Return the columns of these parameters' free coefficients, with ones for an intercept."""
    known, ones = fit._source.given.known, np.ones(fit._source.length)
    names = [
        name for x in fit._model.predictors.values() if x.parameter in parameters for name in x.coefficients
    ]
    return {
        name: on_host(known[COLUMN + name].reshape(-1)) if COLUMN + name in known else ones
        for name in (*names, *parameters)
        if name in fit._estimates
    }


def _is_spanned(x: Array, columns: Named, floor: float = 0.0) -> bool:
    """Return whether `x` is a combination of the columns, to a small share of its size or of a floor."""
    basis = np.stack([np.zeros(x.size), *columns.values()], 1)
    is_kept = np.isfinite(x + basis.sum(1))
    x, rows = x[is_kept], basis[is_kept]
    rest = x - rows @ np.linalg.lstsq(rows, x, rcond=None)[0]
    return bool(np.linalg.norm(rest) <= 1e-5 * np.linalg.norm(np.hypot(x, floor)))


def _different(how: str) -> ValueError:
    return ValueError(f"null and full must be fits of the same data, {how}")
