"""What a fit gives."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Generic, Self, TypeVar

import attrs
import numpy as np

from distlib.core.arrays import Array, Shape, Values
from distlib.dispatch.domains import PROBABILITY, Domain
from distlib.dispatch.intake import to_host
from distlib.dispatch.labels import require_masks_agree, without_axis
from distlib.dispatch.warnings import warn
from distlib.distributions.normal import NormalDistribution
from distlib.fitting.table import table
from distlib.flat.chunks import computing_on
from distlib.gpu.runtime import import_cupy
from distlib.model.distribution import Distribution

Law = TypeVar("Law", bound=Distribution, covariant=True)
_MOST_LINES = 12


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class Fit(Generic[Law]):
    """A maximum-likelihood fit, or an array of them. ``fit[index]`` picks from the array.

    Its numbers are on the device that held the data. A pickle keeps all but the data, which `plot` needs.

    Attributes
    ----------
    law : Distribution
        The fitted law, before any censoring or truncation, and for an exposure of one. If a fixed parameter
        differs by observation, it keeps the observations' axis.
    """

    law: Law
    # These arrays are on the host, and begin with the axes of the batch.
    _estimates: dict[str, Array]
    _errors: dict[str, Array]
    _covariance: Array
    _log_likelihood: Array
    _size: Array
    _converged: Array

    _domains: dict[str, Domain]
    # Fewer than the estimates' entries, where those are constrained. A number, or one for each fit.
    _freedom: Array
    _device: str = "cpu"
    # Where the law has the observations' axis, if it does.
    _kept_axis: int | None = None
    # The data: a `Source`, or for vectors and categories a `VectorData`. A pickle has none.
    _source: Any = None
    # Each fit's index in the source's batch, in C order.
    _places: Array = attrs.Factory(lambda fit: np.arange(fit._size.size).reshape(fit._size.shape), True)

    @property
    def batch_shape(self) -> Shape:
        """The shape of the array of fits."""
        return np.shape(self._size)

    @property
    def parameters(self) -> dict[str, Values]:
        """The estimates of the free parameters, by name."""
        return {name: self._given(x) for name, x in self._estimates.items()}

    @property
    def standard_errors(self) -> dict[str, Values]:
        """Their standard errors, from the observed information. NaN on an edge, or without a maximum."""
        return {name: self._given(x) for name, x in self._errors.items()}

    @property
    def covariance(self) -> Values:
        """The estimates' covariance along the last two axes, with their entries in `parameters`' order."""
        if self._covariance is None:
            raise ValueError("this fit has too many estimates to keep their covariance: see standard_errors")
        return self._given(self._covariance)

    @property
    def log_likelihood(self) -> Values:
        """The logarithm of the likelihood at the estimates."""
        return self._given(self._log_likelihood)

    @property
    def aic(self) -> Values:
        """Akaike's criterion: twice the number of free parameters, less twice the log-likelihood."""
        return self._given(self._criterion(2.0))

    @property
    def bic(self) -> Values:
        """Schwarz's criterion, in which the number of observations is the sum of their weights."""
        return self._given(self._criterion(np.log(np.where(self._size > 0, self._size, np.nan))))

    @property
    def converged(self) -> Any:
        """Whether the estimates are a maximum: a bool, or an array of them."""
        return self._given(self._converged) if self.batch_shape else bool(self._converged)

    def interval(self, confidence: float = 0.95) -> dict[str, tuple[Values, Values]]:
        """Return each free parameter's confidence interval, by name.

        It is Wald's, taken on the logarithm of a positive parameter and the log odds of a probability, so it
        stays within the domain. It is NaN where the standard error is.

        Parameters
        ----------
        confidence : float
            From 0 to 1.
        """
        intervals = self._intervals(confidence)
        return {name: (self._given(low), self._given(high)) for name, (low, high) in intervals.items()}

    def plot(self, axes: Any = None, *, label: str | None = None, confidence: float | None = None) -> Any:
        """Draw one fit over its data, which must not have changed since, and return the matplotlib axes.

        A univariate fit has three panels: the density over a histogram, a Q-Q plot, and the survival function
        over the Kaplan-Meier curve. Each allows for censoring and truncation.

        Parameters
        ----------
        axes : sequence of matplotlib.axes.Axes, optional
            One for each panel. By default a new figure's.
        """
        if self.batch_shape:
            raise ValueError(f"plot takes one fit, got the batch shape {self.batch_shape}: use fit[index]")
        if not self._converged:
            raise ValueError("plot needs a fit that has converged, since any other has no law to draw")
        return self._data_for("plot").plot(self, axes, label, confidence)

    def __getitem__(self, index: Any) -> Self:
        """Return the fits at this index of the batch."""
        index = tuple(map(to_host, index if isinstance(index, tuple) else (index,)))
        indices = np.arange(self._size.size).reshape(self.batch_shape)[index]
        if labels := self.law._labels:
            rank, kept = len(self.batch_shape), self._kept_axis
            require_masks_agree(labels if kept is None else without_axis(labels, kept, rank + 1), index, rank)
        at = np.unravel_index(indices, self.batch_shape or (1,))[: len(self.batch_shape)]
        picked = attrs.evolve(self)
        for name in ("_covariance", "_log_likelihood", "_size", "_converged", "_places"):
            if (whole := getattr(self, name)) is not None:
                setattr(picked, name, np.asarray(whole)[at])
        picked._freedom = np.broadcast_to(self._freedom, self.batch_shape)[at]
        picked._estimates = {name: x[at] for name, x in self._estimates.items()}
        picked._errors = {name: x[at] for name, x in self._errors.items()}
        if (axis := self._kept_axis) is not None:
            each = np.arange(self.law.batch_shape[axis]).reshape(-1, *[1] * np.ndim(indices))
            at, picked._kept_axis = (*at[:axis], each, *at[axis:]), 0
        picked.law = self.law._at_index(at)
        return picked

    def __iter__(self) -> Iterator[Self]:
        """Return the fits along the first axis of the batch."""
        if not self.batch_shape:
            raise TypeError("this is one fit, and has no axis to iterate over")
        return map(self.__getitem__, range(self.batch_shape[0]))

    def __getstate__(self) -> dict[str, Any]:
        # Plain tuples, so that a pickle names no more modules than it must.
        domains = {name: tuple(domain) for name, domain in self._domains.items()}
        return vars(self) | {"_source": None, "_device": "cpu", "_domains": domains}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        domains = {name: Domain(*x) for name, x in saved["_domains"].items()}
        vars(self).update(saved, _domains=domains, _source=None)

    def __repr__(self) -> str:
        lines = self._batch_lines() if self.batch_shape else self._lines()
        if len(lines) > _MOST_LINES + 1:
            lines[_MOST_LINES:] = [["...", *[""] * (len(lines[0]) - 1)]]
        if self.batch_shape:
            title = f"{self._name}: fits of shape {self.batch_shape}"
            summary = f"{np.count_nonzero(self._converged):,} of {self._size.size:,} converged"
        else:
            title = f"{self._name} fit to {self._size:,.10g} observations"
            title += "" if self._converged else ": NOT CONVERGED"
            summary = (
                f"log-likelihood {self._log_likelihood:.2f}, AIC {self._criterion(2.0):.2f}, "
                f"BIC {self._criterion(np.log(self._size)):.2f}"
            )
        return "\n".join([title, table(lines), summary] if len(lines) > 1 else [title, summary])

    def _lines(self) -> list[list[str]]:
        lines, intervals = [["", "estimate", "std. error", "95% from", "to"]], self._intervals(0.95)
        for label, name, entry in self._entries():
            columns = self._estimates[name], self._errors[name], *intervals[name]
            estimate, error, low, high = (np.asarray(column)[entry] for column in columns)
            # An edge has no error, but must not look the same as another, such as a support's other end.
            gaps = [abs(float(x) - float(estimate)) for x in self._estimates.values() if not np.ndim(x)]
            form = _form(estimate, error if error > 0 else min((x for x in gaps if x > 0), default=np.nan))
            lines.append([label, f"{estimate:{form}}", f"{error:.4g}", f"{low:{form}}", f"{high:{form}}"])
        return lines

    def _batch_lines(self) -> list[list[str]]:
        lines = [["", "least", "median", "greatest"]]
        for label, name, entry in self._entries() if self._converged.any() else ():
            ordered = np.sort(self._estimates[name][(self._converged, *entry)]).tolist()
            median = ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2
            errors = self._errors[name][(self._converged, *entry)]
            form = _form(median, errors[errors > 0].max() if (errors > 0).any() else ordered[-1] - ordered[0])
            lines.append([label, *(f"{x:{form}}" for x in (ordered[0], median, ordered[-1]))])
        return lines

    def _entries(self) -> list[tuple[str, str, Shape]]:
        """Return the label, the parameter and the index of the first few numbers that were estimated."""
        return [
            (name + (str(list(entry)) if entry else ""), name, entry)
            for name, x in self._estimates.items()
            for entry, _ in zip(
                np.ndindex(np.shape(x)[len(self.batch_shape) :]), range(_MOST_LINES + 1), strict=False
            )
        ]

    @property
    def _name(self) -> str:
        return _name_of(self.law)

    def _data_for(self, member: str) -> Any:
        if self._source is None:
            raise ValueError(f"{member} needs the data, which a fit loses when it is pickled")
        return self._source

    def _criterion(self, price: Array) -> Array:
        return price * self._freedom - 2 * self._log_likelihood

    def _intervals(self, confidence: float) -> dict[str, tuple[Array, Array]]:
        level = to_host(PROBABILITY.argument("confidence", confidence))
        reach = NormalDistribution().isf((1 - level) / 2)

        def moved(name: str, sign: int) -> Array:
            domain, x, step = self._domains[name], self._estimates[name], sign * reach * self._errors[name]
            low, high = domain.natural_ends
            if high < np.inf and low > -np.inf:
                odds = (high - x) / (x - low) * np.exp(-step / (x - low) - step / (high - x))
                x = low + (high - low) / (1 + odds)
            elif np.isfinite(end := low if low > -np.inf else high):
                x = end + (x - end) * np.exp(step / (x - end))
            else:
                x = x + step
            return np.clip(x, domain.low, domain.high)

        with computing_on("cpu"):
            return {name: (moved(name, -1), moved(name, 1)) for name in self._estimates}

    def _given(self, array: Array) -> Values:
        values: Values = on_device(array, self._device)
        return values

    def _warned(self, advice: str = "") -> Self:
        """Return this fit, with a warning if it is a single one that did not converge."""
        if not self.batch_shape and not self._converged:
            warn(
                f"the {self._name} fit did not converge, so its values are NaN: its likelihood has no single "
                "maximum, or none was found. Data that are constant, all censored or at a pole have none"
                + advice,
                RuntimeWarning,
            )
        return self


def on_device(array: Array, device: str) -> Array:
    """Return a copy of a host array on a device. On the CPU, one without axes becomes a scalar."""
    if device == "cpu":
        return np.array(array)[()]
    with computing_on(device):
        return import_cupy().asarray(np.array(array))


def _form(value: float, error: float) -> str:
    """Return a format of six digits, or of as many as reach the second digit of the error."""
    if not 0 < error < abs(value) < np.inf:
        return ".6g"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    return f".{min(max(digits, 6), 17)}g"


def _name_of(law: Distribution) -> str:
    if parts := " + ".join(_name_of(part) for _, part in law._parts()):
        return f"zero-inflated {parts}" if law._part_names == ("base",) else parts
    return type(law).__name__.removesuffix("Distribution")
