"""What a fit gives."""

from __future__ import annotations

import contextlib
import copy
import math
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeAlias, TypeVar, cast, overload

import attrs
import numpy as np

from distlib.core.arrays import Array, Shape, Values
from distlib.dispatch.domains import FINITE, PROBABILITY, Domain
from distlib.dispatch.intake import to_host
from distlib.dispatch.labels import require_masks_agree, without_axis
from distlib.dispatch.warnings import warn
from distlib.fitting.intervals import (
    OF,
    PROFILE,
    WALD,
    ChangedDataError,
    Intervals,
    moved,
    normal_reach,
    wald_interval_of,
)
from distlib.fitting.printing import text_of_batch, text_of_one
from distlib.fitting.targets import Target
from distlib.flat.chunks import computing_on
from distlib.gpu.runtime import import_cupy
from distlib.model.distribution import Distribution
from distlib.parameters.tree import nodes

if TYPE_CHECKING:
    from distlib.checking.empirical import Empirical
    from distlib.checking.goodness import GoodnessOfFit

Law = TypeVar("Law", bound=Distribution, covariant=True)
Method: TypeAlias = Literal["profile", "wald"]
Function: TypeAlias = Callable[[Any], Any]


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class Fit(Generic[Law]):
    """A maximum-likelihood fit, or an array of them. ``fit[index]`` picks from the array.

    Its numbers are on the device that held the data. A pickle keeps all but the data, which plots, tests
    and the profile likelihood need.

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
    _last_profiled: tuple[float, Intervals] | None = attrs.field(default=None, init=False)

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

    @property
    def empirical(self) -> Empirical:
        """The data's own distribution: the Kaplan-Meier estimate, or Turnbull's."""
        from distlib.checking.empirical import empirical

        return empirical(self)

    @overload
    def interval(
        self, confidence: float = ..., of: None = ..., method: Method | None = ..., at: None = ...
    ) -> dict[str, tuple[Values, Values]]: ...

    @overload
    def interval(
        self, confidence: float = ..., of: Function = ..., method: Method | None = ..., at: Any = ...
    ) -> tuple[Values, Values]: ...

    def interval(
        self,
        confidence: float = 0.95,
        of: Function | None = None,
        method: Method | None = None,
        at: Any = None,
    ) -> Any:
        """Return confidence intervals of the free parameters, or of a function of the law.

        Parameters
        ----------
        confidence : float
            From 0 to 1.
        of : callable, optional
            Takes a law and gives a number or an array, as ``lambda law: law.ppf(0.1)`` does. Each number has
            an interval of its own.
        method : {"profile", "wald"}, optional
            By default the profile likelihood, calibrated for small samples. Wald's method is quicker, but is
            right only for large samples, and gives NaN on an edge. It needs no data, so it is the default of
            a fit that has been pickled. A huge fit is printed with it too.
        at : mapping, optional
            For a regression, the covariates of the laws that `of` is given, as for `predict`.

        Returns
        -------
        dict or tuple
            Each parameter's ``(low, high)`` by name, or with `of` one such pair. An end is the domain's, and
            may be infinite, if the data set no bound on that side. Without a maximum it is NaN.
        """
        if of is None and at is not None:
            raise ValueError("at needs a function of the law, such as of=lambda law: law.mean")
        found = self._intervals(confidence, method, None if of is None else Target(self, of, at))
        ends = {name: (self._given(low), self._given(high)) for name, (low, high) in found.ends.items()}
        return ends if of is None else ends[OF]

    def predict(self, covariates: Mapping[str, Any]) -> Law:
        """Return the law of each new row of a regression's covariates."""
        raise ValueError(
            "predict needs a fit with covariates: this one has the same law for every row, fit.law"
        )

    def bootstrap(self, count: int, *, rng: Any = None, progress: bool = False) -> Self:
        """Return a batch of fits to resampled observations, with a new first axis.

        A row is drawn whole, with its censoring, truncation, exposure and covariates. One with a weight of 3
        counts as three, and a dropped one is never drawn. The fits of a batch are resampled independently.

        Parameters
        ----------
        count : int
            The number of resamples. One that has no maximum has not `converged`, as in any batch.
        rng : optional
            A generator, which moves by one position, or a seed. By default the fitted law's generator, and
            if it has none the resamples differ at each call.
        progress : bool
            Whether to show a bar, which needs tqdm.
        """
        from distlib.checking.bootstrap import bootstrap

        return cast(Self, bootstrap(self, count, rng, progress))

    def goodness_of_fit(
        self, statistic: str = "ad", *, count: int = 999, rng: Any = None, progress: bool = False
    ) -> GoodnessOfFit:
        """Test whether the data could have come from this family.

        Data are simulated from the fitted law, are censored, truncated and rounded as the real data were, and
        are fitted again. So the p-value allows for the parameters having been estimated.

        Parameters
        ----------
        statistic : {"ad", "ks", "cvm"}
            Anderson and Darling's, which weighs the tails most; Kolmogorov and Smirnov's; or Cramér and von
            Mises's.
        count : int
            The number of simulated data sets for each fit. The least possible p-value is ``1 / (count + 1)``.
        rng, progress : optional
            As for `bootstrap`.
        """
        from distlib.checking.goodness import goodness_of_fit

        return goodness_of_fit(self, statistic, count, rng, progress)

    def to_frame(self, confidence: float = 0.95, method: Method | None = None) -> Any:
        """Return the estimates, their standard errors and their intervals as a pandas DataFrame.

        It has a row for each parameter. In a batch, that is the last level of the index, and those before it
        are the fit's place, by the data's labels if it had any. ``attrs["method"]`` names the method.

        Parameters
        ----------
        confidence, method
            As for `interval`.
        """
        from distlib.fitting.frames import frame_of

        return frame_of(self, self._intervals(confidence, method))

    def plot(self, axes: Any = None, *, label: str | None = None, confidence: float | None = None) -> Any:
        """Draw one fit over its data, and return the matplotlib axes.

        A univariate fit has three panels: the density over a histogram, a Q-Q plot, and the survival function
        over the Kaplan-Meier curve. Each allows for censoring and truncation. A regression's panels show its
        residuals, which are standard normal if the model is right.

        Parameters
        ----------
        axes : sequence of matplotlib.axes.Axes, optional
            One for each panel. By default a new figure's. Each fit drawn on them takes the next colour.
        label : str, optional
            The fit's name in the legend. By default its family's.
        confidence : float, optional
            Adds a band about the survival function, which is its `interval` at each point. For a regression,
            the bands are where the residuals' local means and quantiles should lie.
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

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Return a copy that, unlike a pickle, still has the data."""
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self) | {"_source": None}, memo), _source=self._source)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # Plain tuples, so that a pickle names no more modules than it must.
        domains = {name: tuple(domain) for name, domain in self._domains.items()}
        return vars(self) | {"_source": None, "_last_profiled": None, "_device": "cpu", "_domains": domains}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        domains = {name: Domain(*x) for name, x in saved["_domains"].items()}
        vars(self).update(saved, _domains=domains, _source=None, _last_profiled=None)

    def __repr__(self) -> str:
        if self.batch_shape:
            return text_of_batch(self)
        with computing_on("cpu"):
            if self._source is not None and self._source.is_quick:
                with contextlib.suppress(ChangedDataError):
                    return text_of_one(self, self._profiled(0.95))
            return text_of_one(self, self._wald_intervals(0.95))

    @property
    def _name(self) -> str:
        return _name_of(self._outline)

    @property
    def _outline(self) -> Law:
        """A law with the class, generator, labels and number of axes of `law`, which may be far smaller."""
        return self.law

    def _data_for(self, member: str) -> Any:
        if self._source is None:
            raise ValueError(f"{member} needs the data, which a fit loses when it is pickled")
        return self._source

    def _criterion(self, price: Array) -> Array:
        return price * self._freedom - 2 * self._log_likelihood

    def _intervals(self, confidence: Any, method: Method | None, target: Target | None = None) -> Intervals:
        if method not in (None, "profile", "wald"):
            raise ValueError(f"method must be 'profile' or 'wald', got {method!r}")
        level = np.asarray(to_host(PROBABILITY.argument("confidence", confidence)), float)
        if level.ndim:
            return self._at_each_level(level, method, target)
        is_wald = method == "wald" or (method is None and self._source is None)
        with computing_on("cpu"):
            if level == 1:
                found = self._whole_domains(target, WALD if is_wald else PROFILE)
            elif target is None:
                found = self._wald_intervals(float(level)) if is_wald else self._profiled(float(level))
            elif is_wald:
                count = target.estimates.shape[1]
                covariance = to_host(self.covariance).reshape(self._size.size, count, count)
                found = wald_interval_of(target, self._entry_domains(), covariance, float(level))
            else:
                found = self._data_for("the profile likelihood").intervals_of(self, float(level), target)
        if found.reason:
            warn(f"an interval of the {self._name} fit is NaN: {found.reason}", RuntimeWarning)
        return found

    def _at_each_level(self, levels: Array, method: Method | None, target: Target | None) -> Intervals:
        """Return the intervals for confidences that broadcast against their ends."""
        each = {x: self._intervals(x, method, target) for x in np.unique(levels).tolist() or [0.95]}
        first, chosen = next(iter(each.values())), [levels == x for x in each]

        def end(name: str, side: int) -> Array:
            return np.select(chosen, [found.ends[name][side] for found in each.values()], np.nan)

        return first._replace(ends={name: (end(name, 0), end(name, 1)) for name in first.ends})

    def _whole_domains(self, target: Target | None, method: str) -> Intervals:
        """Return the intervals that are sure to cover."""
        named = self._estimates if target is None else {OF: target.values.reshape(target.shape)}
        ends = {}
        for name, x in named.items():
            low, high = (self._domains[name] if target is None else FINITE).natural_ends
            ends[name] = np.where(np.isnan(x), x, low), np.where(np.isnan(x), x, high)
        return Intervals(ends, method)

    def _profiled(self, confidence: float) -> Intervals:
        """Return the parameters' intervals from the data. The last are kept, since each print needs them."""
        if self._last_profiled is None or self._last_profiled[0] != confidence:
            source = self._data_for("the profile likelihood")
            self._last_profiled = confidence, source.intervals(self, confidence)
        return self._last_profiled[1]

    def _wald_intervals(self, confidence: float) -> Intervals:
        return Intervals(self._wald_ends(confidence), WALD)

    def _wald_ends(self, confidence: float) -> dict[str, tuple[Array, Array]]:
        steps = {name: normal_reach(confidence) * x for name, x in self._errors.items()}
        return {
            name: (moved(self._domains[name], x, -steps[name]), moved(self._domains[name], x, steps[name]))
            for name, x in self._estimates.items()
        }

    def _entries(self, named: Mapping[str, Array]) -> Array:
        """Return arrays like the estimates as a row for each fit, in the order of the covariance."""
        rows = [np.reshape(named[name], (self._size.size, math.prod(x))) for name, x in self._shapes.items()]
        return np.concatenate([np.empty((self._size.size, 0)), *rows], 1)

    def _named(self, entries: Array) -> dict[str, Array]:
        """Undo `_entries`, with any axes before the last."""
        parts = np.split(entries, np.cumsum([math.prod(x) for x in self._shapes.values()], dtype=int), -1)
        pairs = zip(self._shapes.items(), parts, strict=False)
        return {name: x.reshape(entries.shape[:-1] + shape) for (name, shape), x in pairs}

    def _entry_domains(self) -> list[Domain]:
        return [self._domains[name] for name, x in self._shapes.items() for _ in range(math.prod(x))]

    @property
    def _shapes(self) -> dict[str, Shape]:
        """The shape of each parameter in one fit."""
        return {name: np.shape(x)[len(self.batch_shape) :] for name, x in self._estimates.items()}

    def _listed(self, name: str) -> Iterator[Shape]:
        """Return the indices of a parameter's entries that a table shows."""
        return np.ndindex(self._shapes[name])

    def _taken_in(self, at: Any) -> Any:
        """Return a regression's covariates as `_law_with` needs them."""
        return None if at is None else self.predict(at)

    def _law_with(self, estimates: dict[str, Array], at: Any) -> Law:
        """Return the unchecked law for other estimates, which broadcast against its batch."""
        law: Law = _with_estimates(
            self.law, {name: on_device(x, self._device) for name, x in estimates.items()}
        )
        return law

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


def _with_estimates(law: Any, estimates: dict[str, Array]) -> Any:
    # A shifted law has a scale of its own, but the one that was fitted is its base's.
    below = {name for part in list(nodes(law))[1:] for name in part._names}
    changed = {name: x for name, x in estimates.items() if name in law._names and name not in below}
    for name in law._part_names:
        if type(held := getattr(law, name)) is tuple:
            changed[name] = tuple(
                _with_estimates(part, {key.removeprefix(f"{name}[{i}]."): x for key, x in estimates.items()})
                for i, part in enumerate(held)
            )
        else:
            changed[name] = _with_estimates(
                held, {key: x for key, x in estimates.items() if key not in changed}
            )
    return law._with_parameters(changed | {"validate": False})


def _name_of(law: Distribution) -> str:
    if parts := " + ".join(_name_of(part) for _, part in law._parts()):
        kind = "shifted" if "shift" in law._names else "zero-inflated"
        return f"{kind} {parts}" if law._part_names == ("base",) else parts
    return type(law).__name__.removesuffix("Distribution")
