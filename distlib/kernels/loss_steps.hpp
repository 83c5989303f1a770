// The steps of model/losses.py and model/family_losses.py.
#pragma once

#include "../kernels/losses.hpp"

namespace distlib::DISTLIB_TARGET {

// From `term`, E[X - mean; X > x], and the smaller tail, which is negated if it is the upper. The mean's size
// is zero if it is exact.
inline Losses stein_losses(Real x, Summed rounded_mean, Pair<Real> support, Real tail, Real term,
                           Real is_discrete) {
  Real mean = rounded_mean.value;
  Mask is_upper = top_bit(to_bits(tail));
  Real small = abs(tail), lower = select(is_upper, 1.0 - small, small),
       upper = select(is_upper, small, 1.0 - small);
  Mask is_faint = small < least_normal;
  if (any(is_faint))
    lower = select(is_faint, floor(lower), lower), upper = select(is_faint, floor(upper), upper);
  Summed gap{mean - x, abs(mean - x) + rounded_mean.size};
  Summed covariance = Summed::of(only_if(is_finite(mean) && is_finite(term), term));
  // Beside a tail that has underflowed, the term is only a bound on the error.
  if (any(is_faint)) covariance = select(is_faint, Summed{0.0 * covariance.value, 0x1p52 * term}, covariance);
  Summed below = covariance - gap * lower, above = covariance + gap * upper;
  below =
      select(is_discrete != 0.0 && x < support.first + 1.0, Summed::of((x - support.first) * lower), below);
  Summed limited = better(Summed::of(x) - below, Summed::of(mean) - above);
  limited = select(is_discrete != 0.0 && x < 1.0 && support.first == 0.0, Summed::of(x * upper), limited);
  // Where draws have both signs, the mean may pass through zero.
  Real scale = abs(limited.value) + select(support.first < 0.0, term, 0.0);
  Real kept = only_if(limited.size <= most_cancellation * scale, limited.value);
  return on_whole_line(x, mean, support.first, support.second, {kept, below, above});
}

inline Losses size_biased_losses(Real x, Real mean, SignedTail own, SignedTail biased) {
  return losses_from_size_bias(x, mean, own.tail(), biased.tail());
}

// Half the mean distance between two counts of a Poisson, binomial or negative binomial law. The squared
// modulus of its characteristic function at 2 u is (1 + bend s)^(-4 variance / bend), with s = sin(u)^2.
// That gives 4 / pi times the variance times the integral of cos(u)^2 (1 + bend s)^(-4 variance / bend - 1),
// on which the trapezoid rule converges geometrically in v, where tan u = width sinh v.
inline Real count_half_difference(Real variance, Real bend) {
  constexpr double step = 0.15, growth = 1.1618342427282831;  // e^step
  Real rate = max(0.0, fma(4.0, variance, bend)), width = 1.0 / sqrt(1.0 + rate), sum = 0.5;
  Mask active = rate < 1e250;
  sum = only_if(active, sum);
  bool is_bent = any(bend != 0.0);
  double rising = 0.5, falling = 0.5;
  DISTLIB_KEEP_LOOP
  for (int node = 0; node < 300 && any(active); ++node) {
    rising *= growth, falling *= 1 / growth;
    Real tangent = width * (rising - falling), cosine2 = 1.0 / fma(tangent, tangent, 1.0);
    Real s = tangent * tangent * cosine2, fall = rate * s;
    if (is_bent) fall *= log1p_ratio(max(bend * s, 0x1p-53 - 1.0));
    Real term = exp(-fall) * square(cosine2) * (rising + falling);
    sum = select(active, sum + term, sum);
    active = active && term > 0x1p-48 * sum;
  }
  return variance * width * sum * (4 * step / pi);
}

// The mean of the quantile function above a level is the least of q + E max(X - q, 0) / (1 - level), which it
// takes at the quantile (Rockafellar and Uryasev 2002). So that holds for atoms, and forgives a rounded q.
inline Real shortfall_from_losses(Real level, Real quantile, Losses at, Real mean) {
  Summed upwards = at.above / (1.0 - level) + quantile;
  Summed downwards = (at.below + mean - level * quantile) / (1.0 - level);
  Mask is_down = downwards.size < upwards.size;
  Summed best = select(is_down, downwards, upwards);
  Real scale = abs(best.value) + select(is_down, at.below.value, at.above.value) / (1.0 - level);
  Real value = only_if(best.size <= most_cancellation * scale, best.value);
  return select(level == 0.0, only_if(quantile == quantile, mean),
                select(level == 1.0 || quantile == infinity, quantile, value));
}

DISTLIB_EXPORT_FUNCTION(stein_losses);
DISTLIB_EXPORT_FUNCTION(size_biased_losses);
DISTLIB_EXPORT_FUNCTION(count_half_difference);
DISTLIB_EXPORT_FUNCTION(shortfall_from_losses);
DISTLIB_EXPORT_FUNCTION(score_from_losses);

}  // namespace distlib::DISTLIB_TARGET
