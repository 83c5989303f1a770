// The law of |Y| for a normal Y.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/shifted_length.hpp"
#include "../special/hyperbolic.hpp"
#include "../special/normal_window.hpp"
#include "../special/root.hpp"

namespace distlib::DISTLIB_TARGET {

struct FoldedNormal : OnHalfLine {
  Real mu, sigma;

  Mask is_valid() const { return is_finite(mu) && is_positive(sigma); }
  // The normal's density at -x over that at x, with its mean on the right.
  Real reflection(Real x) const { return exp(-2.0 * max((x / sigma) * (abs(mu) / sigma), 0.0)); }
  Scaled density(Real x) const {
    return normal_density(standardize(x, abs(mu), sigma)).times(1.0 + reflection(x)).over(sigma);
  }
  Tail tail(Real x) const {
    Wide z = standardize(x, abs(mu), sigma);
    Scaled window = normal_window(abs(mu), sigma, -x, x);
    Scaled below{window.factor * inverse_sqrt_two_pi,
                 window.exponent + select(z.hi < 0.0, normal_exponent(z), Wide(0.0))};
    Real other = scaled_normal_tail(standardize(x, -abs(mu), sigma).hi) * reflection(x);
    return smaller_tail(below, {scaled_normal_tail(abs(z.hi)) + other, normal_exponent(z)});
  }
  Real quantile(Level level) const {
    FoldedNormal standard{{}, abs(mu) / sigma, 1.0};
    Real m = standard.mu, z = normal_quantile(level);
    // From here on the fold moves no quantile that a double can ask for.
    Mask unfolded = m > 45.0;
    Real near_zero = level.below() / (2.0 * normal_density(m).value());
    Real guess = max(m + z, min(near_zero, 1.0 / (m + 1.0)));
    Wide t = find_root({only_if(!unfolded, level.small), level.is_lower}, log(guess), 0.25, [&](Wide t) {
      Real x = exp(t), reflected = standard.reflection(x);
      return Probe{outlined_tail_at(standard, x), standard.density(x).times(x),
                   1.0 - x * (x - m * (1.0 - reflected) / (1.0 + reflected))};
    });
    return select(unfolded, fma(sigma, z, abs(mu)), Scaled{1.0, t}.times(sigma).value());
  }
  Real from_variate(Real z) const { return abs(fma(sigma, z, mu)); }

  ShiftedLength length(Real x) const {
    return {x, abs(mu), sigma, [](Real product) {
              Real reflected = exp(-2.0 * product);
              return Pair<Real>{-expm1(-2.0 * product) / (1.0 + reflected),
                                2.0 * reflected / (1.0 + reflected)};
            }};
  }
  Slopes<2> with_sign(const Slopes<2>& slopes) const {
    return {slopes.by[0], negate_if(mu < 0.0, slopes.by[1]), slopes.by[2]};
  }
  Slopes<2> score(Real x) const { return with_sign(length(x).score(1, sigma)); }
  Slopes<2> velocity(Real x) const { return with_sign(length(x).velocity()); }
};

template <>
struct Sampling<FoldedNormal> : SamplingByTransformation<FoldedNormal, 18, NormalSource> {};

// What folding adds to the mean of a normal that lies z >= 0 deviations from zero, in deviations.
inline Real folding_gain(Real z) {
  z = min(40.0, z);
  return 2.0 * normal_density(z).value() *
         rational(z, normal_loss_ratio_numerator, normal_loss_ratio_denominator);
}

// The mode leaves zero once |mu| passes sigma. It is then |mu| tanh h, where h coth h = (mu / sigma)^2.
inline Real folded_normal_mode(Real mu, Real sigma) {
  Real beyond = (abs(mu) - sigma) / sigma, wanted = min(40.0, beyond * (beyond + 2.0));
  // Newton's method in h^2, where the function is concave, from below the root.
  Real h2 = wanted * max(3.0, wanted);
  DISTLIB_KEEP_LOOP
  for (int round = 0; round < 6; ++round) {
    Real excess = CothExcess(sqrt(h2)).value;
    h2 += 2.0 * h2 * (wanted - excess) / (h2 - fma(excess, excess, excess));
  }
  return abs(mu) *
         select(beyond <= 0.0, 0.0, select(wanted == 40.0, 1.0, min(1.0, sqrt(h2) / (1.0 + wanted))));
}

// For sigma = 1. The density is even and smooth, so the trapezoid rule converges exponentially. Past nine
// deviations the fold no longer counts.
inline Real folded_normal_entropy(Real z) {
  constexpr double step = 3.0 / 32;
  z = min(9.0, z);
  Real sum = 0.0;
  DISTLIB_KEEP_LOOP
  for (int i = 199; i >= 0; --i) {
    Real x = i * step, log_density = log1p(exp(-2.0 * z * x)) - fma(0.5 * (x - z), x - z, half_log_two_pi);
    sum = fma((i ? -step : -step / 2) * log_density, exp(log_density), sum);
  }
  return sum;
}

DISTLIB_EXPORT_LAW(FoldedNormal, mu, sigma);
DISTLIB_EXPORT_FUNCTION(folding_gain);
DISTLIB_EXPORT_FUNCTION(folded_normal_mode);
DISTLIB_EXPORT_FUNCTION(folded_normal_entropy);

}  // namespace distlib::DISTLIB_TARGET
