"""The derivatives of a family's tails and draws, from the velocities that slopes.hpp describes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import LOG, PLANES
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import device_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import call, evaluate
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import computing_on
from distlib.flat.scaled import Scaled

if TYPE_CHECKING:
    from distlib.model.kernel_family import KernelFamily
KINDS = ("log_density", "cdf", "log_cdf", "log_sf", "draw")

# Where a tail's logarithm is below minus this, it has the slopes of the density's to one part in as many.
# Rounding may by then have moved the two exponents apart by as much.
_REMOTE = 3e9
_VALUE = KERNELS["FunctionKernel<scaled_value>"]


def of_draw(law: KernelFamily, x: Array, *, in_level: bool = True) -> tuple[Array, ...]:
    """Return the derivatives of a quantile in its level, if that is wanted, and in each parameter.

    These alone take x of any shape. They are in every reparametrised draw's backward pass, so copy nothing.
    """
    unit, *velocities = law._run("Slope", PLANES, (x,), ("x",))
    with computing_on(device_of((unit,)) or "cpu"):
        if law._is_discrete:
            return tuple(0 * abs(unit) for _ in range(in_level + len(velocities)))
        for i in range(len(velocities)):
            velocities[i] *= unit
        if not in_level:
            return tuple(velocities)
        exponent = as_operand(-law._run("Density", LOG, (x,), ("x",)), "x")
        return evaluate(_VALUE, 0, (1.0, exponent, 0.0), ("x",) * 3, law._threads), *velocities


def of_tail(of: str, law: KernelFamily, x: Array) -> tuple[Array, ...]:
    """Return the derivatives of the cdf or of a tail's logarithm, at flat points."""
    first, *velocities = law._run_flat("Slope", PLANES, x)
    unit, upper = 1.0 if law._is_discrete else first, of == "log_sf"
    weight = law._density(first if law._is_discrete else x)
    if law._is_discrete:
        # A velocity is relative to that mass, so outside the support it may be 0 / 0.
        is_outside = weight.log() == -np.inf
        velocities = [where(is_outside & np.isnan(a), 0.0, a) for a in velocities]
    if of != "cdf":
        tail = law._tail(x)
        weight = Scaled(*call("over_tail_side", x=weight, tail=tail, upper=upper))
    sign = -1.0 if upper else 1.0
    slopes = (
        0 * first if law._is_discrete else sign * weight.value(),
        *(call("scaled_multiple", x=weight, unit=unit, multiple=-sign * velocity) for velocity in velocities),
    )
    if of == "cdf":
        return slopes
    return patched(
        slopes, (tail.hi < -_REMOTE) & (tail.is_upper == upper), _of_remote_tail, law, x, slopes, upper
    )


def _of_remote_tail(law: KernelFamily, x: Array, slopes: tuple[Array, ...], upper: bool) -> tuple[Array, ...]:
    scores: tuple[Array, ...] = law._run_flat(
        "Slope", LOG | PLANES, np.floor(x) + upper if law._is_discrete else x
    )
    if law._is_discrete:
        return scores
    # The density must have room to fall before the support ends.
    chosen: tuple[Array, ...] = where(abs(scores[0] * (law._support()[upper] - x)) > _REMOTE, scores, slopes)
    return chosen
