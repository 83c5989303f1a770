"""The result of a regression, which gives the laws of new rows."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived.affine import Affine
from distlib.derived.mixture import Inflated, MixtureDistribution
from distlib.dispatch.domains import require
from distlib.dispatch.intake import to_host
from distlib.dispatch.labels import Labels, labels_of, matched
from distlib.fitting.result import Fit, Law, on_device
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import COLUMN, Arguments, Named, on_host
from distlib.likelihood.covariates import Table
from distlib.likelihood.mixtures import MixtureModel, ZeroInflatedModel, mixture_in, shares_of
from distlib.likelihood.models import FamilyModel, Model
from distlib.likelihood.predictors import Link, Predictor
from distlib.likelihood.regression import RegressionModel
from distlib.likelihood.shifted import ShiftedModel
from distlib.parameters.parametrized import labelled


class Rows(NamedTuple):
    """What differs by row, as host arrays that broadcast against the rows' laws."""

    known: Named
    labels: Labels = ()
    device: str = "cpu"


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class RegressionFit(Fit[Law]):
    """A `Fit` with covariates. Its `law` is that of each observation, and keeps their axis."""

    # The fields of each `Predictor` and its link, as plain tuples so that a pickle names no more modules.
    _predictors: list[tuple[Any, ...]]
    # By place in the source's batch: the model's own parameters, and those that are fixed for a whole fit.
    _values: dict[str, Array]
    # The fit's own columns, and what is fixed by observation: in one row, or one for each place.
    _rows: dict[str, Array] | None
    # The law of one row, at the columns' centres.
    _centre: Law

    @classmethod
    def _of(cls, model: RegressionModel, given: Arguments, parameters: Named, **fields: Any) -> Self:
        """Return a fit from the model's parameters, which have the axes of the arguments."""
        values, rows = {}, {name: on_host(x) for name, x in given.known.items() if name.startswith(COLUMN)}
        for name, x in parameters.items():
            first, length = first_along(x, given.axis), x.shape[given.axis]
            if length == 1 or (length and (x == first).all()):
                values[name] = np.broadcast_to(first.squeeze(given.axis), given.batch_shape).reshape(-1)
            else:
                rows[name] = x
        for name, x in rows.items():
            whole = x if x.size == x.shape[given.axis] else np.broadcast_to(x, given.shape)
            turned = np.moveaxis(whole, given.axis, -1)
            rows[name] = turned.reshape(math.prod(turned.shape[:-1]), turned.shape[-1])
        predictors = [(name, tuple(link), *rest) for name, link, *rest in model.predictors.values()]
        fit = cls(predictors=predictors, values=values, rows=rows, centre=fields["law"], **fields)
        del fit.law
        return fit

    if not TYPE_CHECKING:

        @cached
        def law(self) -> Law:
            """The law of each observation. It waits to be asked for, since a sparse batch has very many."""
            return labelled(self._law_of({}, rows := self._own_rows()), rows.labels)

    def predict(self, covariates: Mapping[str, Any]) -> Law:
        """Return the laws of new rows, for an exposure of one.

        The rows take the place of the observations' axis in the batch shape of `law`.

        Parameters
        ----------
        covariates : mapping
            The new rows for each parameter that has covariates. Columns with names are found by those, and
            any others by their order. It must also give any fixed parameter that differed by observation.
        """
        rows = self._taken_in(covariates, "covariates")
        law: Law = self._law_of({}, rows, validate=bool(self._converged.all()))
        return labelled(law, rows.labels)

    def _law_with(self, estimates: Named, at: Rows | None) -> Any:
        values = dict(estimates)
        with computing_on("cpu"):
            for predictor in self._model.predictors.values():
                values |= predictor.internal(values)
            if "weights" in values and (mixture := mixture_in(self._model.base)):
                values |= dict(zip(mixture.shares, shares_of(values.pop("weights")), strict=True))
        return self._law_of(values, self._own_rows() if at is None else at)

    def _taken_in(self, at: Any, owner: str = "at") -> Rows:
        """Check new rows, and put them on the fit's own scales."""
        model = self._model
        if not isinstance(at, Mapping):
            example = next(iter(model.predictors))
            raise TypeError(
                f"{owner} must give a regression's rows for each parameter, as {{{example!r}: rows}} does"
            )
        at = mixture.everywhere(at) if (mixture := mixture_in(model.base)) else at
        varying = [name for name in model.domains if name not in self._values]
        if at.keys() != {*model.predictors, *varying}:
            reason = f", since {varying[0]} differed by observation" if varying else ""
            raise ValueError(f"{owner} must give {[*model.predictors, *varying]}{reason}, got {list(at)}")
        axis, rank = self._axis, len(self.batch_shape) + 1
        known: Named = {}
        labels, tables = [], []
        for name, predictor in model.predictors.items():
            table = Table.of(at[name], name, predictor.columns if predictor.has_names else None)
            if len(table.columns) != len(predictor.columns):
                raise ValueError(
                    f"{table.owner} must have the shape (rows, {len(predictor.columns)}), for the columns "
                    f"{list(predictor.columns)}, got {(table.length, len(table.columns))}"
                )
            with computing_on("cpu"):
                for column, x in zip(table.columns, columns := table.copied(), strict=True):
                    require(np.isfinite(x), f"the column {column!r} of {table.owner} must be finite", x=x)
                known |= predictor.standardised(columns)
            labels.append(table.labels(axis, rank))
            tables.append(table)
        for name in varying:
            known[name] = np.asarray(to_host(model.domains[name].argument(name, at[name])), float).reshape(-1)
            if np.ndim(at[name]) == 1 and (own := labels_of(at[name], name)):
                labels.append((own[0], *[None] * (rank - axis)))
        lengths = {x.owner: x.length for x in tables} | {name: known[name].size for name in varying}
        if len(set(lengths.values()) - {1}) > 1:
            raise ValueError(f"{owner} must have equally many rows, or one, got {lengths}")
        shape = [-1 if place == axis else 1 for place in range(rank)]
        device = next((x.device for x in tables if x.device != "cpu"), self._device)
        return Rows({name: x.reshape(shape) for name, x in known.items()}, matched(*labels), device)

    def __getitem__(self, index: Any) -> Self:
        """Return the fits at this index of the batch."""
        if self._rows is None:
            return super().__getitem__(index)
        small = object.__new__(type(self))
        vars(small).update(vars(self), law=self._centre)
        picked: Self = Fit.__getitem__(small, index)
        picked._centre = vars(picked).pop("law")
        return picked

    def __getstate__(self) -> dict[str, Any]:
        saved = {name: x for name, x in super().__getstate__().items() if name not in ("law", "_model")}
        # It keeps the observations' laws or what they are made from, whichever is the smaller.
        if self._rows is None or self._size.size <= len(self._rows):
            return saved | {"law": self.law, "_rows": None}
        return saved

    @property
    def _outline(self) -> Law:
        return self.law if self._rows is None else self._centre

    @property
    def _axis(self) -> int:
        return self._kept_axis or 0

    @cached
    def _model(self) -> RegressionModel:
        predictors = [Predictor(name, Link(*link), *rest) for name, link, *rest in self._predictors]
        return RegressionModel(model_of(self._centre), predictors)

    def _own_rows(self) -> Rows:
        if self._rows is None:
            raise ValueError(
                "this needs the covariates, which the fit lost when it was pickled: give new rows"
            )
        shared = (*[1] * self._places.ndim, -1)
        known = {
            name: np.moveaxis(x[self._places] if len(x) > 1 else x.reshape(shared), -1, self._axis)
            for name, x in self._rows.items()
        }
        return Rows(known, self._centre._labels, self._device)

    def _law_of(self, values: Named, rows: Rows, *, validate: bool = False) -> Any:
        own = {name: np.expand_dims(x[self._places], self._axis) for name, x in self._values.items()}
        with computing_on("cpu"):
            natural = self._model.natural(own | rows.known | values)
        placed = {name: on_device(x, rows.device) for name, x in natural.items()}
        return self._model.base.law(placed, rng=self._centre.rng, validate=validate)


def first_along(array: Array, axis: int) -> Array:
    """Return the entries of the first observation, and keep its axis."""
    return array[(slice(None),) * axis + (slice(1),)]


def model_of(law: Any) -> Model:
    """Return the model that a fitted law was made by."""
    if isinstance(law, Inflated):
        return ZeroInflatedModel(model_of(law.base))
    if isinstance(law, Affine):
        return ShiftedModel(model_of(law.base))
    if isinstance(law, MixtureDistribution):
        return MixtureModel([type(x) for x in law.components])
    return FamilyModel(type(law))
