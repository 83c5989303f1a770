"""The derivatives of a family's tails and draws, from the velocities that slopes.hpp describes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import LOG, PLANES, UPPER
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import device_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import call, evaluate
from distlib.flat.arrays import filled, module_of, patched, where
from distlib.flat.chunks import computing_on
from distlib.flat.scaled import Scaled, Tail

if TYPE_CHECKING:
    from distlib.model.kernel_family import KernelFamily
KINDS = ("log_density", "cdf", "log_cdf", "log_sf", "draw")

# Where a tail's logarithm is below minus this, it has the slopes of the density's to one part in as many.
# Rounding may by then have moved the two exponents apart by as much.
_REMOTE = 3e9
_GAUSS = ((0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18))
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
        is_outside = weight.is_zero()
        velocities = [where(is_outside & np.isnan(a), 0.0, a) for a in velocities]
    tail = None if of == "cdf" else law._tail(x)
    rate = call("log_tail_and_rate", density=weight, tail=tail, upper=upper)[1] if tail else weight.value()
    product, sign = rate * unit, -1.0 if upper else 1.0
    multiples = tuple(-sign * velocity for velocity in velocities)
    # Only a product that has passed out of range on its way needs its exponent kept.
    is_moderate = (np.minimum(rate, product) > 1e-290) & (product < 1e290)
    plain = tuple(product * multiple for multiple in multiples)
    slopes = (
        0 * first if law._is_discrete else sign * rate,
        *patched(plain, ~is_moderate, _multiples, weight, tail, upper, unit, multiples),
    )
    if not tail:
        return slopes
    return patched(
        slopes, (tail.hi < -_REMOTE) & (tail.is_upper == upper), _of_remote_tail, law, x, slopes, upper
    )


def log_tail(law: KernelFamily, x: Array, upper: bool) -> Array:
    """Return a tail's logarithm from the steps of `of_tail`, which a program then takes only once."""
    weight = law._density(law._run_flat("Slope", PLANES, x)[0] if law._is_discrete else x)
    return call("log_tail_and_rate", density=weight, tail=law._tail(x), upper=upper)[0]


def _multiples(
    weight: Scaled, tail: Tail | None, upper: bool, unit: Array, multiples: tuple[Array, ...]
) -> tuple[Array, ...]:
    x = call("over_tail_side", x=weight, tail=tail, upper=upper) if tail else weight
    return tuple(call("scaled_multiple", x=x, unit=unit, multiple=multiple) for multiple in multiples)


def _of_remote_tail(law: KernelFamily, x: Array, slopes: tuple[Array, ...], upper: bool) -> tuple[Array, ...]:
    scores: tuple[Array, ...] = law._run_flat(
        "Slope", LOG | PLANES, np.floor(x) + upper if law._is_discrete else x
    )
    if law._is_discrete:
        return scores
    # The density must have room to fall before the support ends.
    chosen: tuple[Array, ...] = where(abs(scores[0] * (law._support()[upper] - x)) > _REMOTE, scores, slopes)
    return chosen


def of_interval(law: KernelFamily, low: Array, high: Array) -> tuple[Array, ...]:
    """Return the derivatives of log P(low < X <= high) in the parameters, for flat bounds."""
    scores: tuple[Array, ...] = filled((0.0,) * len(law._names), low)
    has_low, has_high = low > -np.inf, high < np.inf
    law._check_tails()
    scores = patched(scores, has_low & ~has_high, lambda law, x: of_tail("log_sf", law, x)[1:], law, low)
    scores = patched(scores, ~has_low & has_high, lambda law, x: of_tail("log_cdf", law, x)[1:], law, high)
    return patched(scores, has_low & has_high, _of_bounded, law, low, high)


def _of_bounded(law: KernelFamily, low: Array, high: Array) -> tuple[Array, ...]:
    """Differentiate the difference of the two smaller tails, each over the interval's probability."""
    xp = module_of(low)

    def from_side(of: str, variant: int) -> Any:
        def scores(law: KernelFamily, near: Array, far: Array, mass: Array) -> tuple[Array, ...]:
            shares = [np.exp(law._run_flat("Tail", variant, x) - mass) for x in (near, far)]
            pairs = zip(*(law._derivatives(of, x)[1:] for x in (near, far)), strict=True)
            return tuple(shares[0] * a - xp.where(shares[1] > 0, shares[1] * b, 0.0) for a, b in pairs)

        return scores

    mass = law._evaluate("Interval", LOG, (low, high), ("low", "high"))
    below, above = law._run_flat("Tail", LOG, high), law._run_flat("Tail", LOG | UPPER, low)
    scores: tuple[Array, ...] = (mass,) * len(law._names)
    scores = patched(scores, above < below, from_side("log_sf", LOG | UPPER), law, low, high, mass)
    scores = patched(scores, above >= below, from_side("log_cdf", LOG), law, high, low, mass)
    if law._is_discrete or law._search.kinks or law._search.jumps:
        return scores
    return patched(scores, np.minimum(above, below) - mass > 5, _of_narrow, law, low, high, mass, scores)


def _of_narrow(law: KernelFamily, low: Array, high: Array, mass: Array, rough: Any) -> tuple[Array, ...]:
    """Where that difference cancels, average the score over the interval, if that gets its mass right."""
    total, sums = 0.0, [0.0] * len(rough)
    for place, weight in _GAUSS:
        x = low + place * (high - low)
        share = weight * np.exp(law._run_flat("Density", LOG, x) + np.log(high - low) - mass)
        slopes = law._derivatives("log_density", x)[1:]
        total, sums = total + share, [a + share * b for a, b in zip(sums, slopes, strict=True)]
    is_right = abs(total - 1) < 1e-12 * (1 + abs(mass))
    return tuple(module_of(low).where(is_right, a / total, b) for a, b in zip(sums, rough, strict=True))
