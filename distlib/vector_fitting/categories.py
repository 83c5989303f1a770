"""Maximum-likelihood fits of the categorical, the multinomial and the empirical law."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from distlib.core.arrays import Array, Shape, broadcast_named
from distlib.dispatch.domains import COUNT, PROBABILITY
from distlib.dispatch.intake import as_operand, to_host
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.labels import labels_of, matched
from distlib.fitting.result import Fit, on_device
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on
from distlib.flat.reductions import reduced
from distlib.likelihood.arguments import checked_fixed
from distlib.model.distribution import Distribution
from distlib.multivariate.categorical import CategoricalDistribution
from distlib.multivariate.empirical import EmpiricalDistribution
from distlib.multivariate.hypergeometric import exact_total
from distlib.multivariate.multinomial import MultinomialDistribution
from distlib.random.context import as_generator
from distlib.vector_fitting.data import VectorData, vector_data
from distlib.vector_fitting.inference import Inference
from distlib.vector_fitting.shares import Shares

# A stray code in the data must not fill the memory unasked, and nor must the covariance of many categories.
_MOST_INFERRED, _MOST_COVARIANCES, _FEW = 2**24, 2**22, 64


def fit_categorical(
    family: type[CategoricalDistribution],
    data: Any,
    axis: int | str,
    weights: Any,
    categories: Any,
    fixed: Mapping[str, Any] | None,
    rng: Any,
) -> Fit[Any]:
    """Do the work of `CategoricalDistribution.fit`."""
    rng = as_generator(rng)
    _require_codes(data)
    law = family(rng, fixed["p"]) if (fixed := checked_fixed(fixed, ("p",))) else None
    if law is not None:
        if categories not in (None, law._size):
            raise ValueError(f"categories must be the length of fixed p, {law._size}, got {categories!r}")
        categories = law._size
    limit = _MOST_INFERRED if categories is None else _checked_categories(categories)
    with vector_data(data, axis, weights, () if law is None else law._arrays, of_numbers=True) as given:
        xp, x = given.xp, given.x[..., 0]
        requirement = f"data must be whole numbers from 0 to {limit - 1}"
        advice = ", unless categories is given" if categories is None else ""
        given.require((x >= 0) & (x < limit) & (xp.floor(x) == x), requirement + advice, x)
        x, frequencies = _last(given, xp.where(given.weights > 0, x, 0.0)), _last(given, given.weights)
        size, fits = limit if categories else int(x.max()) + 1 if x.size else 1, given.size.size
        cells = x.astype(np.int64) + size * xp.arange(fits).reshape(*given.size.shape, 1)
        tally = xp.bincount if xp is np or weights is None else _in_a_fixed_order
        counts = to_host(tally(cells.ravel(), frequencies.ravel(), fits * size)) if fits else np.empty(0)
        counts = counts.reshape(*given.size.shape, size)
        if law is None:
            p, facts = _proportions(counts)
            law = family(rng, on_device(p, given.device))
        else:
            facts, _ = _no_estimates(given, 0), given.labels_with(fixed, {"p": 1})
            _require_within("p", law.batch_shape, "the fits", given.size.shape)
            law = law._with_parameters({"p": xp.broadcast_to(given.fetched(law.p), counts.shape)})
        logs = to_host(law.logits)
    with computing_on("cpu"):
        return _fit(given, law, np.where(counts > 0, counts * logs, 0).sum(axis=-1), **facts)


def fit_multinomial(
    family: type[MultinomialDistribution],
    data: Any,
    axis: int | str,
    weights: Any,
    fixed: Mapping[str, Any] | None,
    rng: Any,
) -> Fit[Any]:
    """Do the work of `MultinomialDistribution.fit`."""
    rng = as_generator(rng)
    fixed = checked_fixed(fixed, ("n", "p"))
    with vector_data(
        data, axis, weights, (as_operand(x, name) for name, x in fixed.items()), n=fixed.get("n")
    ) as given:
        matched(given.labels, labels_of(fixed.get("p"), "p", 1))
        xp, is_kept = given.xp, given.weights > 0
        given.require(
            (given.x >= 0) & (xp.floor(given.x) == given.x), "data must be whole and at least 0", given.x
        )
        x = xp.where(is_kept[..., None], given.x, 0.0)
        n, is_exact = exact_total(xp, x)
        given.require(is_exact, "each vector of data must have a sum of at most 2**53", n)
        if "n" in fixed:
            _require_sums(given, n, given.totals)
        counts = reduced("sum", _last(given, x * given.weights[..., None]))
        p, facts = _proportions(to_host(counts))
        # Where the sums differ, the law has one for each observation.
        trials = xp.expand_dims(reduced("max", n, given.axis), given.axis)
        is_common = bool(xp.all((n == trials) | ~is_kept))
        common = {"p": on_device(p, given.device)}
        if "p" in fixed:
            common, facts = {"p": fixed["p"]}, _no_estimates(given, 0)
        each = family(rng, n, **(common if "p" in fixed else {"p": xp.expand_dims(common["p"], given.axis)}))
        _require_within("p", each.batch_shape, "the vectors of data", n.shape)
        logs = xp.where(is_kept, given.weights * each.log_density(x), 0.0)
        log_likelihood = to_host(reduced("sum", _last(given, logs)))
        if is_common and ("p" not in fixed or np.ndim(each.p) == 1):
            return _fit(given, family(rng, xp.squeeze(trials, given.axis), **common), log_likelihood, **facts)
    return _fit(given, each, log_likelihood, kept_axis=given.axis, **facts)


def fit_empirical(
    family: type[EmpiricalDistribution], data: Any, axis: int | str, weights: Any, rng: Any
) -> Fit[Any]:
    """Do the work of `EmpiricalDistribution.fit`."""
    with vector_data(data, axis, weights, of_numbers=True) as given:
        xp, x, frequencies = given.xp, given.x[..., 0], _last(given, given.weights)
        values = _last(given, xp.where(xp.isfinite(x), x, 0.0))
        # A fit without observations is given even weights, until it is made NaN.
        own: Array = frequencies + (given.size == 0)[..., None]
        own = None if weights is None and xp.all(frequencies == 1) else own
        law = family(as_generator(rng), values, own)
        distinct = reduced("sum", law._ranked().is_live).reshape(law._tables.batch)
        freedom = np.broadcast_to(to_host(distinct), given.size.shape) - 1
        return _fit(given, law, to_host(0 - given.size * law.entropy), **_no_estimates(given, freedom))


def _in_a_fixed_order(cells: Array, weights: Array, length: int) -> Array:
    """Return ``bincount`` on a GPU. CuPy's adds in the order that threads arrive, which suits only counts."""
    xp, order = module_of(cells), cells.argsort()
    cells, sums, counts = cells[order], weights[order], xp.bincount(cells, minlength=length)
    # After each pass, an element holds the sum of twice as many of those that end at it in its cell.
    for step in (2**i for i in range((int(counts.max()) - 1).bit_length())):
        sums[step:] += xp.where(cells[step:] == cells[:-step], sums[:-step], 0.0)
    return xp.where(counts > 0, sums[counts.cumsum() - 1], 0.0)


def _require_within(name: str, batch: Shape, whose: str, shape: Shape) -> None:
    if broadcast_named([(f"fixed {name}", batch), (whose, shape)]) != shape:
        raise ValueError(f"fixed {name} must broadcast to {whose}, {shape}, got the batch shape {batch}")


def _require_codes(data: Any) -> None:
    """Refuse a pandas column of categories that are not numbers, and say how to number them."""
    names = getattr(getattr(data, "dtype", None), "categories", None)
    if names is not None and names.dtype.kind not in "biuf":
        raise TypeError(
            f"data must be the categories' numbers, got a column of categories such as {list(names[:3])}: "
            f"pass column.cat.codes, with categories={len(names)}. Drop missing values, whose code is -1"
        )


def _checked_categories(categories: Any) -> int:
    try:
        count = operator.index(categories)
    except TypeError:
        raise TypeError(f"categories must be their number, got {categories!r}") from None
    if not 1 <= count <= 2**31:
        raise ValueError(f"categories must be from 1 to 2**31, got {count}")
    return count


def _require_sums(given: VectorData, sums: Array, n: Any) -> None:
    COUNT.check("n", operand := as_operand(n, "n"), n, allow_nan=True)
    _require_within("n", getattr(operand, "shape", ()), "the vectors of data", sums.shape)
    with in_doubles(sums, operand) as (xp, (totals, wanted)):
        given.require(
            xp.broadcast_to(xp.asarray(totals == wanted), sums.shape),
            "each vector of data must have the sum n",
            sums,
        )


def _last(given: VectorData, values: Array) -> Array:
    """Put the observations last and side by side, where NumPy sums by pairs."""
    return given.xp.ascontiguousarray(given.xp.moveaxis(values, given.axis, -1))


def _proportions(counts: Array) -> tuple[Array, dict[str, Any]]:
    """Return each count's share, and what a fit knows of those. Without any counts, the shares are equal."""
    with computing_on("cpu"):
        size, total = counts.shape[-1], counts.sum(axis=-1, keepdims=True)
        converged = (total > 0) & (total < np.inf)
        p = np.where(converged, counts / total, 1 / size)
        # One less a share near one would cancel.
        is_most = p > 0.5
        rest = np.where(is_most, np.where(is_most, 0, p).sum(axis=-1, keepdims=True), 1 - p)
        inner = np.where(converged & (p > 0) & (rest > 0), p, np.nan)
        variances, covariance = inner * rest / total, None
        if size <= _FEW or p.size * size <= _MOST_COVARIANCES:
            products = -inner[..., :, None] * inner[..., None, :] / total[..., None]
            covariance = np.where(np.eye(size, dtype=bool), variances[..., None], products)
        facts = {"estimates": {"p": p}, "errors": {"p": np.sqrt(variances)}, "covariance": covariance}
        return p, facts | {"converged": converged[..., 0], "freedom": size - 1, "inference": Shares(counts)}


def _no_estimates(given: VectorData, freedom: Array) -> dict[str, Any]:
    batch = given.size.shape
    facts = {"estimates": {}, "errors": {}, "covariance": np.empty((*batch, 0, 0))}
    return facts | {"converged": np.ones(batch, bool), "freedom": freedom, "inference": Inference()}


def _fit(
    given: VectorData, law: Distribution, log_likelihood: Array, inference: Inference, **facts: Any
) -> Fit[Any]:
    fit = Fit(
        law=law,
        log_likelihood=np.asarray(log_likelihood),
        size=np.asarray(to_host(given.size)),
        domains={"p": PROBABILITY},
        device=given.device,
        source=given._replace(inference=inference),
        **facts,
    )
    return given.finished(fit)
