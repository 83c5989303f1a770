// The regularized incomplete gamma functions, as the limit of the beta function's three methods.
#pragma once

#include "../special/beta.hpp"

namespace distlib::DISTLIB_TARGET {

// P(a, x) or Q(a, x). `saddle` is gamma_saddle(a, x).
DISTLIB_OUTLINE Tail gamma_tail(Real a, const Argument& point, const BetaSaddle& saddle) {
  Real x = point.value.hi;
  Mask upper = saddle.gap.hi < select(a < 1.0, -1.0, 0.0);
  Mask expand = suits_uniform_expansion(a, saddle), series = !upper && a < 1.0 && x == x;
  Mask fraction = x < infinity && !expand && !series;
  Tail tail{{only_if(x == infinity, 0.0)}, !upper};
  if (any(fraction)) {
    // In the upper tail the infinite shape comes first, and this is Legendre's fraction.
    Real side = select(upper, 1.0, 0.0), gap_plus_one = (negate_if(upper, saddle.gap) + 1.0).hi;
    Real sum = beta_fraction(select(upper, 0x1p1020, a), select(upper, a, x), side, 1.0 - side, gap_plus_one,
                             fraction);
    tail.small = select(fraction, saddle.value().over(sum), tail.small);
  }
  if (any(expand)) {
    tail.small = select(expand, uniform_expansion(saddle, negate_if(upper, 1.0 / sqrt(a)), 0.0), tail.small);
  }
  if (any(series)) tail = select(series, small_shape_series(a, x, 0.0, point.log() * a, series), tail);
  return tail;
}

inline Tail gamma_tail(Real a, const Argument& x) { return gamma_tail(a, x, gamma_saddle(a, x)); }

}  // namespace distlib::DISTLIB_TARGET
