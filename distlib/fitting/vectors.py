"""Maximum-likelihood fits of the Dirichlet and the multivariate normal law."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array, Values
from distlib.dispatch.domains import FINITE, SHAPE
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import call
from distlib.finite.weighted import rounding_of_sum
from distlib.fitting.arguments import checked_fixed
from distlib.fitting.result import Fit, on_device
from distlib.fitting.vector_data import VectorData, vector_data
from distlib.flat.chunks import computing_on
from distlib.flat.reductions import first_greatest, reduced
from distlib.multivariate.dirichlet import DirichletDistribution
from distlib.multivariate.factor import diagonal_of, factor_of
from distlib.multivariate.normal import MultivariateNormalDistribution
from distlib.parameters.parametrized import taken_in
from distlib.random.context import as_generator

_MOST_STEPS = 100
# The concentration is about the inverse of the data's spread. Below this, that spread is rounding error.
_LEAST_SPREAD = 2.0**-80


def fit_dirichlet(
    family: type[DirichletDistribution], data: Any, axis: int | str, weights: Any, rng: Any
) -> Fit[Any]:
    """Do the work of `DirichletDistribution.fit`."""
    with vector_data(data, axis, weights) as given:
        xp, length = given.xp, given.x.shape[-1]
        given.require(given.x >= 0, "data must be at least 0", given.x)
        sums = xp.sum(given.x, axis=-1)
        given.require(
            abs(sums - 1) <= rounding_of_sum(data, length), "each vector of data must sum to 1", sums
        )
        x, shares = given.kept(1.0)
        x = x / xp.sum(x, axis=-1, keepdims=True)
        means = _mean_of(given, x, shares)
        # The mean logarithm is that of the mean, plus this. Together they would lose a small spread.
        shortfalls = _mean_along_first(xp, _log_less_rise(xp, x, means), shares)
        size = to_host(given.size)

        with computing_on("cpu"):
            alpha, converged = _concentrations(to_host(means), to_host(shortfalls))
            own, shared = _inverse_information(np.where(converged[..., None], alpha, np.nan))
            covariance = shared[..., None] * own[..., None, :] + own[..., None] * np.eye(length)
            covariance /= size[..., None, None]
        law = family(as_generator(rng), on_device(alpha, given.device))
        log_likelihood = to_host(_mean_along_first(xp, law.log_density(x)[..., None], shares))[..., 0] * size
    fit = Fit(
        law=law,
        estimates={"alpha": alpha},
        errors={"alpha": np.sqrt(diagonal_of(covariance))},
        covariance=covariance,
        log_likelihood=log_likelihood,
        size=size,
        converged=converged,
        domains={"alpha": SHAPE},
        freedom=length,
        device=given.device,
        source=given,
    )
    return given.finished(fit)


def _mean_along_first(xp: Any, values: Array, shares: Array) -> Array:
    # NumPy sums by pairs only along a contiguous axis, and a running sum loses digits.
    return reduced("sum", xp.ascontiguousarray(xp.moveaxis(values * shares, 0, -1)))


def _log_less_rise(xp: Any, x: Array, base: Array) -> Array:
    """Return ``log(x / base) - (x / base - 1)``, which is near minus half the square of the second."""
    rise = (x - base) / base
    return xp.where(rise > -0.5, xp.log1p(rise), xp.log(x) - xp.log(base)) - rise


def _concentrations(means: Array, shortfalls: Array) -> tuple[Array, Array]:
    """Solve the likelihood equations by Newton's method (Minka 2000). Without a solution, give ones."""
    mean_logs = np.log(means) + shortfalls
    lost = (means * np.expm1(shortfalls)).sum(axis=-1, keepdims=True)
    spread = -np.where(lost > -0.5, np.log1p(lost), np.log(np.exp(mean_logs).sum(axis=-1, keepdims=True)))
    has_maximum = (spread[..., 0] > _LEAST_SPREAD) & np.isfinite(mean_logs).all(axis=-1)
    # The start inverts digamma roughly, for the total that Stirling's formula gives.
    wanted = call("digamma", x=(mean_logs.shape[-1] - 1) / (2 * spread)) + mean_logs
    alpha = np.where(wanted > -2.22, np.exp(wanted) + 0.5, -1 / (wanted + np.euler_gamma))
    pending = has_maximum
    for _ in range(_MOST_STEPS):
        total = alpha.sum(axis=-1, keepdims=True)
        shares, (own, shared) = alpha / total, _inverse_information(alpha)
        curved = (
            shortfalls + _log_less_rise(np, means, shares) + (_less_its_log(total) - _less_its_log(alpha))
        )
        slope = curved + (means - shares) / shares
        # Weighed by alpha, the straight terms sum to zero. They are left out, and their rounding with them.
        pull = (alpha * curved - _lag(alpha) * slope).sum(axis=-1, keepdims=True)
        rise = (own * slope + shared * pull) / alpha
        # A step down is taken in the inverse, which stays positive.
        alpha = np.where(pending[..., None], alpha * np.where(rise > 0, 1 + rise, 1 / (1 - rise)), alpha)
        pending = pending & ~(abs(rise) < 1e-9 + 2.0**-48 / np.sqrt(spread)).all(axis=-1)
        if not pending.any():
            break
    converged = has_maximum & ~pending
    return np.where(converged[..., None], alpha, 1.0), np.asarray(converged)


def _less_its_log(x: Array) -> Array:
    """Return ``digamma(x) - log(x)``."""
    return call("digamma_excess", x=x) - 1 / x


def _inverse_information(alpha: Array) -> tuple[Array, Array]:
    """Return u and v, for which that of one observation is ``diag(u) + outer(v, u)``."""
    own, total = 1 / call("trigamma", x=alpha), alpha.sum(axis=-1, keepdims=True)
    return own, own / (_lag(alpha).sum(axis=-1, keepdims=True) - _lag(total))


def _lag(x: Array) -> Array:
    """Return ``x - 1 / trigamma(x)``, which tends to a half."""
    return np.where(x > 1e4, 0.5 - (1 + 0.5 / x) / (12 * x), x - 1 / call("trigamma", x=x))


class NormalFit(Fit[Any]):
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

    def _wald_ends(self, confidence: float) -> dict[str, tuple[Array, Array]]:
        intervals = super()._wald_ends(confidence)
        if (matrix := self._estimates.get("covariance")) is not None:
            # A variance's interval is taken on its logarithm.
            with computing_on("cpu"):
                is_variance = np.eye(matrix.shape[-1], dtype=bool)
                low, high = (
                    np.where(is_variance, matrix * np.exp(x / matrix - 1), x) for x in intervals["covariance"]
                )
            intervals["covariance"] = low, high
        return intervals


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
        _check_shapes(known, size.shape, length)
        given.labels_with(fixed, {"mu": 1, "covariance": 2})
        x, shares = given.kept(0.0)
        mu = given.fetched(known["mu"]) if "mu" in known else _mean_of(given, x, shares)
        if "covariance" in known:
            covariance = given.fetched(known["covariance"])
        else:
            covariance = _inner_products(xp, xp.moveaxis((x - mu) * xp.sqrt(shares), 0, -1))
        law = family(as_generator(rng), xp.broadcast_to(mu, (*size.shape, length)), covariance)
        if "covariance" in known:
            mean_log = _mean_along_first(xp, law.log_density(xp.where(shares > 0, x, mu))[..., None], shares)[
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
            converged = converged & ~_is_rounding(values["mu"], values["covariance"], given.rounding)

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
        source=given,
    )
    return given.finished(fit)


def _is_rounding(mu: Array, covariance: Array, rounding: float) -> Array:
    """Return where the data's spread in some direction is no more than their rounding would give."""
    with computing_on("cpu"):
        variances, length = diagonal_of(covariance), mu.shape[-1]
        # A total or a share has gathered the errors of a sum, which float16 takes in float32.
        error = np.hypot(rounding, np.sqrt(length / 2) * min(rounding, 2.0**-23))
        noise = (error * mu) ** 2 + error**2 * variances
        # The law's own test of its covariance sees anything less.
        if not (matters := (noise > 2.0**-60 * variances).any(-1)).any():
            return matters
        rest = factor_of(covariance - noise[..., None] * np.eye(length))
        return matters & ((rest.is_singular != 0) | np.isnan(rest.log_determinant))


def _inner_products(xp: Any, rows: Array) -> Array:
    """Return the symmetric matrix of each row's inner product with each."""
    if xp is np:
        products = rows @ rows.swapaxes(-1, -2)
        return products / 2 + products.swapaxes(-1, -2) / 2
    # CuPy's product of matrices needs cuBLAS, which the extras do not install.
    rows, length = xp.ascontiguousarray(rows), rows.shape[-2]
    products = xp.empty((*rows.shape[:-1], length))
    for i in range(length):
        products[..., i, i:] = products[..., i:, i] = reduced("sum", rows[..., i, None, :] * rows[..., i:, :])
    return products


def _mean_of(given: VectorData, x: Array, shares: Array) -> Array:
    """Average the differences from one observation, so that a constant coordinate stays exact."""
    xp = given.xp
    origin = xp.take_along_axis(x, xp.broadcast_to(first_greatest(shares, 0), x.shape[1:])[None], axis=0)[0]
    return origin + _mean_along_first(xp, x - origin, shares)


def _check_shapes(known: dict[str, Array], batch: tuple[int, ...], length: int) -> None:
    for name, value in known.items():
        event = (length,) * (1 if name == "mu" else 2)
        shape = getattr(value, "shape", ())
        pairs = zip(shape[::-1], (batch + event)[::-1], strict=False)
        broadcasts = len(shape) <= len(batch + event) and all(own in (1, wanted) for own, wanted in pairs)
        if not broadcasts or (name != "mu" and shape[-2:] != event):
            for_each = f", or {batch + event} for one in each fit" if batch else ""
            raise ValueError(f"a fixed {name} must have the shape {event}{for_each}, got {shape}")
