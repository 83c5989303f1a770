"""The result of a regression, which gives the laws of new rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived.affine import Affine
from distlib.derived.mixture import Inflated, MixtureDistribution
from distlib.dispatch.domains import require
from distlib.dispatch.intake import to_host
from distlib.dispatch.labels import Labels, labels_of, matched
from distlib.fitting.arguments import COLUMN, Named, on_host
from distlib.fitting.covariates import Table
from distlib.fitting.mixtures import MixtureModel, ZeroInflatedModel, mixture_in, shares_of
from distlib.fitting.models import FamilyModel, Model
from distlib.fitting.predictors import Link, Predictor
from distlib.fitting.regression import RegressionModel
from distlib.fitting.result import Fit, Law, on_device
from distlib.fitting.shifted import ShiftedModel
from distlib.flat.chunks import computing_on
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

    def predict(self, covariates: Mapping[str, Any]) -> Law:
        """Return the laws of new rows, for an exposure of one.

        The rows take the place of the observations' axis in the batch shape of `law`.

        Parameters
        ----------
        covariates : mapping
            The new rows for each parameter that has covariates. Columns with names are found by those, and
            any others by their order. It must also give any fixed parameter that differed by observation.
        """
        rows = self._taken_in(covariates)
        law: Law = self._law_of({}, rows)
        return labelled(law, rows.labels)

    def _law_with(self, estimates: Named, at: Rows | None) -> Any:
        values = dict(estimates)
        with computing_on("cpu"):
            for predictor in self._model.predictors.values():
                values |= predictor.internal(values)
            if "weights" in values and (mixture := mixture_in(self._model.base)):
                values |= dict(zip(mixture.shares, shares_of(values.pop("weights")), strict=True))
        return self._law_of(values, self._own_rows() if at is None else at)

    def _taken_in(self, at: Any) -> Rows:
        """Check new rows, and put them on the fit's own scales."""
        model = self._model
        if not isinstance(at, Mapping):
            example = next(iter(model.predictors))
            raise TypeError(f"covariates must map parameters to their rows, as {{{example!r}: rows}} does")
        at = mixture.everywhere(at) if (mixture := mixture_in(model.base)) else at
        varying = [name for name in model.domains if name not in self._values]
        if at.keys() != {*model.predictors, *varying}:
            reason = f", since {varying[0]} differed by observation" if varying else ""
            raise ValueError(f"covariates must give {[*model.predictors, *varying]}{reason}, got {list(at)}")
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
            raise ValueError(f"covariates must have equally many rows, or one, got {lengths}")
        shape = [-1 if place == axis else 1 for place in range(rank)]
        device = next((x.device for x in tables if x.device != "cpu"), self._device)
        return Rows({name: x.reshape(shape) for name, x in known.items()}, matched(*labels), device)

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name != "_model"}

    @property
    def _axis(self) -> int:
        return self._kept_axis or 0

    @cached
    def _model(self) -> RegressionModel:
        predictors = [Predictor(name, Link(*link), *rest) for name, link, *rest in self._predictors]
        return RegressionModel(model_of(self.law), predictors)

    def _own_rows(self) -> Rows:
        given = self._data_for("the law of each observation").arguments(self._places.reshape(-1))
        known = {}
        for name, x in given.known.items():
            if name.startswith(COLUMN) or (name in self._model.domains and name not in self._values):
                rows = on_host(x)
                batch = self.batch_shape if len(rows) > 1 else [1] * len(self.batch_shape)
                known[name] = np.moveaxis(rows.reshape(*batch, -1), -1, self._axis)
        return Rows(known, device=self._device)

    def _law_of(self, values: Named, rows: Rows) -> Any:
        own = {name: np.expand_dims(x[self._places], self._axis) for name, x in self._values.items()}
        with computing_on("cpu"):
            natural = self._model.natural(own | rows.known | values)
        placed = {name: on_device(x, rows.device) for name, x in natural.items()}
        return self._model.base.law(placed, rng=self.law.rng, validate=False)


def model_of(law: Any) -> Model:
    """Return the model that a fitted law was made by."""
    if isinstance(law, Inflated):
        return ZeroInflatedModel(model_of(law.base))
    if isinstance(law, Affine):
        return ShiftedModel(model_of(law.base))
    if isinstance(law, MixtureDistribution):
        return MixtureModel([type(x) for x in law.components])
    return FamilyModel(type(law))
