// The Cauchy law.
#pragma once

#include "model/family.hpp"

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
};

template <>
struct Sampling<Cauchy> : SamplingByTransformation<Cauchy, 21, UniformSource> {};

DISTLIB_EXPORT_LAW(Cauchy, location, scale);

}  // namespace distlib::DISTLIB_TARGET
