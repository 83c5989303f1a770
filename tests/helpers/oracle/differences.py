"""Derivatives of the exact formulas, as differences at a precision that leaves them exact too."""

import mpmath as mp


def partial(function, point, place, step=1e-25, side=0):
    """Differentiate a function with several results in one argument, from both sides or from one.

    The step is relative to the argument, unless that is zero.
    """
    point = [mp.mpf(x) for x in point]
    h = mp.mpf(2) ** int(mp.log(step * (abs(point[place]) or 1), 2))
    weights = {side: 2 * side, 0: -1.5 * side, 2 * side: -0.5 * side} if side else {1: 0.5, -1: -0.5}
    rows = [function(*point[:place], point[place] + k * h, *point[place + 1 :]) for k in weights]
    return [mp.fdot(weights.values(), column) / h for column in zip(*rows, strict=True)]
