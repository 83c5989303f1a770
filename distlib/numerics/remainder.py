"""The part of an expectation that lies beyond the last point that can be looked at."""

import numpy as np

from distlib.core.arrays import Array


def remainder(values: Array, depths: Array) -> tuple[Array, Array, Array]:
    """Extrapolate a function into a tail, as a constant, a logarithm or a power of it, whichever fits best.

    Parameters
    ----------
    values, depths : array
        The function, and the negative logarithm of the tail, at three points each, from the edge inwards.

    Returns
    -------
    at_edge, integral, error : array
        The first is the tail times the function at the edge. The integral is infinite if it diverges.
    """
    tail, span = np.exp(-depths[:, 0]), depths[:, 0] - depths[:, 1]
    at_edge = np.sign(values[:, 0]) * np.exp(np.log(abs(values[:, 0])) - depths[:, 0])
    at_edge = np.where(depths[:, 0] == np.inf, 0, at_edge)
    change, earlier_change = abs(np.diff(values)).T
    slope, earlier_slope = (np.diff(values) / np.diff(depths)).T
    growth, earlier_growth = (np.diff(np.log(abs(values))) / np.diff(depths)).T
    decay = 1 - growth

    # Each error is the next term of its model, from the difference between the two steps.
    integrals = np.array([at_edge, at_edge + tail * slope, at_edge / decay])
    errors = np.array(
        [
            np.where(4 * change <= earlier_change, tail * change, np.inf),
            tail * abs(slope - earlier_slope) * (1 + 2 / span),
            np.where(
                decay > 1e-9,
                abs(at_edge * (growth - earlier_growth)) * (1 + 1 / (span * decay)) / decay**2,
                np.inf,
            ),
        ]
    )
    errors = np.where(errors >= 0, errors, np.inf)
    best = errors.argmin(axis=0), np.arange(len(values))

    # A growth that is slowing must stay too fast for a long way yet.
    slowing = np.maximum(earlier_growth - growth, 0) * np.maximum(2, 200 / span)
    diverges = (growth - 1 > slowing - 1e-9) & np.isfinite(growth) & (at_edge != 0)
    return (
        at_edge,
        np.where(diverges, at_edge * np.inf, integrals[best]),
        np.where(depths[:, 0] == np.inf, 0, errors[best]),
    )
