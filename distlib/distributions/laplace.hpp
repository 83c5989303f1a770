// The Laplace law.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"

namespace distlib::DISTLIB_TARGET {

struct StandardLaplace {
  static Scaled density(Wide z) { return {0.5, -abs(z)}; }
  static Tail tail(Wide z) { return {density(z), z.hi < 0.0}; }
  // Frozen: a sampler reads this.
  static Real quantile(Level level) { return negate_if(!level.is_lower, log(2.0 * level.small)); }

  static Real slope(Real z) { return select(z == 0.0, 0.0, copysign(1.0, -z)); }
};
using Laplace = LocationScale<StandardLaplace>;

// The density has a kink at the location.
inline Scaled narrow_interval(const Laplace& law, Real x0, Real x1) {
  Real peak = clamp(law.location, x0, x1);
  auto side = [&](Real width) { return Scaled{expm1_ratio(-width / law.scale)}.times(width); };
  return law.density(peak) * (side(peak - x0) + side(x1 - peak));
}

template <>
struct Sampling<Laplace> : SamplingByTransformation<Laplace, 23, UniformSource> {};

inline Losses losses_of(const Laplace& law, Real x, Real mean) {
  return losses_from_lesser(x, mean, 0.5 * law.scale * exp(-abs(law.z(x))));
}

DISTLIB_EXPORT_LAW(Laplace, location, scale);
DISTLIB_EXPORT_LOSSES(Laplace);

}  // namespace distlib::DISTLIB_TARGET
