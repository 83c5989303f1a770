// A polynomial at two points, and its divided difference: at equal points, its derivative.
#pragma once

#include "../core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

struct Chord {
  Real first, second, slope = 0.0;

  template <int count>
  Chord(Real a, Real b, const double (&terms)[count]) : first(terms[count - 1]) {
    DISTLIB_UNROLL
    for (int i = count - 2; i >= 0; --i) slope = fma(slope, b, first), first = fma(first, a, terms[i]);
    second = fma(slope, b - a, first);
  }
};

}  // namespace distlib::DISTLIB_TARGET
