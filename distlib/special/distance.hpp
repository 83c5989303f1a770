// The distance between two doubles, which neither rounds nor overflows.
#pragma once

#include "../special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

// |x - y|.
inline Magnitude exact_distance(Real x, Real y) {
  Mask overflows = abs(x - y) == infinity;
  Real unit = select(overflows, 0.5, 1.0);
  Wide difference = abs(exact_sum(x * unit, -y * unit));
  Magnitude leading = Magnitude::of(difference.hi);
  return {{leading.mantissa.hi, times_power_of_two(difference.lo, -leading.exponent)},
          leading.exponent + select(overflows, 1.0, 0.0)};
}

}  // namespace distlib::DISTLIB_TARGET
