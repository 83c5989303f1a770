// The normal law.
#pragma once

#include "kernels/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct Normal : OnRealLine {
  Real mu, sigma;

  Mask is_valid() const { return is_finite(mu) && is_positive(sigma); }
  Scaled density(Real x) const { return normal_density(standardized(x, mu, sigma)).over(sigma); }
  Tail tail(Real x) const { return normal_tail(standardized(x, mu, sigma)); }
  Real quantile(Level level) const { return fma(sigma, normal_quantile(level), mu); }

  Slopes<2> score(Real x) const {
    Real z = standardized(x, mu, sigma).hi;
    return located_score(z, -z, sigma);
  }
  Slopes<2> velocity(Real x) const { return {1.0, 1.0, standardized(x, mu, sigma).hi}; }
};

template <class V>
struct NormalSampler {
  using Source = NormalSource;
  V mu, sigma;
  explicit NormalSampler(const Normal& law) : mu(to_lanes<V>(law.mu)), sigma(to_lanes<V>(law.sigma)) {}
  V operator()(V z) const { return fma(sigma, z, mu); }
};

template <>
struct Sampling<Normal> : SamplingDefaults {
  static constexpr u32 family = 2;
  static constexpr bool direct_is_affine = true;
  using Direct = NormalSampler<Real>;
  using DirectSingle = NormalSampler<Single>;
};

DISTLIB_EXPORT_LAW(Normal, mu, sigma);

}  // namespace distlib::DISTLIB_TARGET
