// The normal law.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"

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

  Losses losses(Real x, Real mean) const {
    Wide z = standardized(x, mu, sigma);
    Real ratio = rational(min(1e10, abs(z.hi)), normal_loss_ratio_numerator, normal_loss_ratio_denominator);
    Real lesser = times_exp(binade_of(sigma), normal_exponent(z)) * (ratio * inverse_sqrt_two_pi);
    return losses_from_lesser(x, mean, lesser);
  }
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
  static constexpr u32 family_number = 2;
  static constexpr bool direct_is_affine = true;
  using Direct = NormalSampler<Real>;
  using DirectSingle = NormalSampler<Single>;
};

inline Real normal_shortfall(Real level, Real mu, Real sigma) {
  Level at = Level::of(level, uniformly(true));
  Real z = abs(normal_quantile(at));
  // The density as a multiple of the tail, where an error in z is not magnified.
  Real height = at.small * inverse_sqrt_two_pi / scaled_normal_tail(z);
  return select(level == 1.0, infinity, select(level == 0.0, mu, fma(sigma, height / (1.0 - level), mu)));
}

DISTLIB_EXPORT_LAW(Normal, mu, sigma);
DISTLIB_EXPORT_LOSSES(Normal);
DISTLIB_EXPORT_FUNCTION(normal_shortfall);

}  // namespace distlib::DISTLIB_TARGET
