// The Rayleigh law: that of the length of a pair of normal variables.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"
#include "../special/erf.hpp"

namespace distlib::DISTLIB_TARGET {

struct Rayleigh : OnHalfLine {
  Real scale;

  Mask is_valid() const { return is_positive(scale); }
  Wide log_above(Real x) const { return normal_exponent(standardized(x, 0.0, scale)); }
  Scaled density(Real x) const { return Scaled{1.0, log_above(x)}.times(abs(x)).over(scale).over(scale); }
  TailWithLog tail(Real x) const {
    Wide exponent = log_above(x);
    Scaled hazard{-exponent.hi};
    Mask tiny = hazard.factor < 0x1p-600;
    if (any(tiny)) hazard = select(tiny, Scaled{0.5}.times(x).over(scale).times(x).over(scale), hazard);
    return tail_from_log_survival(exponent, hazard);
  }
  Real quantile(Level level) const { return from_variate(-level.log_above()); }
  Real from_variate(Real exponential) const { return scale * sqrt(exponential + exponential); }

  Slopes<1> score(Real x) const {
    Real z = x / scale;
    return {fma(-z, z, 1.0) / x, fma(z, z, -2.0) / scale};
  }
  Slopes<1> velocity(Real x) const { return {x, 1.0 / scale}; }

  Losses losses(Real x, Real mean) const {
    Wide z = standardized(x, 0.0, scale);
    Real above = 2.0 * shares_of(mean, normal_tail(z)).second;
    Real limited = select(z.hi <= 1.0, x * (normal_mass_ratio(z.hi) / inverse_sqrt_two_pi), mean - above);
    return losses_from_areas(x, 0.0, {limited, above});
  }
};

template <>
struct Sampling<Rayleigh> : SamplingByTransformation<Rayleigh, 41, ExponentialSource> {};

DISTLIB_EXPORT_LAW(Rayleigh, scale);
DISTLIB_EXPORT_LOSSES(Rayleigh);

}  // namespace distlib::DISTLIB_TARGET
