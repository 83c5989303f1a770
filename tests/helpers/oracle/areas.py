"""The areas under a law's tails and their squares, by quadrature or summation of the oracle's."""

import itertools

import mpmath as mp
import numpy as np

from tests.helpers.oracle.errors import Judge
from tests.helpers.references import stored

with mp.workdps(30):
    _RULE = list(zip(*mp.gauss_quadrature(20, "legendre01"), strict=True))


def _nodes(low, high, ends):
    """Return points and weights, spaced by the logarithm of the distance from an end or zero that is near."""
    anchors = [x for x in (0, *ends) if mp.isfinite(x) and not low <= x <= high]
    anchor = max(anchors, key=lambda x: abs(mp.log((high - x) / (low - x))), default=None)
    if anchor is None:
        return [(low + (high - low) * t, (high - low) * w) for t, w in _RULE]
    span = mp.log((high - anchor) / (low - anchor))
    return [(anchor + (gap := (low - anchor) * mp.exp(span * t)), gap * span * w) for t, w in _RULE]


@stored
@mp.workdps(40)
def areas(family, parameters, points, wanted):
    """Return E max(x - X, 0), E max(X - x, 0), E min(X, x) and the score at some of the points."""
    judge, cuts = Judge(family, parameters), sorted(map(mp.mpf, set(points)))
    if family.is_discrete:
        cuts = sorted({*cuts, *map(mp.mpf, range(int(cuts[0]) + 1, int(cuts[-1])))})
    pieces = []
    for low, high in itertools.pairwise(cuts):
        nodes = [(mp.floor(low), high - low)] if family.is_discrete else _nodes(low, high, judge.exact[:2])
        pieces.append(
            [
                mp.fsum(w * judge.tails(x)[side] ** power for x, w in nodes)
                for power in (1, 2)
                for side in (0, 1)
            ]
        )
    pieces, middle = np.array(pieces), next(i for i, x in enumerate(cuts) if judge.tails(x)[0] >= 0.5)

    def at(x):
        i = cuts.index(x)
        first = min(i, middle)
        limited = cuts[first] - pieces[:first, 0].sum() + pieces[first:i, 1].sum()
        return pieces[:i, 0].sum(), pieces[i:, 1].sum(), limited, pieces[:i, 2].sum() + pieces[i:, 3].sum()

    return list(map(at, wanted))
