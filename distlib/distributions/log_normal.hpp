// The law of e^Y for a normal Y.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"
#include "../special/dual_functions.hpp"

namespace distlib::DISTLIB_TARGET {

struct LogNormal : OnHalfLine {
  Real mu, sigma;

  Mask is_valid() const { return is_finite(mu) && is_positive(sigma); }
  Wide z(Real x) const { return standardize(log_wide(x), mu, sigma); }
  Scaled density(Real x) const {
    return select(x == 0.0, Scaled{0.0}, normal_density(z(x)).over(sigma).over(x));
  }
  Tail tail(Real x) const { return normal_tail(z(x)); }
  Real quantile(Level level) const { return exp(exact_product(sigma, normal_quantile(level)) + mu); }

  Slopes<2> score(Real x) const {
    Real at = z(x).hi;
    return {-(1.0 + at / sigma) / x, at / sigma, fma(at, at, -1.0) / sigma};
  }
  Slopes<2> velocity(Real x) const { return {x, 1.0, z(x).hi}; }

  Losses losses(Real x, Real mean) const {
    Wide at = z(x);
    return losses_from_size_bias(x, mean, normal_tail(at), normal_tail(at - sigma));
  }
};

// Whole powers of two are taken out of e^mu first. Otherwise a large mu would leave mu + sigma z too few
// bits for a small sigma.
template <class V>
struct LogNormalSampler {
  using Source = NormalSource;
  V power, rest, sigma;

  explicit LogNormalSampler(const LogNormal& law) : sigma(to_lanes<V>(law.sigma)) {
    Real k = round_to_whole(clamp(law.mu, -1000.0, 1000.0) * (1 / ln2));
    power = to_lanes<V>(k);
    rest = to_lanes<V>(fma(k, -ln2_low, fma(k, -ln2, law.mu)));
  }
  V operator()(V z) const { return exp_times_power_of_two(fma(sigma, z, rest), power); }
};

template <>
struct Sampling<LogNormal> : SamplingDefaults {
  static constexpr u32 family_number = 3;
  using Direct = LogNormalSampler<Real>;
  using DirectSingle = LogNormalSampler<Single>;
};

inline Sloped normal_exponent(Sloped z) { return z * z * -0.5; }

namespace generic {

// These summaries are kernels because their exponents need two doubles.
template <class Number>
inline Number log_normal_mean(Number mu, Number sigma) {
  return exp(mu - normal_exponent(sigma));
}

template <class Number>
inline Number log_normal_mode(Number mu, Number sigma) {
  return exp(mu - exact_product(sigma, sigma));
}

template <class Number>
inline Number log_normal_deviation(Number mu, Number sigma) {
  // sqrt(e^(sigma^2) - 1) is e^(sigma^2/2) sqrt(1 - e^-sigma^2), which neither overflows nor cancels.
  Number root = select(sigma < 1.0, sigma * sqrt(expm1_ratio(-sigma * sigma)), sqrt(-expm1(-sigma * sigma)));
  return scaled_exp(exact_product(sigma, sigma) + mu).times(root).value();
}

}  // namespace generic

// Frozen: a sampler reads this.
inline Real log_normal_sigma(Real mean, Real deviation) {
  Real ratio = deviation / mean;
  Real large = sqrt(2.0 * (log(deviation) - log(mean)));
  return select(ratio > 1e100, large, ratio * sqrt(log1p_ratio(ratio * ratio)));
}

// Frozen: a sampler reads this.
inline Real log_normal_mu(Real mean, Real deviation) {
  return (log_wide(mean) + normal_exponent(log_normal_sigma(mean, deviation))).hi;
}

// Half the mean distance between two draws, and the mean of the lesser.
inline Pair<Real> log_normal_pair_means(Real mean, Real sigma) {
  Wide z = Wide(sigma) / sqrt(Wide(2.0));
  return {2.0 * normal_mass_from_zero(z) * mean, 2.0 * shares_of(mean, normal_tail(z)).second};
}

DISTLIB_EXPORT_LAW(LogNormal, mu, sigma);
DISTLIB_EXPORT_WITH_DUAL(log_normal_mean);
DISTLIB_EXPORT_WITH_DUAL(log_normal_mode);
DISTLIB_EXPORT_WITH_DUAL(log_normal_deviation);
DISTLIB_EXPORT_FUNCTION(log_normal_sigma);
DISTLIB_EXPORT_FUNCTION(log_normal_mu);
DISTLIB_EXPORT_LOSSES(LogNormal);
DISTLIB_EXPORT_FUNCTION(log_normal_pair_means);

}  // namespace distlib::DISTLIB_TARGET
