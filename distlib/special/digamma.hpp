// The first two derivatives of log-gamma, for x >= 0.
#pragma once

#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// digamma(1 + a) for a from 0 to 2, accurate beside its zero.
inline Real digamma_after_small(Real a) {
  Real from_root = (a - (digamma_root - 1)) - digamma_root_low;
  return from_root * rational(a, digamma_ratio_numerator, digamma_ratio_denominator);
}

// digamma(x + 1) - log x: what is left of digamma without its pole and its growth.
inline Real digamma_excess(Real x) {
  Real inverse = 1.0 / x;
  Real excess = inverse * rational(inverse, digamma_excess_numerator, digamma_excess_denominator);
  return any(x < 1.0) ? select(x < 1.0, digamma_after_small(x) - log(x), excess) : excess;
}

inline Real digamma(Real x) {
  Mask small = x < 1.0, large = x > 3.0;
  Real result = digamma_after_small(select(small, x, x - 1.0)) - select(small, 1.0 / abs(x), 0.0);
  if (any(large)) result = select(large, log(x) + (digamma_excess(x) - 1.0 / x), result);
  return only_if(x >= 0.0, result);
}

inline Real trigamma(Real x) {
  Mask small = x < 1.0;
  Real inverse = 1.0 / select(small, x + 1.0, x);
  Real result = inverse * rational(inverse, trigamma_ratio_numerator, trigamma_ratio_denominator);
  return only_if(x >= 0.0, result + select(small, 1.0 / x / x, 0.0));
}

DISTLIB_EXPORT_FUNCTION(digamma_excess);
DISTLIB_EXPORT_FUNCTION(digamma);
DISTLIB_EXPORT_FUNCTION(trigamma);

}  // namespace distlib::DISTLIB_TARGET
