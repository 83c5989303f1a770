// A tail's logarithm and the density over that tail, which its slopes are multiples of. See model/slopes.py.
#pragma once

#include "../kernels/law.hpp"

namespace distlib::DISTLIB_TARGET {

inline Pair<Real> log_tail_and_rate(Scaled density, SignedTail signed_tail, Real upper) {
  Tail tail = signed_tail.tail();
  // One logarithm serves both sides: the exponent restores what rounding 1 - small lost.
  Real small = tail.small_value(), rest = 1.0 - small;
  Scaled side =
      select((upper == 0.0) == tail.is_lower, tail.small, Scaled{rest, ((1.0 - rest) - small) / rest});
  // The logarithm of zero is taken to have no slope.
  return {min(0.0, side.log()), select(side.is_zero(), 0.0, (density / side).value())};
}

DISTLIB_EXPORT_FUNCTION(log_tail_and_rate);

}  // namespace distlib::DISTLIB_TARGET
