"""Measures a family's summaries and divergences against the oracle."""

import math

import mpmath as mp
import numpy as np

from tests.helpers.oracle import summaries
from tests.helpers.oracle.errors import relative_error
from tests.helpers.references import stored


def enough_digits(family, rows, per_decade, least=150):
    """Return a precision that grows with the parameters' extremity. A scale causes no cancellation."""
    columns = zip(family.parameter_names, *rows, strict=True)
    sizes = [abs(x) for name, *column in columns if name not in ("scale", "omega") for x in column]
    decades = max((abs(math.log10(x)) for x in sizes if 0 < x < math.inf), default=0)
    # In steps, since mpmath keeps tables for each precision.
    return mp.workdps(least + 100 * math.ceil(per_decade * decades / 100))


def errors_of(family, row, results):
    """Return the error of each of the four summaries."""
    # These two reach into the normal's tail, which is 1e-440 at 45 deviations.
    has_far_tail = family.name in ("FoldedNormal", "TruncatedNormal")
    with enough_digits(family, [row], 5, 950 if has_far_tail else 150):
        exact = (family.summaries or getattr(summaries, family.snake_name))(*map(mp.mpf, row))
        shape = exact.skewness_and_kurtosis()
    if exact.entropy is None:
        return [relative_error(result, float(x)) for result, x in zip(results, shape, strict=False)]
    with enough_digits(family, [row], 2 if has_far_tail else 1, 60):
        entropy = exact.entropy()
        values, sizes = (*shape, entropy, exact.mode), (*exact.sizes, 1, 0)
        errors = list(map(relative_error, results, (float(mp.mpf(x)) for x in values), sizes))
    if family.is_discrete and exact.mode <= 2**53 and int(results[3]) != exact.mode:
        errors[3] = math.inf
    return errors


@stored
def worst_summary(family, rows, results):
    """Return the greatest error, its row, and which summary it is."""
    errors = np.array([errors_of(family, *pair) for pair in zip(rows, results, strict=True)])
    return errors.max(), *np.unravel_index(errors.argmax(), errors.shape)


def divergence_error(family, own, other, result):
    if own == other:
        return math.inf if result else 0
    # Locations that differ by 1e-150 scales still give a divergence that a double holds.
    with enough_digits(
        family, [own, other], 2, 400 if family.parameter_names[0] in ("mu", "location") else 150
    ):
        return relative_error(result, float(summaries.DIVERGENCES[family.name](*map(mp.mpf, own + other))))


@stored
def worst_divergence(family, pairs, results):
    """Return the greatest error, and its place."""
    errors = [divergence_error(family, *pair, result) for pair, result in zip(pairs, results, strict=True)]
    return np.max(errors), np.argmax(errors)
