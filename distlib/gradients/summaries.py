"""The derivatives of a family's moments, entropy, mode and divergence.

Each comes from the summary's formula, run on duals. What that leaves unknown is the mean of the score times
the summary's influence function, which is integrated on the CPU.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.symbols import seldom_any
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import patched, polynomial
from distlib.flat.chunks import elementwise
from distlib.flat.dual import Dual, chained, slopes_of, unknown, value_of, where
from distlib.gradients.formulas import DUALS
from distlib.model.kernel_family import KernelFamily
from distlib.model.resolution import reported
from distlib.model.summaries import _LAWS_AT_ONCE
from distlib.numerics.influence import influence
from distlib.numerics.ladder import Ladder
from distlib.numerics.panels import at_nodes
from distlib.numerics.quadrature import mean_of


def summary_slopes(
    name: str, laws: Sequence[KernelFamily], value: Array, wanted: Sequence[int]
) -> list[Array]:
    """Return the slopes of a summary. Where it is not finite, they are NaN.

    Parameters
    ----------
    name : str
        A property, or ``"divergence"``.
    laws : sequence of families
        One, or for a divergence two of the same family.
    value : array
        The summary itself.
    wanted : sequence of int
        Places among the parameters of all the laws.
    """
    law = laws[0]
    with in_doubles(value, *(x for each in laws for x in each._operands)) as (_, (value, *parameters)):
        if name == "mode" and law._is_discrete:
            return [value * 0] * len(wanted)
        duals = [Dual(x, {i: 1.0}) if i in wanted else x for i, x in enumerate(parameters)]
        known, is_finite = slopes_of(_by_formula(type(law), name, duals, value)), np.isfinite(value)
        slopes = [_completed(name, laws, i, known.get(i, 0.0), is_finite) for i in wanted]
        return [where(is_finite, slope, np.nan) for slope in slopes]


def _by_formula(cls: type[KernelFamily], name: str, duals: list[Array], value: Array) -> Array:
    def written(name: str) -> Array:
        result = getattr(cls, f"_{name}")(DUALS, *duals)
        # A formula gives NaN for the parameters that it does not cover.
        return where(np.isnan(value_of(result)), unknown(0.0, *duals), result)

    # Roots of a count's parameters have no slopes at zero, where its variance has.
    has_variance = hasattr(cls, "_variance")
    if name == "standard_deviation" and has_variance and (cls._is_discrete or not hasattr(cls, f"_{name}")):
        return chained(value, (0.5 / value, written("variance")))
    if name == "variance" and not has_variance:
        return chained(value, (2 * np.sqrt(value), written("standard_deviation")))
    return written(name) if hasattr(cls, f"_{name}") else unknown(0.0, *duals)


def _completed(name: str, laws: Sequence[KernelFamily], place: int, slope: Array, is_finite: Array) -> Array:
    """Fill in what the formula left unknown of the slope in one parameter."""
    is_missing = np.isnan(slope) & is_finite
    has_steep_edges, is_on_edge = laws[0]._is_discrete and name in ("entropy", "divergence"), False
    if has_steep_edges and place < len(laws[0]._names):
        with in_doubles(laws[0]._operands[place]) as (_, (x,)):
            low, high = laws[0]._domains[laws[0]._names[place]].natural_ends
            is_on_edge = (x - low <= 1e-300) | (x == high)
    if not seldom_any(is_missing | is_on_edge):
        return slope
    if name == "mode":
        raise NotImplementedError(
            f"the mode of {type(laws[0]).__name__} is a root, and has no derivative here"
        )
    if place < len(laws[0]._names):
        # The score says nothing of mass that appears at new points. There, -p log p is infinitely steep.
        moves, inwards = _moves_support(laws[0], place)
        if has_steep_edges:
            # A logit's edges are infinitely far, and so level.
            steep = where(np.isinf(x), 0.0, inwards * (np.inf if name == "entropy" else -np.inf))
            slope = where(moves & (is_missing | (name == "entropy")), steep, slope)
        is_missing = is_missing & ~moves
    if not is_missing.any():
        return slope

    def compute(
        law: KernelFamily, slope: Array, is_missing: Array, *other: KernelFamily
    ) -> tuple[Array, Array]:
        integral = functools.partial(_integrated, name, place)
        return patched((slope, 0.0), is_missing != 0, integral, slope, law, *other)

    named = {"slope": slope, "missing": where(is_missing, 1.0, 0.0)} | dict(
        zip(["other"], laws[1:], strict=False)
    )
    results = elementwise(compute, laws[0], planes=2, host_chunk=_LAWS_AT_ONCE, **named)
    return reported(f"derivative of the {name}", *results)


def _moves_support(law: KernelFamily, place: int) -> tuple[Array, Array]:
    """Return where a small step of a parameter moves an end of the support, and that step's sign."""
    name = law._names[place]
    with law._in_doubles() as (_, parameters):
        x, domain = parameters[place], law._domains[name]
        step = np.maximum(abs(x) * 2.0**-40, 1e-300)
        sign = where(x + step < domain.high, 1.0, -1.0)
        near = law._with_parameters({name: x + sign * step, "validate": False})
        return (near._end(0) != law._end(0)) | (near._end(1) != law._end(1)), sign


def _integrated(
    name: str, place: int, blank: Array, law: KernelFamily, *others: KernelFamily
) -> tuple[Array, Array]:
    count = len(law._names)

    def score(law: KernelFamily, x: Array) -> Array:
        return law._derivatives("log_density", x)[1 + place % count]

    if name == "divergence":
        given: Any = others[0], law.kl_divergence(others[0])
    else:
        given = law.entropy if name == "entropy" else influence(law, name)

    def term(law: KernelFamily, given: Any, x: Array) -> Array:
        if name == "entropy":
            return (-law.log_density(x) - given) * score(law, x)
        if name != "divergence":
            centre, unit, coefficients = given
            return polynomial((x - centre) / unit, coefficients) * score(law, x)
        other, divergence = given
        if place >= count:
            return -score(other, x)
        return (law._density(x).over(other._density(x)).log() - divergence) * score(law, x)

    laws = Ladder(law, blank.size)
    return mean_of(
        laws,
        lambda owner, x: at_nodes(term, (law, given), owner, x),
        # A count with nearly all the mass needs its own panel, or its rounding error would swamp the rest.
        [laws.median] if law._is_discrete else [],
        floor=1e-280,
        noise=lambda size: 1e-11 * size,
    ).judged(1e-280)
