// The logistic law.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"

namespace distlib::DISTLIB_TARGET {

struct StandardLogistic {
  static Scaled density(Wide z) { return {1.0 / square(1.0 + exp(-abs(z))), -abs(z)}; }
  static Tail tail(Wide z) { return {{1.0 / (1.0 + exp(-abs(z))), -abs(z)}, z.hi < 0.0}; }
  // Frozen: a sampler reads this.
  static Real quantile(Level level) {
    // The odds less one keep the quantile's relative accuracy at the median; they overflow for a subnormal.
    Real q = level.small, z = log1p(fma(-2.0, q, 1.0) / q);
    if (any(q < least_normal)) z = select(q < least_normal, -log(q), z);
    return negate_if(level.is_lower, z);
  }

  static Real slope(Real z) {
    Real fall = expm1(-abs(z));
    return copysign(fall / (2.0 + fall), -z);
  }
};
using Logistic = LocationScale<StandardLogistic>;

template <>
struct Sampling<Logistic> : SamplingByTransformation<Logistic, 24, UniformSource> {};

inline Losses losses_of(const Logistic& law, Real x, Real mean) {
  return losses_from_lesser(x, mean, law.scale * log1p(exp(-abs(law.z(x)))));
}

DISTLIB_EXPORT_LAW(Logistic, location, scale);
DISTLIB_EXPORT_LOSSES(Logistic);

}  // namespace distlib::DISTLIB_TARGET
