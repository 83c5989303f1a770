"""A user's function of the fitted law, as a function of the estimates."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array, Shape
from distlib.dispatch.intake import as_array, to_host

if TYPE_CHECKING:
    from distlib.fitting.result import Fit

# Up to this many laws, a call costs mostly its Python.
_CALL = 2**12
_TO_COMPARE = "To compare groups, fit them together with the group as a covariate"


class Target:
    """Each number that the function gives is an element, with an interval of its own.

    Attributes
    ----------
    shape : tuple of int
        That of the function's result.
    values, fits, estimates : numpy.ndarray
        For each element in C order: its value, its fit's flat index, and a row of that fit's estimates.
    """

    def __init__(self, fit: Fit[Any], function: Callable[[Any], Any], at: Any) -> None:
        if not callable(function):
            raise TypeError(
                f"of must be a function of the law, such as lambda law: law.mean, got {function!r}"
            )
        self._fit, self._function, self._at = fit, function, fit._taken_in(at)
        law = fit.law if at is None else fit.predict(at)
        values = _numbers(function(law))
        fits = np.arange(fit._size.size).reshape(fit.batch_shape)
        fits = fits if fit._kept_axis is None else np.expand_dims(fits, fit._kept_axis)
        self.shape, self.values = values.shape, values.reshape(-1)
        if _broadcasts(fits.shape, self.shape):
            self.fits = np.broadcast_to(fits, self.shape).reshape(-1)
        elif fits.size == 1 or _broadcasts(fit.batch_shape, self.shape):
            self.fits = np.resize(fits, self.values.size)
        else:
            advice = f"The law has its rows along axis {fit._kept_axis}" if at is not None else _TO_COMPARE
            raise ValueError(
                f"of must give a number for each fit, in a shape that ends with {fit.batch_shape} or "
                f"the law's {law.batch_shape}, got the shape {self.shape}. {advice}"
            )
        entries = fit._entries(fit._estimates)
        self.estimates = entries[self.fits]
        # One call serves many elements, and several trials of each, if they may be given laws of their own.
        self._slots, self._base = (
            np.arange(self.values.size),
            self.estimates.reshape(*self.shape, entries.shape[1]),
        )
        self._most_trials = max(_CALL // max(self.values.size, 1), 1)
        if not (_broadcasts(law.batch_shape, self.shape) and self._is_elementwise()):
            # The function then gets laws like the fit's own, and the elements of one fit take turns.
            self._slots, self._base, self._most_trials = self.fits, entries[fits], 1
            self._require_apart(fits)

    def __call__(self, elements: Array, estimates: Array) -> Array:
        """Return the value of each of these elements, which may repeat, at its own row of estimates."""
        slots, found = self._slots[elements], np.empty(elements.size)
        order, turns = np.argsort(slots, kind="stable"), np.empty_like(slots)
        turns[order] = np.arange(slots.size) - np.searchsorted(slots[order], slots[order])
        for first in range(0, turns.max(initial=-1) + 1, self._most_trials):
            now = np.flatnonzero((turns >= first) & (turns < first + self._most_trials))
            trials = turns[now] - first
            entries = np.repeat(self._base[None], trials.max() + 1, 0)
            entries.reshape(len(entries), -1, entries.shape[-1])[trials, slots[now]] = estimates[now]
            found[now] = self._everywhere(entries)[trials, elements[now]]
        return found

    def _everywhere(self, entries: Array) -> Array:
        """Return all the elements' values in each trial."""
        law = self._fit._law_with(self._fit._named(entries if len(entries) > 1 else entries[0]), self._at)
        return _numbers(self._function(law)).reshape(len(entries), self.values.size)

    def _require_apart(self, fits: Array) -> None:
        """Refuse a function that mixes the fits of a batch, since an interval reads only one fit's data."""
        for parity in range(2 if fits.size > 1 else 0):
            factors = np.where(fits % 2 == parity, 1, 0.999)[..., None]
            same, changed = (self._everywhere((self._base * x)[None])[0] for x in (1, factors))
            if not np.isclose(changed, same, rtol=1e-9, atol=0, equal_nan=True)[
                self.fits % 2 == parity
            ].all():
                raise ValueError(f"of must treat each fit of a batch alone. {_TO_COMPARE}")

    def _is_elementwise(self) -> bool:
        """Return whether each element reads only its own law, unlike those of a sum, a stack or a float."""
        is_kept = np.add.outer([0, 0, 1], self._slots) % 2 == 0
        is_kept[0] = True
        factors = np.where(is_kept, 1, 0.999).reshape(3, *self.shape, 1)
        try:
            found = self._everywhere(self._base * factors)
        except (TypeError, ValueError, IndexError):
            return False
        return bool(np.isclose(found, self.values, rtol=1e-6, atol=0, equal_nan=True)[is_kept].all())


def _numbers(result: Any) -> Array:
    if isinstance(result, Mapping) or result is None:
        raise TypeError(f"of must give a number or an array of numbers, got {result!r}")
    return np.asarray(to_host(as_array(result, "the result of `of`")), np.float64)


def _broadcasts(shape: Shape, to: Shape) -> bool:
    return len(shape) <= len(to) and all(a in (1, b) for a, b in zip(shape[::-1], to[::-1], strict=False))
