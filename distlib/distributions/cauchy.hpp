// The Cauchy law.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/heavy_tails.hpp"

namespace distlib::DISTLIB_TARGET {

// Not a LocationScale: the logarithms of its tails are moderate even where (x - location) / scale overflows.
struct Cauchy : OnRealLine {
  Real location, scale;

  Mask is_valid() const { return is_finite(location) && is_positive(scale); }
  Scaled density(Real x) const {
    Ruler length(location, x);
    Real distance = abs(length(location, x)), width = scale * length.unit, larger = max(distance, width);
    Real shape = square(length.unit) / (pi * (1.0 + square(min(distance, width) / larger)));
    return Scaled{shape}.times(scale).over(larger).over(larger);
  }
  Tail tail(Real x) const {
    Ruler length(location, x);
    Real distance = abs(length(location, x)), width = scale * length.unit;
    Real ratio = min(distance, width) / max(distance, width), slope = atan_ratio(ratio) * (1 / pi);
    Scaled far = Scaled{slope * length.unit}.times(scale).over(distance);
    return {select(distance > width, far, Scaled{fma(-ratio, slope, 0.5)}), x < location};
  }
  // Frozen: a sampler reads this.
  Real quantile(Level level) const {
    return fma(scale, negate_if(level.is_lower, cot_pi(level.small)), location);
  }

  Slopes<2> score(Real x) const {
    Real z = standardized(x, location, scale).hi, half = 0.5 * x - 0.5 * location;
    Real share = 1.0 / (1.0 + 1.0 / (z * z)),
         slope = select(abs(z) > 1.0, share / half, 2.0 * z / fma(z, z, 1.0) / scale);
    return {-slope, slope, fma(2.0, share, -1.0) / scale};
  }
  Slopes<2> velocity(Real x) const { return heavy_tailed_velocity(x, location, scale); }
};

template <>
struct Sampling<Cauchy> : SamplingByTransformation<Cauchy, 21, UniformSource> {};

DISTLIB_EXPORT_LAW(Cauchy, location, scale);

}  // namespace distlib::DISTLIB_TARGET
