// The Levy law: that of location + scale / Z^2 for a standard normal Z.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/heavy_tails.hpp"
#include "../special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

struct Levy : Continuous {
  Real location, scale;

  Mask is_valid() const { return is_finite(location) && is_positive(scale); }
  Real lower() const { return location; }
  static Real upper() { return infinity; }

  // The |Z| that gives x, and -Z^2 / 2.
  struct Deviate {
    Scaled z;
    Wide exponent;
  };
  Deviate deviate(Real x) const {
    Real unit = Ruler(location, x).unit;
    Wide distance = exact_sum(x * unit, -location * unit);
    Wide half_square = (Magnitude::of(scale) / distance.hi * (0.5 * unit)).value();
    return {Scaled::of(sqrt(scale) * sqrt(unit)).over(sqrt(distance.hi)),
            {-half_square.hi, fma(half_square.hi, distance.lo / distance.hi, -half_square.lo)}};
  }

  Scaled density(Real x) const {
    Ruler length(location, x);
    Deviate at = deviate(x);
    Scaled per_log{at.z.factor * inverse_sqrt_two_pi * length.unit, at.z.exponent + at.exponent};
    return select(x == location, Scaled{0.0}, per_log.over(length(location, x)));
  }
  Tail tail(Real x) const {
    Deviate at = deviate(x);
    Real z = at.z.value();
    Mask is_lower = z > 0.7;
    return {select(is_lower, Scaled{2.0 * scaled_normal_tail(z), at.exponent},
                   Scaled{2.0 * normal_mass_ratio(z) * at.z.factor, at.z.exponent}),
            is_lower};
  }
  Real quantile(Level level) const {
    Real z = normal_deviate(max(0.5 * level.below(), 0x1p-1074), 0.5 * level.above());
    return fma(scale / z, 1.0 / z, location);
  }
  Real from_variate(Real z) const { return location + scale / (z * z); }

  Slopes<2> score(Real x) const {
    Real distance = x - location, z2 = scale / distance, slope = 0.5 * (z2 - 3.0) / distance;
    return {slope, -slope, 0.5 * (1.0 - z2) / scale};
  }
  Slopes<2> velocity(Real x) const { return heavy_tailed_velocity(x, location, scale); }
};

template <>
struct Sampling<Levy> : SamplingByTransformation<Levy, 19, NormalSource, Ends::included> {};

DISTLIB_EXPORT_LAW(Levy, location, scale);

}  // namespace distlib::DISTLIB_TARGET
