"""The likelihood of a normal or a t law near its fit, for the profile of a function of that law.

The data are standardized by the fit. The parameters are then a shift of the centre, the lower triangle of a
factor of the matrix, and df, and so have no units. Arrays are on the host.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import DEGREES, FINITE, POSITIVE
from distlib.fitting.calibration import student_cutoff
from distlib.fitting.intervals import normal_reach
from distlib.fitting.result import Fit
from distlib.likelihood.arguments import Named
from distlib.multivariate.factor import diagonal_of
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import climb
from distlib.vector_fitting import t_likelihood
from distlib.vector_fitting.data import VectorData, in_blocks, in_one_row
from distlib.vector_fitting.elliptical import inverse_of, root_of, squared
from distlib.vector_fitting.inference import Region, joined


class _Likelihood(NamedTuple):
    z: Array
    shares: Array

    def room(self, count: int) -> int:
        return max(2**16 // (count * self.z[0].size), 1)

    def parts(self, values: Array) -> tuple[Array, Array, Array]:
        """Return the shift, the factor and eta."""
        length = self.z.shape[1]
        factor = np.zeros((len(values), length, length))
        factor[:, *np.tril_indices(length)] = values[:, length:-1]
        return values[:, :length], factor, 1 / values[:, -1:]

    def value(self, indices: Array, values: Array) -> Array:
        return in_blocks(lambda rows: self._value(indices[rows], values[rows]), indices.size, self.z[0].size)

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        slopes = in_blocks(
            lambda rows: self._slopes(indices[rows], values[rows]), indices.size, self.z[0].size
        )
        return np.where(chart.low < chart.high, slopes * chart.slope(values), 0)

    def is_at_pole(self, indices: Array, values: Array) -> Array:
        return np.zeros(indices.size, bool)

    def _value(self, indices: Array, values: Array) -> Array:
        shift, factor, eta = self.parts(values)
        squares = np.square(inverse_of(factor) @ (self.z[indices] - shift[..., None])).sum(1)
        logs = t_likelihood.log_density(squares, eta, shift.shape[1])
        return (logs * self.shares[indices]).sum(1) - np.log(diagonal_of(factor)).sum(1)

    def _slopes(self, indices: Array, values: Array) -> Array:
        (shift, factor, eta), shares, length = self.parts(values), self.shares[indices], self.z.shape[1]
        z = (inverse := inverse_of(factor)) @ (self.z[indices] - shift[..., None])
        squares, back = np.square(z).sum(1), inverse.swapaxes(1, 2)
        pulled = z * (shares * t_likelihood.pull(squares, eta, length))[:, None]
        of_factor = back @ (pulled @ z.swapaxes(1, 2) - np.eye(length))
        of_df = -eta * eta * (shares * t_likelihood.slope_in_eta(squares, eta, length)).sum(1, keepdims=True)
        return np.hstack(
            [(back * pulled.sum(2)[:, None]).sum(2), of_factor[:, *np.tril_indices(length)], of_df]
        )


def region_of(given: VectorData, fit: Fit[Any], confidence: float) -> Region:
    """Return the confidence regions of fits of either law."""
    law, length, (*_, centre_name, matrix_name) = fit.law, given.x.shape[-1], fit.law._names
    centre = in_one_row(getattr(law, centre_name), fit.batch_shape, (length,))
    root = root_of(in_one_row(getattr(law, matrix_name), fit.batch_shape, (length, length)))
    df = in_one_row(law._df, fit.batch_shape)[:, None].clip(0, 1e15)
    x, shares = given.in_rows(np.ravel(fit._places))
    likelihood = _Likelihood(inverse_of(root) @ (x - centre[..., None]), shares)
    is_diagonal = np.r_[np.zeros(length, bool), np.equal(*np.tril_indices(length))]
    start = np.c_[np.tile(is_diagonal, (len(x), 1)), df]
    domains = [*(POSITIVE if own else FINITE for own in is_diagonal), DEGREES]
    columns = zip(domains, start.T[..., None], strict=True)
    chart = joined([Chart.of(own, x, 1.0, squared=False, has_edges=own is DEGREES) for own, x in columns])
    names = np.repeat([centre_name, matrix_name, "df"], [length, is_diagonal.size - length, 1])
    chart = chart.pinned(~np.isin(names, list(fit._estimates)), start)

    def named(indices: Array, values: Array) -> Named:
        shift, factor, _ = likelihood.parts(values)
        moved = centre[indices] + (root[indices] * shift[:, None]).sum(2)
        return {"df": values[:, -1], centre_name: moved, matrix_name: squared(root[indices] @ factor)}

    summit = climb(likelihood, np.arange(len(x)), chart, start, stay=True)
    cutoff = student_cutoff(confidence, np.ravel(fit._size), 2)
    is_known = matrix_name not in fit._estimates
    return Region(
        likelihood, chart, summit, 0 * df[:, 0] + normal_reach(confidence) ** 2 if is_known else cutoff, named
    )
