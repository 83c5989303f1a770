"""A fit as a pandas table."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.extras import import_extra
from distlib.dispatch.labels import without_axis
from distlib.fitting.intervals import Intervals
from distlib.fitting.printing import labelled_entries

if TYPE_CHECKING:
    from distlib.fitting.result import Fit


def frame_of(fit: Fit[Any], intervals: Intervals) -> Any:
    """Do the work of `Fit.to_frame`."""
    pandas, rank = import_extra("pandas", "pandas"), len(fit.batch_shape)
    lows, highs = ({name: pair[side] for name, pair in intervals.ends.items()} for side in (0, 1))
    columns = {"estimate": fit._estimates, "standard_error": fit._errors, "low": lows, "high": highs}
    entries = labelled_entries(fit, sys.maxsize)
    index = pandas.Index([label for label, _, _ in entries], name="parameter")
    places = fit._named(np.arange(fit._entries(fit._estimates).shape[1]))
    listed = [places[name][entry] for _, name, entry in entries]
    labels = fit._outline._labels
    labels = labels if fit._kept_axis is None else without_axis(labels, fit._kept_axis, rank + 1)
    levels = []
    for length, axis in zip(fit.batch_shape, ((None,) * rank + labels[:-1])[-rank:], strict=False):
        has_keys = axis and axis.keys is not None and axis.length == length
        name = axis.dimension if axis else None
        levels.append(
            axis.keys.to_flat_index() if axis and has_keys else pandas.RangeIndex(length, name=name)
        )
    frame = pandas.DataFrame(
        {title: fit._entries(named)[:, listed].reshape(-1) for title, named in columns.items()},
        index=pandas.MultiIndex.from_product([*levels, index]) if levels else index,
    )
    frame.attrs["method"] = intervals.method
    return frame
