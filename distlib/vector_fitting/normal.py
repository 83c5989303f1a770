"""The maximum-likelihood fit of the multivariate normal law."""

from __future__ import annotations

from typing import Any

import numpy as np

from distlib.core.arrays import Array, Values
from distlib.dispatch.domains import FINITE
from distlib.dispatch.intake import to_host
from distlib.fitting.intervals import Intervals
from distlib.fitting.result import Fit
from distlib.flat.chunks import computing_on
from distlib.flat.reductions import reduced
from distlib.likelihood.arguments import checked_fixed
from distlib.multivariate.factor import diagonal_of
from distlib.multivariate.normal import MultivariateNormalDistribution
from distlib.parameters.parametrized import taken_in
from distlib.random.context import as_generator
from distlib.vector_fitting.data import check_shapes, mean_along_first, mean_of, vector_data
from distlib.vector_fitting.elliptical import MatrixFit, centre_ends, is_rounding, matrix_ends, squared
from distlib.vector_fitting.elliptical_likelihood import region_of
from distlib.vector_fitting.inference import TOO_FEW, Inference, Region

_RANKS = {"mu": 1, "covariance": 2}


class NormalFit(MatrixFit):
    """A fit of the multivariate normal law. In d dimensions `covariance` has d**4 entries, so it waits."""

    @property
    def covariance(self) -> Values:
        """The estimates' covariance, with both triangles of the matrix among them."""
        length, batch = self.law.event_shape[0], self.batch_shape
        with computing_on("cpu"):
            matrix = to_host(self.law.covariance) * np.where(self._converged, 1, np.nan)[..., None, None]
            blocks = [matrix] if "mu" in self._estimates else []
            if "covariance" in self._estimates:
                products = matrix[..., :, None, :, None] * matrix[..., None, :, None, :]
                blocks.append((products + products.swapaxes(-1, -2)).reshape(*batch, length**2, length**2))
            count = sum(block.shape[-1] for block in blocks)
            whole, start = np.zeros((*batch, count, count)), 0
            for block in blocks:
                span = slice(start, start := start + block.shape[-1])
                whole[..., span, span] = block
            return self._given(whole / np.where(self._converged, self._size, np.nan)[..., None, None])


class _Pivots(Inference):
    def region(self, fit: Fit[Any], confidence: float) -> Region:
        return region_of(fit._source, fit, confidence)

    def intervals(self, fit: Fit[Any], confidence: float) -> Intervals:
        """Return Student's for the mean, and the chi-squared's for a variance."""
        named, size, tail, ends = fit._estimates, fit._size, (1 - confidence) / 2, {}
        matrix = named.get("covariance", to_host(fit.law.covariance))
        freedom = size - ("mu" in named) if "covariance" in named else np.inf
        if "mu" in named:
            ends["mu"] = centre_ends(named["mu"], matrix, size, freedom, 0.0, tail)
        if "covariance" in named:
            ends["covariance"] = matrix_ends(matrix, size, freedom, 0.0, tail)
        return Intervals(ends, "Student's and the chi-squared laws", TOO_FEW)


def fit_normal(
    family: type[MultivariateNormalDistribution],
    data: Any,
    axis: int | str,
    weights: Any,
    fixed: Any,
    rng: Any,
) -> Fit[Any]:
    """Do the work of `MultivariateNormalDistribution.fit`."""
    fixed = checked_fixed(fixed, family._names)
    known = {name: taken_in(name, x, FINITE) for name, x in fixed.items()}
    with vector_data(data, axis, weights, known.values()) as given:
        xp, length, size = given.xp, given.x.shape[-1], to_host(given.size)
        check_shapes(known, _RANKS, size.shape, length)
        given.labels_with(fixed, _RANKS)
        x, shares = given.kept(0.0)
        mu = given.fetched(known["mu"]) if "mu" in known else mean_of(given, x, shares)
        if "covariance" in known:
            covariance = given.fetched(known["covariance"])
        else:
            covariance = _inner_products(xp, xp.moveaxis((x - mu) * xp.sqrt(shares), 0, -1))
        law = family(as_generator(rng), xp.broadcast_to(mu, (*size.shape, length)), covariance)
        if "covariance" in known:
            mean_log = mean_along_first(xp, law.log_density(xp.where(shares > 0, x, mu))[..., None], shares)[
                ..., 0
            ]
        else:
            # At the maximum, the mean of the squared distances is the law's own.
            mean_log = -law.entropy
        values = {
            name: np.broadcast_to(to_host(getattr(law, name)), size.shape + (length,) * rank)
            for name, rank in zip(law._names, law._event_ranks, strict=True)
        }
        converged = np.broadcast_to(to_host(law._factor.is_singular) == 0, size.shape)
        if "covariance" not in known:
            converged = converged & ~is_rounding(values["mu"], values["covariance"], given.rounding)

    with computing_on("cpu"):
        matrix, root = values["covariance"], np.sqrt(np.where(converged, size, np.nan))[..., None]
        scale = np.sqrt(diagonal_of(matrix))
        errors = {
            "mu": scale / root,
            "covariance": np.hypot(scale[..., None] * scale[..., None, :], matrix) / root[..., None],
        }
        log_likelihood = to_host(mean_log) * size
    free = [name for name in values if name not in known]
    fit = NormalFit(
        law=law,
        estimates={name: values[name] for name in free},
        errors={name: errors[name] for name in free},
        covariance=None,
        log_likelihood=log_likelihood,
        size=size,
        converged=converged,
        domains=dict.fromkeys(free, FINITE),
        freedom=sum(length if name == "mu" else length * (length + 1) // 2 for name in free),
        device=given.device,
        source=given._replace(inference=_Pivots()),
    )
    return given.finished(fit)


def _inner_products(xp: Any, rows: Array) -> Array:
    """Return the symmetric matrix of each row's inner product with each."""
    if xp is np:
        return squared(rows)
    # CuPy's product of matrices needs cuBLAS, which the extras do not install.
    rows, length = xp.ascontiguousarray(rows), rows.shape[-2]
    products = xp.empty((*rows.shape[:-1], length))
    for i in range(length):
        products[..., i, i:] = products[..., i:, i] = reduced("sum", rows[..., i, None, :] * rows[..., i:, :])
    return products
