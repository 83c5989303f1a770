// The steps of the search for a quantile of any continuous law. numerics/solver.py evaluates the law between
// them.
#pragma once

#include "../kernels/law.hpp"

namespace distlib::DISTLIB_TARGET {

// The logarithm of a tail over its target, signed so that it rises with x, and its derivative.
struct Residual {
  Real excess, slope;
};

inline Residual tail_residual(SignedTail level, Scaled side, Scaled density) {
  Tail target = level.tail();
  return {negate_if(!target.is_lower, (side / target.small).log()), (density / side).value()};
}

// The root is above `low` and at most `high`. `stride` is the length of the Newton step that led to x:
// infinite after any other move, and negative once x is the answer.
struct Search {
  Real x, low, high, stride;
};

// Halves the number of doubles between the two, so that 64 steps find any one of them.
inline Real middle_double(Real low, Real high) {
  Real middle = from_bits((to_bits(abs(low)) + to_bits(abs(high))) >> 1);
  return select(low < 0.0 && high > 0.0, 0.0, negate_if(low < 0.0, middle));
}

inline Real search_start(Real guess, Real low, Real high) {
  return clamp(select(is_nan(guess), 0.0, guess), next_up(low), next_down(high));
}

inline Search search_step(Search last, Residual residual, Real round) {
  auto [excess, slope] = residual;
  Mask reached = excess >= 0.0, has_slope = is_positive(slope) && is_finite(excess);
  Real x = last.x, low = select(reached, last.low, x), high = select(reached, x, last.high);
  Real step = -excess / slope, length = abs(step), newton = clamp(x + step, low, high);

  // The error that a step leaves is about its square times the curvature, which the last two steps show.
  Real shrinkage = select(last.stride < infinity, length / last.stride, 1.0);
  Real scale = max(abs(x), 0x1p-6 / slope);
  Mask converged = (abs(excess) < 1e-7 && length * square(shrinkage) <= 0x1p-53 * scale) ||
                   (abs(excess) < 0x1p-44 && length <= 0x1p-30 * abs(x));
  // Where the tail is constant, a step by its rounding error could go anywhere.
  Mask is_noise = !converged && abs(excess) <= 0x1p-50, settled = has_slope && (converged || is_noise);
  newton = select(is_noise && has_slope, x, newton);
  Real first = next_up(low), final = next_down(high);
  Mask closed = !(first < high), ended = settled || closed || is_nan(excess);
  Real answer = only_if(excess == excess, select(slope > 0.0 && newton == newton, newton, high));

  // At first any step within the bracket is taken, then only those that converge, and at last none.
  Mask odd = floor(0.5 * round) != 0.5 * round, early = round < 6.0, hopeful = has_slope && round < 60.0;
  Mask trusted = hopeful && ((x + step > low && x + step < high) || x + step == x) &&
                 (early || length < 0.3 * last.stride || (length <= 0x1p-48 * abs(x) && odd));
  Real next = newton;
  if (!all(trusted || ended)) {
    Real width = high - low;
    Real middle = select(early && width < infinity, fma(0.5, width, low), middle_double(low, high));
    // A step past the bracket is Newton's again in the logarithm of the distance from that end, which is
    // exact where the tail is a power of it.
    Mask overshoots = hopeful && !odd && length >= width;
    Real from_end = select(reached, low, high) - copysign(times_exp(binade_of(width), -length / width), step);
    next = select(trusted, next, select(overshoots && width < infinity, from_end, middle));
  }
  Mask done = last.stride < 0.0;
  return {select(done, x, select(ended, answer, clamp(next, first, final))), low, high,
          select(done || ended, -1.0, select(trusted, length, infinity))};
}

DISTLIB_EXPORT_FUNCTION(tail_residual);
DISTLIB_EXPORT_FUNCTION(search_start);
DISTLIB_EXPORT_FUNCTION(search_step);

}  // namespace distlib::DISTLIB_TARGET
