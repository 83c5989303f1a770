// The maps of transformed.py. A point's preimage is seldom a double, so each is found in two.
#pragma once

#include "../kernels/law.hpp"

namespace distlib::DISTLIB_TARGET {

inline Wide normalized(Wide x) {
  Wide result = renormalized(x.hi, x.lo);
  return {result.hi, select(is_finite(result.hi), result.lo, 0.0)};
}

// The inverse of shift + scale x / divisor.
inline Wide affine_preimage(Real y, Real shift, Real scale, Real divisor) {
  return normalized(negate_if(scale < 0.0, standardize(y, shift, abs(scale))) * divisor);
}

inline Wide exp_in_two(Real x) {
  Real rounded = exp(x);
  return normalized({rounded, rounded * (x - log_wide(rounded)).hi});
}
inline Wide log_in_two(Real x) { return normalized(log_wide(max(0.0, x))); }
inline Real exp_in_one(Real x) { return exp(x); }
inline Real log_in_one(Real x) { return log(x); }

// The lengths of an interval's images.
inline Real exp_length(Real start, Real length) { return exp(start) * expm1(length); }
inline Real log_length(Real start, Real length) { return log1p(length / start); }

// Two doubles, and how far a point is from the first towards the second.
struct Neighbours {
  Real first, second, share;
};

// Beside an end of the support, where functions go as powers of the distance from it, the share is one of
// that distance's logarithm. That holds even within the last ulp, from the two doubles before it.
inline Neighbours neighbours(Wide x, Real lower, Real upper) {
  auto beside = [](Real point, Mask up) { return select(up, next_up(point), next_down(point)); };
  x = normalized(x);
  Mask up = x.lo > 0.0, off_end = x.lo != 0.0 && (x.hi == lower || x.hi == upper);
  Real first = select(off_end, beside(x.hi, up), x.hi), second = beside(first, up);
  second = select(second == lower || second == upper, beside(first, !up), second);
  Real end = select(first - lower < upper - first, lower, upper), distance = first - end;
  Real share = ((x.hi - first) + x.lo) / (second - first);
  Mask is_near = abs(distance) < 0x1p40 * abs(second - first);
  if (any(is_near)) {
    Real in_logs =
        log_wide((exact_sum(x.hi, -end) + x.lo) / distance).hi / log1p((second - first) / distance);
    share = select(is_near, in_logs, share);
  }
  return {first, second, select(x.lo != 0.0 && first > lower && first < upper, share, 0.0)};
}

DISTLIB_EXPORT_FUNCTION(affine_preimage);
DISTLIB_EXPORT_FUNCTION(exp_in_two);
DISTLIB_EXPORT_FUNCTION(log_in_two);
DISTLIB_EXPORT_FUNCTION(exp_in_one);
DISTLIB_EXPORT_FUNCTION(log_in_one);
DISTLIB_EXPORT_FUNCTION(exp_length);
DISTLIB_EXPORT_FUNCTION(log_length);
DISTLIB_EXPORT_FUNCTION(neighbours);

}  // namespace distlib::DISTLIB_TARGET
