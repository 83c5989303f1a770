// The velocity of a location and a scale, for a law whose tails are moderate even where (x - location) /
// scale overflows.
#pragma once

#include "../kernels/slopes.hpp"

namespace distlib::DISTLIB_TARGET {

inline Slopes<2> heavy_tailed_velocity(Real x, Real location, Real scale) {
  Real z = standardize(x, location, scale).hi, half = 0.5 * x - 0.5 * location;
  Mask far = abs(z) > 1e200;
  return {select(far, abs(half), 1.0), select(far, 1.0 / abs(half), 1.0),
          select(far, copysign(2.0 / scale, half), z)};
}

}  // namespace distlib::DISTLIB_TARGET
