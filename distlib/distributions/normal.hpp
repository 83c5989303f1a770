// The normal law.
#pragma once

#include "model/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct StandardNormal {
  static Scaled density(Wide z) { return normal_density(z); }
  static Tail tail(Wide z) { return normal_tail(z); }
  static Real quantile(Level level) { return normal_quantile(level); }
};
using Normal = LocationScale<StandardNormal>;

template <class V>
struct NormalSampler {
  using Source = NormalSource;
  V mu, sigma;
  explicit NormalSampler(const Normal& law) : mu(to_lanes<V>(law.location)), sigma(to_lanes<V>(law.scale)) {}
  V operator()(V z) const { return fma(sigma, z, mu); }
};

template <>
struct Sampling<Normal> : SamplingDefaults {
  static constexpr u32 family = 2;
  static constexpr bool direct_is_affine = true;
  using Direct = NormalSampler<Real>;
  using DirectSingle = NormalSampler<Single>;
};

DISTLIB_EXPORT_LAW(Normal);

}  // namespace distlib::DISTLIB_TARGET
