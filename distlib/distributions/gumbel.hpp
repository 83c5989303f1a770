// The Gumbel law, of maxima.
#pragma once

#include "../kernels/family.hpp"
#include "../special/hazard.hpp"

namespace distlib::DISTLIB_TARGET {

struct StandardGumbel {
  static Scaled density(Wide z) { return Hazard(-z).density(); }
  static Tail tail(Wide z) { return Hazard(-z).tail().mirrored(); }
  static Real quantile(Level level) {
    // Near 1/e the quantile passes zero, and needs the inner logarithm's second double.
    Wide inner = -level.mirrored().wide_log_above();
    return -(log(inner.hi) + inner.lo / inner.hi);
  }

  static Real slope(Real z) { return expm1(-z); }
};
using Gumbel = LocationScale<StandardGumbel>;

struct GumbelSampler : Gumbel {
  using Source = ExponentialSource;
  explicit GumbelSampler(const Gumbel& law) : Gumbel(law) {}
  Real operator()(Real exponential) const { return fma(-scale, log_of_normal(exponential), location); }
};

template <>
struct Sampling<Gumbel> : SamplingDefaults {
  static constexpr u32 family_number = 22;
  using Direct = GumbelSampler;
};

DISTLIB_EXPORT_LAW(Gumbel, location, scale);

}  // namespace distlib::DISTLIB_TARGET
