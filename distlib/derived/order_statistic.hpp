// The cdf at the a-th least of a + b - 1 draws is a beta variable. These take its value as a law's tail.
#pragma once

#include "../kernels/interval.hpp"
#include "../special/inverses.hpp"

namespace distlib::DISTLIB_TARGET {

inline Split split_of(const Tail& tail) {
  Real small = tail.small_value();
  Split point{argument(small, [&] { return tail.small.wide_log(); }), {exact_sum(1.0, -small), Wide(0.0)}};
  return point.swapped_if(!tail.is_lower);
}

DISTLIB_OUTLINE Scaled beta_density(const Tail& at, Real a, Real b) {
  Scaled inside = beta_saddle(a, b, split_of(at)).value() / at.small.times(1.0 - at.small_value());
  Real at_end = select(select(at.is_lower, a, b) == 1.0, select(at.is_lower, b, a), 0.0);
  return select(at.small.is_zero(), Scaled{at_end}, inside);
}

inline Scaled order_density(SignedTail at, Real a, Real b) { return beta_density(at.tail(), a, b); }

inline SignedTail order_tail(SignedTail at, Real a, Real b) {
  Tail tail = at.tail();
  Mask at_end = tail.small.is_zero();
  Mask is_inside = !at_end && is_between(tail.small.value(), 0.0, 1.0) && is_shape(a) && is_shape(b);
  Tail known{{only_if(at_end, 0.0)}, tail.is_lower};
  tail.small.factor = only_if(is_inside, tail.small.factor);
  return SignedTail::of(select(is_inside, beta_tail(a, b, split_of(tail)), known));
}

// The beta law's mass on a narrow interval, which runs from a tail towards the middle.
inline Scaled order_window(SignedTail start, Scaled width, Real a, Real b) {
  Tail from = start.tail();
  Real t[panel_size], height[panel_size];
  Scaled first{1.0};
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < panel_size; ++j) {
    Scaled density = beta_density({from.small + width.times(panel_nodes[j]), from.is_lower}, a, b);
    if (j == 0) first = density;
    t[j] = 2.0 * panel_nodes[j] - 1.0, height[j] = (density / first).value();
  }
  return select(width.is_zero(), width, (first * width).times(interpolated_mean(t, height, 0.0)));
}

// The beta law's quantile, at a level that is negated if it is an upper tail.
inline SignedTail order_level(Real level, Real a, Real b) {
  Wide log_odds = beta_quantile(a, b, {abs(level), level > 0.0}) + log_quotient(a, b);
  return SignedTail::of({{1.0 / (1.0 + exp(-abs(log_odds))), -abs(log_odds)}, log_odds.hi < 0.0});
}

DISTLIB_EXPORT_FUNCTION(order_density);
DISTLIB_EXPORT_FUNCTION(order_tail);
DISTLIB_EXPORT_FUNCTION(order_window);
DISTLIB_EXPORT_FUNCTION(order_level);

}  // namespace distlib::DISTLIB_TARGET
