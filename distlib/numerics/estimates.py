"""Sums and adaptive integrals of positive terms, which keep their logarithms and their errors."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.numerics.panels import NODES, Panels

# A panel's estimated error is that of a kink. Terms that are themselves estimates are no smoother than
# _NESTED_TOLERANCE, and below exp(-_NESTED_DEPTH) they are only roughly right.
_TOLERANCE, _NESTED_TOLERANCE, _NESTED_DEPTH = 1e-10, 2e-9, 200
_MOST_ROUNDS, _MOST_PANELS = 80, 2**9
TERMS_AT_ONCE = 2**17


class Estimate(NamedTuple):
    """Logarithms, and the relative errors of what they are the logarithms of."""

    logs: Array
    errors: Array

    def plus(self, other: "Estimate", weight: Array = 1.0) -> "Estimate":
        """Add a multiple of another. A weight of zero drops it."""
        added = np.where(weight == 0, -np.inf, other.logs + np.log(weight))
        logs = np.logaddexp(self.logs, added)
        shares = (np.nan_to_num(np.exp(x - logs)) for x in (self.logs, added))
        errors = (
            np.where(share > 0, share * x.errors, 0) for share, x in zip(shares, (self, other), strict=True)
        )
        return Estimate(logs, sum(errors))


NOTHING = Estimate(-np.inf, 0.0)


def log_sums(logs: Array) -> Array:
    """Return the logarithm of the sum of exponentials along the last axis."""
    top = logs.max(axis=-1, initial=-np.inf)
    shift = np.where(np.isfinite(top), top, 0)
    return shift + np.log(np.exp(logs - shift[..., None]).sum(axis=-1))


def row_means(logs: Array, rule: Callable[[Array], tuple[Array, Array]]) -> tuple[Array, Array, Array]:
    """Return each row's greatest logarithm, and in units of that its mean and the mean's error."""
    top = logs.max(axis=1)
    is_finite = np.isfinite(top)
    means, errors = rule(np.where(is_finite[:, None], np.exp(logs - top[:, None]), 1))
    # A large logarithm is rounded coarsely. Far out, it is all that can be told of the result.
    noise = np.where(abs(top) < 1e11, 1e-14 * abs(top), 0)
    is_constant = (abs(top) > 1e9) & (top - logs.min(axis=1) < 1e-11 * abs(top))
    return top, abs(means), np.where(is_finite & ~is_constant, np.maximum(errors - noise, 0), 0)


def refined(
    panels: Panels,
    owner_of: Callable[[Panels], Array],
    estimate: Callable[[Panels], tuple[Array, Array, Array]],
    can_split: Callable[[Panels], Array],
    split: Callable[[Panels, int], Panels],
    count: int,
    is_nested: bool,
) -> Estimate:
    """Split the panels until each one's error is slight beside its owner's total."""
    total = Estimate(np.full(count, -np.inf), np.zeros(count))
    for rounds in range(_MOST_ROUNDS):
        if not panels.owner.size:
            break
        owner, step = owner_of(panels), TERMS_AT_ONCE // NODES
        parts = (estimate(panels.subset(np.s_[i : i + step])) for i in range(0, owner.size, step))
        top, means, errors = map(np.concatenate, zip(*parts, strict=True))
        totals = functools.partial(np.bincount, owner, minlength=count)
        scale = total.logs.copy()
        np.maximum.at(scale, owner, top)
        units = np.where(np.isfinite(scale)[owner], np.exp(top - scale[owner]), 0)
        means, errors = means * units, errors * units
        # Beside a pole or a narrow peak an estimate may be far too great, so only its sure share counts.
        sure = np.nan_to_num(np.exp(total.logs - scale)) + totals(np.maximum(means - errors, 0))
        tolerance = np.where(scale < -_NESTED_DEPTH, 1e-4, _NESTED_TOLERANCE) if is_nested else _TOLERANCE
        splits = (errors > (tolerance * sure)[owner]) & can_split(panels) & (rounds + 1 < _MOST_ROUNDS)
        splits &= (totals(splits) < _MOST_PANELS)[owner]
        done, error = (totals(np.where(splits, 0, x)) for x in (means, errors))
        logs = np.where(np.isfinite(scale), scale + np.log(done), scale)
        total = total.plus(Estimate(logs, np.nan_to_num(error / done)))
        panels = split(panels.subset(splits), rounds)
    return total
