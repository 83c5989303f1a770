// The steps of blend.py that array operations would round, or take long over.
#pragma once

#include "../kernels/law.hpp"

namespace distlib::DISTLIB_TARGET {

// Where one law of this weight would make up a level alone; the level itself if it cannot.
inline SignedTail level_for_one(SignedTail level, Real weight) {
  Tail own = level.tail();
  Scaled needed = own.small.over(weight);
  Real value = needed.value();
  Tail raised{select(value <= 0.5, needed, Scaled{1.0 - value}), own.is_lower == (value <= 0.5)};
  return SignedTail::of(select(value < 1.0, raised, own));
}

inline Real later_choice(Real uniform, Real threshold, Real later, Real earlier) {
  return select(uniform >= threshold, later, earlier);
}

// Sums in units of a level's smaller side. Near its quantile they are moderate, so doubles can hold them.
inline Real relative_density(Real total, Scaled density, SignedTail level, Real weight) {
  Real term =
      Scaled{density.factor / abs(level.scaled.factor), density.exponent - level.scaled.exponent}.value();
  return total + select(weight == 0.0, 0.0, weight * term);
}

inline Real relative_side(Real total, SignedTail signed_tail, SignedTail level, Real weight) {
  Tail tail = signed_tail.tail();
  Mask direct = tail.is_lower == level.tail().is_lower;
  Scaled side = tail.small;
  if (!all(direct)) side = select(direct, side, Scaled{1.0 - tail.small_value()});
  return relative_density(total, side, level, weight);
}

inline Pair<Real> relative_residual(Real side, Real density, Real level_factor) {
  return {negate_if(level_factor < 0.0, log(side)), density / side};
}

// Bounds on a quantile, negated for an upper tail. It lies among the laws' own, and no further in than where
// any one of them alone makes up the level.
struct QuantileBounds {
  Real outermost, innermost, alone;
};

inline QuantileBounds quantile_bounds(QuantileBounds known, Real own, Real raised, SignedTail level,
                                      Real weight) {
  Mask is_upper = !level.tail().is_lower, is_held = weight != 0.0;
  // NaN passes through from either side.
  auto least = [](Real a, Real b) { return select(a <= b || is_nan(a), a, b); };
  own = negate_if(is_upper, own);
  return {
      least(known.outermost, select(is_held, own, infinity)),
      -least(-known.innermost, select(is_held, -own, infinity)),
      least(known.alone, select(level.tail().small.value() < weight, negate_if(is_upper, raised), infinity))};
}

struct QuantileBracket {
  Real start, low, high;
};

inline QuantileBracket quantile_bracket(QuantileBounds bounds, Real level_factor, Pair<Real> support) {
  Mask is_upper = top_bit(to_bits(level_factor));
  Real outermost = bounds.outermost;
  Real start =
      select(bounds.innermost <= bounds.alone || is_nan(bounds.innermost), bounds.innermost, bounds.alone);
  Real beyond = outermost - (start - outermost) / 1024.0 - abs(outermost) * 0x1p-40 - 1e-300;
  beyond =
      clamp(negate_if(is_upper, select(is_nan(beyond), -infinity, beyond)), support.first, support.second);
  return {negate_if(is_upper, start), select(is_upper, support.first, beyond),
          select(is_upper, beyond, support.second)};
}

inline Wide weight_sum(Wide total, Real weight) { return total + weight; }

// part - total * level, exactly enough to show its sign.
inline Real weight_gap(Wide part, Wide total, Real level) {
  Wide leading = exact_product(total.hi, level);
  return ((part - leading.hi) - leading.lo - exact_product(total.lo, level)).hi;
}

DISTLIB_EXPORT_FUNCTION(level_for_one);
DISTLIB_EXPORT_FUNCTION(later_choice);
DISTLIB_EXPORT_FUNCTION(relative_density);
DISTLIB_EXPORT_FUNCTION(relative_side);
DISTLIB_EXPORT_FUNCTION(relative_residual);
DISTLIB_EXPORT_FUNCTION(quantile_bounds);
DISTLIB_EXPORT_FUNCTION(quantile_bracket);
DISTLIB_EXPORT_FUNCTION(weight_sum);
DISTLIB_EXPORT_FUNCTION(weight_gap);

}  // namespace distlib::DISTLIB_TARGET
