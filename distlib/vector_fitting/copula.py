"""The maximum-likelihood fit of a copula together with its marginals."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import DEGREES, FINITE, Domain
from distlib.dispatch.intake import to_host
from distlib.dispatch.warnings import warn
from distlib.distributions.normal import NormalDistribution
from distlib.fitting.calibration import student_cutoff
from distlib.fitting.intervals import Intervals
from distlib.fitting.result import Fit, on_device
from distlib.fitting.source import Source
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import Arguments, Named, checked_fixed
from distlib.likelihood.means import Likelihood
from distlib.likelihood.models import FamilyModel
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate.copula import CopulaDistribution
from distlib.multivariate.empirical import EmpiricalDistribution
from distlib.multivariate.factor import diagonal_of
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Summit, climb
from distlib.parameters.parametrized import taken_in
from distlib.parameters.tree import rebuilt
from distlib.random.context import as_generator
from distlib.search.batches import solved
from distlib.search.starts import chart_at
from distlib.vector_fitting.copula_likelihood import CopulaLikelihood, Marginal
from distlib.vector_fitting.data import VectorData, check_shapes, in_one_row, vector_data
from distlib.vector_fitting.elliptical import MatrixFit
from distlib.vector_fitting.inference import Inference, Region, joined

_CORRELATION = Domain("above -1 and below 1", 2.0**-40 - 1, 1 - 2.0**-40)
# Newton's method takes a time that grows as the cube of the number of parameters.
_MOST_PARAMETERS = 2000
# A printed fit waits for its profiles if its numbers, times its parameters, are no more than this.
_MOST_QUICK = 2**15
# A sample below this size may suit both light and heavy tails, so each start is climbed.
_SMALL, _STARTS = 100, (30.0, 3.0)
# In a search that fails, a parameter that has moved so far on its own scale is on its way to a limit.
_FAR = math.log(1000)


class CopulaFit(MatrixFit):
    """A fit of a copula and its marginals."""

    @property
    def _name(self) -> str:
        names = [type(law).__name__.removesuffix("Distribution") for law in self.law.marginals]
        return f"Copula of {', '.join(names) if len(set(names)) > 1 else f'{len(names)} x {names[0]}'}"

    def _warned(self, advice: str = "") -> Self:
        if not advice or self.batch_shape:
            return super()._warned()
        warn(f"the {self._name} fit did not converge, so its values are NaN{advice}", RuntimeWarning)
        return self


def fit_copula(
    family: type[CopulaDistribution],
    data: Any,
    marginals: Any,
    axis: int | str,
    weights: Any,
    fixed: Any,
    rng: Any,
) -> Fit[Any]:
    """Do the work of `CopulaDistribution.fit`."""
    models = _models(marginals)
    domains = {"df": DEGREES, "correlation": FINITE} | {
        f"marginals[{i}].{name}": domain
        for i, model in enumerate(models)
        for name, domain in (model.domains.items() if isinstance(model, FamilyModel) else ())
    }
    fixed, length = _spelt_out(fixed, domains), len(models)
    known = {name: taken_in(name, x, domains[name]) for name, x in fixed.items()}
    ranks = dict.fromkeys(domains, 0) | {"correlation": 2}
    with vector_data(data, axis, weights, known.values()) as given:
        size = np.asarray(to_host(given.size))
        if given.x.shape[-1] != length:
            raise ValueError(
                f"marginals must have one for each of data's {given.x.shape[-1]} coordinates, got {length}"
            )
        check_shapes(known, ranks, size.shape, length)
        given.labels_with(fixed, ranks)
    if "correlation" in known:
        _ = family(None, [NormalDistribution()] * length, known["correlation"])._invertible_factor
    known = {name: in_one_row(x, size.shape, (length,) * ranks[name]) for name, x in known.items()}
    free = [name for name in domains if name not in known]
    if (count := len(free) + (math.comb(length, 2) - 1) * ("correlation" in free)) > _MOST_PARAMETERS:
        raise ValueError(f"a copula's fit must have at most {_MOST_PARAMETERS} free parameters, got {count}")

    with computing_on("cpu"):
        search = _Search(given, models, known)
        found, chart = search.summit, search.chart
        values = chart.reported(found.values)
        converged = found.is_maximum & ~np.isnan(values).any(1)
        values = np.where(converged[:, None], values, np.nan)
        slopes = chart.slope(found.values) if size.size else values
        root = (slopes / np.sqrt(size.reshape(-1, 1)))[:, :, None] * found.root
        root = np.where((converged[:, None] & found.root.any(2))[:, :, None], root, np.nan)
        roots = search.named(root, diagonal=0.0)
        estimates = search.named(values)

    def shaped(x: Array) -> Array:
        return x.reshape(size.shape + x.shape[1:])

    placed = {name: on_device(shaped(x), given.device) for name, x in (estimates | known).items()}
    is_whole = bool(converged.all())
    parts = [own.law(_of_marginal(placed, i), is_whole) for i, own in enumerate(search.marginals)]
    rows = [x.reshape(size.size, math.prod(x.shape[1:-1]), count) for x in roots.values()]
    whole = np.concatenate([root[:, :0], *rows], 1)
    fit = CopulaFit(
        law=family(as_generator(rng), parts, placed["correlation"], placed["df"], validate=is_whole),
        estimates={name: shaped(x) for name, x in estimates.items()},
        errors={name: shaped(np.hypot.reduce(x, -1)) for name, x in roots.items()},
        covariance=shaped(whole @ whole.swapaxes(1, 2)),
        log_likelihood=np.asarray(shaped(np.where(converged, found.height, np.nan)) * size),
        size=size,
        converged=shaped(converged),
        domains={name: Domain("from -1 to 1", -1, 1) if ranks[name] else domains[name] for name in free},
        freedom=count,
        device=given.device,
        source=given._replace(inference=search),
    )
    return given.finished(fit, search.advice)


class _Search(Inference):
    """Climbs from each marginal's own fit, and keeps the maximum for the intervals."""

    def __init__(self, given: VectorData, models: Sequence[Any], known: Named) -> None:
        self.given, self.known, self.size = given, known, np.ravel(to_host(given.size))
        self.marginals = [Marginal(model, _of_marginal(known, i)) for i, model in enumerate(models)]
        self.advice, every = "", np.arange(self.size.size)
        for i, marginal in enumerate(self.marginals):
            _check_marginal(given, marginal, i)
        starts, charts = map(list, zip(*map(self._alone, range(len(models))), strict=True))
        likelihood = self._likelihood(every)
        df = np.full((every.size, int("df" not in known)), np.inf)
        start = np.concatenate([np.zeros((every.size, likelihood.pairs[0].size)), *starts, df], 1)
        scores = likelihood.latents(every, start) * np.sqrt(likelihood.shares)[:, None]
        products = scores @ scores.swapaxes(1, 2)
        scale = np.sqrt(diagonal_of(products))
        start[:, : likelihood.pairs[0].size] = pairs = (products / scale[:, None] / scale[..., None])[
            :, *likelihood.pairs
        ]
        charts.insert(0, Chart.of(_CORRELATION, pairs, 1.0, squared=False, has_edges=False))
        self.chart = joined([*charts, Chart.of(DEGREES, df, 1.0, squared=False, has_edges=True)])
        self.summit = _highest(likelihood, self.chart, start, self.size)
        self.advice = self.advice or self._runaway(start)

    @property
    def is_quick(self) -> bool:
        return bool(
            self.given.x.shape[self.given.axis] * len(self.marginals) * self.chart.low.shape[1] <= _MOST_QUICK
        )

    def named(self, values: Array, diagonal: float = 1.0) -> Named:
        """Return the free parameters by name, from arrays that have them along their second axis."""
        length, named = len(self.marginals), {} if "df" in self.known else {"df": values[:, -1]}
        i, j = np.triu_indices(length * ("correlation" not in self.known), 1)
        if i.size:
            named["correlation"] = matrix = np.full(
                (len(values), length, length, *values.shape[2:]), diagonal
            )
            matrix[:, i, j] = matrix[:, j, i] = values[:, : i.size]
        names = [f"marginals[{k}].{name}" for k, own in enumerate(self.marginals) for name in own.names]
        return named | {name: values[:, i.size + k] for k, name in enumerate(names)}

    def intervals(self, fit: Fit[Any], confidence: float) -> Intervals:
        region, rank = self.region(fit, confidence), self.chart.low.shape[1]
        cutoffs = np.repeat(region.cutoff[:, None], rank, 1)
        if "df" not in self.known:
            # The others can line a few vectors up so that a small df suits them. The third is simulated.
            cutoffs[:, -1] = np.maximum(
                region.cutoff, student_cutoff(confidence, np.ravel(fit._size), 1 + rank / 3)
            )
        return self._profiled(fit, region, cutoffs)

    def region(self, fit: Fit[Any], confidence: float) -> Region:
        places = np.ravel(fit._places)
        found, size = self.summit.picked(places), self.size[places]
        lost = max(2, *(len(own.names) for own in self.marginals))
        cutoff = student_cutoff(confidence, size, 1 + lost)
        return Region(
            self._likelihood(places), self.chart.picked(places), found, cutoff, lambda _, x: self.named(x)
        )

    def _runaway(self, start: Array) -> str:
        """Return a sentence on a marginal that has left its own maximum for a limit law, if one has."""
        if self.size.size != 1 or self.summit.is_maximum[0]:
            return ""
        ends = np.concatenate([start, self.summit.values])
        sizes = np.where(self.chart.below == 0, abs(ends), np.hypot(ends, self.chart.unit))
        moves = self.named(np.nan_to_num(abs(np.diff(np.log(sizes), axis=0))))
        name = max((x for x in moves if x.startswith("marginals")), key=lambda x: moves[x][0], default="")
        if not name or moves[name][0] < _FAR:
            return ""
        first, last = self.named(ends)[name]
        return (
            f". In the joint fit, {name} runs from {first:.3g} to {last:.3g}, towards a law that its family "
            "only approaches: use that law's family, or give that marginal as a fitted law"
        )

    def _likelihood(self, places: Array) -> CopulaLikelihood:
        marginals = [
            Marginal(model, {name: x[places] for name, x in own.items()}) for model, own in self.marginals
        ]
        known = (self.known[name][places] if name in self.known else None for name in ("correlation", "df"))
        return CopulaLikelihood(marginals, *self.given.in_rows(places), *known)

    def _alone(self, i: int) -> tuple[Array, Chart]:
        """Return one marginal's own maximum, and the scales on which to move from it."""
        marginal, given, every = self.marginals[i], self.given, np.arange(self.size.size)
        nothing = np.full((every.size, len(marginal.names)), np.nan)
        unused = nothing, Chart(*[nothing] * len(Chart._fields))
        if not nothing.size:
            return unused
        arrays = {"data": to_host(given.x[..., i]), "weights": to_host(given.weights)}
        fixed = {
            name: np.expand_dims(x.reshape(given.size.shape), given.axis)
            for name, x in marginal.known.items()
        }
        arguments = Arguments.of(arrays, fixed, given.axis)
        try:
            source = Source(marginal.model, arguments, solved(marginal.model, arguments, None, False), None)
        except ValueError as error:
            raise ValueError(f"for marginals[{i}], {error}") from None
        found = source.solution(every)
        if not found.converged.all():
            self.advice = f". The data of marginals[{i}] have no maximum on their own"
        elif (found.estimates != found.values).any():
            self.advice = (
                f". The data of marginals[{i}] suit a law that its family only approaches: use that law's"
            )
        if not found.converged.any():
            return unused
        # A fit that has no maximum will not be climbed, and borrows another's scales.
        places = np.where(found.converged, every, found.converged.argmax())
        likelihood = Likelihood(marginal.model, source.observations(places, "cpu"))
        return found.values, chart_at(likelihood, found.values[places])


def _highest(likelihood: CopulaLikelihood, chart: Chart, start: Array, size: Array) -> Summit:
    every = np.arange(len(start))
    if not start.size:
        height = likelihood.value(every, start)
        return Summit(start, height, np.isfinite(height), np.empty((*start.shape, start.shape[1])))
    if likelihood.df is not None:
        return climb(likelihood, every, chart, start)
    starts = [np.c_[start[:, :-1], np.full(every.size, df)] for df in _STARTS]
    is_heavy = np.less(*(likelihood.value(every, x) for x in starts))[:, None]
    best = climb(likelihood, every, chart, np.where(is_heavy, *starts[::-1]))
    if (live := np.flatnonzero(~best.is_maximum | (size < _SMALL))).size:
        other = climb(likelihood, live, chart.picked(live), np.where(is_heavy, *starts)[live])
        best.take(live, other, other.beats(best.picked(live)))
    return best


def _models(marginals: Any) -> list[Any]:
    """Return a model for each family, and each law on the host."""
    if isinstance(marginals, type | str | UnivariateDistribution) or not isinstance(marginals, Iterable):
        raise TypeError(f"marginals must be a list with a family for each coordinate, got {marginals!r}")
    models: list[Any] = []
    for i, own in enumerate(marginals):
        if own is EmpiricalDistribution or isinstance(own, EmpiricalDistribution):
            raise ValueError(
                f"a copula's fit needs continuous marginals, got an empirical one at index {i}: replace that "
                "column by its ranks over n + 1, and give UniformDistribution(low=0, high=1) as its marginal"
            )
        is_law = isinstance(own, UnivariateDistribution)
        try:
            models.append(rebuilt(own, lambda x, _: to_host(x)) if is_law else FamilyModel(own))
        except TypeError as error:
            raise TypeError(f"for marginals[{i}], {error}") from None
        got = f"got {own if is_law else own.__name__} at index {i}"
        if own._is_discrete or own._is_mixed is True:
            raise ValueError(
                f"a copula's fit needs continuous marginals, {got}: the likelihood of values that can tie is "
                "an integral over a box, which is not computed"
            )
        if is_law and own.batch_shape:
            raise ValueError(
                f"a known marginal must be one law, {got}: give its family, and its parameters in fixed"
            )
        if own._period and not is_law:
            raise ValueError(f"a copula's fit needs marginals on a line, since angles have no ranks, {got}")
    if len(models) < 2:
        raise ValueError(f"a copula's fit needs at least 2 marginals, got {len(models)}")
    return models


def _check_marginal(given: VectorData, marginal: Marginal, i: int) -> None:
    """Refuse parameters in which the likelihood is not smooth, and data whose level would be 0 or 1."""
    model, known = marginal
    if isinstance(model, FamilyModel):
        ends = (model.search.jumps and model.search.support) or ()
        for name in marginal.names:
            if model.domains[name].whole or name in (*model.search.kinks, *ends):
                raise ValueError(
                    f"the likelihood is not smooth in marginals[{i}].{name}, which must be given: "
                    f"fixed={{'marginals[{i}].{name}': ...}}. The family's own fit can estimate it"
                )
        own = {name: np.expand_dims(x.reshape(given.size.shape), given.axis) for name, x in known.items()}
        low, high = model.support(own)
    else:
        low, high = model.support_lower_bound, model.support_upper_bound
    x = to_host(given.x[..., i])
    on_host = given._replace(weights=to_host(given.weights))
    on_host.require((x > low) & (x < high), f"data must be strictly inside the support of marginals[{i}]", x)


def _spelt_out(fixed: Any, names: Iterable[str]) -> dict[str, Any]:
    """Return the fixed parameters by their full names. A bare one is that of every marginal which has it."""
    bare = {name: name.rpartition(".")[2] for name in names}
    fixed = checked_fixed(fixed, dict.fromkeys([*bare, *bare.values()]))
    # A bare df is the copula's own.
    given = {name: name if name in fixed or short in bare else short for name, short in bare.items()}
    return {name: fixed[key] for name, key in given.items() if key in fixed}


def _of_marginal(named: Named, i: int) -> Named:
    prefix = f"marginals[{i}]."
    return {name.removeprefix(prefix): x for name, x in named.items() if name.startswith(prefix)}
