"""The points that every integral and search over a law starts from."""

import copy
from collections.abc import Sequence

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import taken
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Tail
from distlib.numerics import solver
from distlib.numerics.panels import FARTHEST, LEAST_GRAINS, grain

DEPTHS = np.array([1.5, 3, 5, 8, 12, 17, 24, 32, 42, 56, 75, 100, 140, 200, 280, 400, 550, 690])
"""The negative logarithms of the tails at which the rungs stand, on each side of the median."""
LEAST_GAP = 2.0**-1050
# A user's law has to integrate for each further tail, which would take a hundred times all the rest.
_DEEPEST_OF_USERS = 32


def columns_of(values: Sequence[Array], count: int) -> Array:
    """Return flat values of so many laws, or stacks of them, as columns."""
    stacks = (np.broadcast_to(x, (len(x) if np.ndim(x) > 1 else 1, count)).T for x in values)
    return np.column_stack([np.empty((count, 0)), *stacks])


def repeated(law: FlatLaw, count: int, times: int) -> FlatLaw:
    """Return so many flat laws, each several times in a row."""
    return taken(law, np.repeat(np.arange(count), times))


class Ladder:
    """Some quantiles and other key points of `count` flat laws. Each array has a row for each law.

    Attributes
    ----------
    rungs
        Its quantiles, from far in one tail to far in the other.
    ends, joints
        The ends of its support, and those of any intervals within that. NaN stands for none.
    exact_range
        The rungs between which its probabilities are quick to have.
    """

    def __init__(self, law: FlatLaw, count: int) -> None:
        self.law, self.count, self.indices = law, count, np.arange(count)
        self.ends = self.columns(law._support())
        joints = self.columns([end for ends in law._support_intervals() for end in ends])
        is_inner = (joints > self.ends[:, :1]) & (joints < self.ends[:, 1:])
        self.joints = np.where(is_inner, joints, np.nan)[:, is_inner.any(axis=0)]

        each, levels = self._levels(DEPTHS)
        quantiles = each._quantile(levels).reshape(count, -1)
        self.exact_range = quantiles[:, 0], quantiles[:, -1]
        if law._is_host_only:
            middle, far = quantiles[:, quantiles.shape[1] // 2], DEPTHS[DEPTHS > _DEEPEST_OF_USERS]
            sides = (self._far_rungs(middle, far, upper) for upper in (False, True))
            quantiles = np.column_stack([quantiles, *sides])
        inner = self.ends.clip(-FARTHEST, FARTHEST)
        if not law._is_discrete and law._mixture_depth:
            # The outermost quantile may be a component's rounded end, with a sliver of its mass beyond.
            quantiles = np.sort(quantiles, axis=1)
            quantiles[:, [0, -1]] += np.nan_to_num(abs(quantiles[:, [0, -1]])) * [-1e-12, 1e-12]
        if not law._is_discrete:
            # The last few doubles before an end are too coarse for panels, unless they are all there is.
            room = abs(np.median(quantiles, axis=1)[:, None] - inner) * 2.0**-20
            gap = np.maximum(room.clip(grain(inner), 2 * LEAST_GRAINS * grain(inner)), LEAST_GAP)
            inner = inner + gap * [1, -1]
        self.rungs = np.sort(quantiles.clip(inner[:, :1], inner[:, 1:]), axis=1)
        self.median = self.rungs[:, DEPTHS.size]
        # The quantiles at 0.22 and 0.78.
        self.spread = np.maximum(
            self.rungs[:, DEPTHS.size + 1] - self.rungs[:, DEPTHS.size - 1], law._is_discrete
        )

    def columns(self, values: Sequence[Array]) -> Array:
        """Return flat values, or stacks of them, as columns."""
        return columns_of(values, self.count)

    def atoms(self) -> Array:
        """Return the values of the tables within each law."""
        return self.columns(self.law._atoms())

    def distinct_atoms(self) -> Array:
        """Return the `atoms`, with NaN for each repeat."""
        atoms = np.sort(self.atoms(), axis=1)
        atoms[:, 1:][atoms[:, 1:] == atoms[:, :-1]] = np.nan
        return atoms

    def between_atoms(self) -> "Ladder":
        """Return the same rungs, for the part of mixed laws that has a density."""
        part = copy.copy(self)
        part.law = self.law._between_atoms()
        return part

    def landmarks(self, depths: Array) -> Array:
        """Return rungs at these depths for each of the innermost laws, which may be far narrower."""
        each, levels = self._levels(depths)
        return np.column_stack([x.reshape(self.count, -1) for x in each._landmarks(levels)])

    def features(self) -> Array:
        """Return the points between which a function of each law's density is smooth, at its own scale."""
        inner = [self.landmarks(np.array([8.0, 32.0]))] if self.law._mixture_depth else []
        return np.column_stack([self.rungs, self.ends, self.joints, self.atoms(), *inner])

    def _levels(self, depths: Array) -> tuple[FlatLaw, Tail]:
        """Return each law repeated, with its median's level and both tails at each depth, in rising order."""
        near = depths[depths <= _DEEPEST_OF_USERS] if self.law._is_host_only else depths
        factors = np.concatenate([np.ones(near.size), [0.5], -np.ones(near.size)])
        exponents = -np.concatenate([near[::-1], [0], near])
        each = repeated(self.law, self.count, factors.size)
        return each, Tail(np.tile(factors, self.count), np.tile(exponents, self.count))

    def _far_rungs(self, median: Array, depths: Array, upper: bool) -> Array:
        """Return rough quantiles, taking a tail for its density times its distance from the middle or end."""
        sign = 1 if upper else -1

        def excess(
            outwards: Array, law: FlatLaw, depth: Array, median: Array, end: Array
        ) -> tuple[Array, float]:
            x = sign * (np.floor(outwards) if law._is_discrete else outwards)
            height, width = (
                law._density(x).log(),
                np.minimum(abs(x - median), abs(end - x)) + law._is_discrete,
            )
            # Short of where a density that is not given by its logarithm would underflow.
            return np.where((height + np.log(width) > -depth) & (height > -650), -1.0, 1.0), np.nan

        own = (self.law, median, self.ends[:, int(upper)], self.exact_range[upper])
        law, median, end, start = taken(own, np.repeat(self.indices, depths.size))
        given = law, np.tile(depths, self.count), median, end
        found = sign * solver.root(excess, given, sign * start, sign * start, sign * end)
        return (np.rint(found) if law._is_discrete else found).reshape(self.count, -1)
