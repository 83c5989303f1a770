// The Burr law, of type XII. With t = c log(x / scale), its cumulative hazard is k log(1 + e^t).
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"
#include "../special/beta.hpp"
#include "../special/gamma_moments.hpp"
#include "../special/wide_log1p.hpp"

namespace distlib::DISTLIB_TARGET {

struct BurrHazard {
  Wide t, value;
  Real k, lesser, excess;  // e^-|t|, and the logarithm of one more than that

  BurrHazard(Wide log_power, Real power)
      : t(log_power), k(power), lesser(exp(-abs(t))), excess(log1p(lesser)) {
    Wide wide_excess = excess;
    // A large k makes an exponent of it, which needs a second double.
    Mask large = k * excess > 2.0;
    if (any(large)) {
      Wide refined{lesser, lesser * (-abs(t) - log_wide(lesser)).hi};
      wide_excess = select(large, log1p_of_wide(refined), wide_excess);
    }
    value = (select(t.hi > 0.0, t, Wide(0.0)) + wide_excess) * k;
    if (any(underflows())) value = select(underflows(), Wide(Scaled{1.0, t}.times(k).value()), value);
  }

  Mask underflows() const { return t.hi < -700.0; }
  TailWithLog tail() const {
    Scaled hazard{value.hi};
    Mask tiny = value.hi < 0x1p-600;
    if (any(tiny)) {
      Scaled per_k = select(underflows(), Scaled{1.0, t}, Scaled::of(max(t.hi, 0.0) + excess));
      hazard = select(tiny, per_k.times(k), hazard);
    }
    return tail_from_log_survival(-value, hazard);
  }
  // The derivative of log(1 + e^t).
  Scaled slope() const { return {1.0 / (1.0 + lesser), select(t.hi < 0.0, t, Wide(0.0))}; }
};

// k - 1 / c, which would cancel near a tail index of one.
inline Real burr_spare_shape(Real c, Real k) { return select(c * k < 1e20, fma(c, k, -1.0) / c, k); }

struct Burr : OnHalfLine {
  Real c, k, scale;

  Mask is_valid() const { return is_shape(c) && is_shape(k) && is_positive(scale); }
  BurrHazard hazard(Real x) const { return {log_quotient(x, scale) * c, k}; }
  Scaled density(Real x) const {
    BurrHazard at = hazard(x);
    Scaled slope = at.slope();
    Scaled per_k = Scaled{slope.factor, slope.exponent - at.value}.times(c).over(x);
    if (any(x == 0.0)) per_k = select(x == 0.0, density_at_end(c, Scaled{1.0}.over(scale)), per_k);
    return per_k.times(k);
  }
  TailWithLog tail(Real x) const { return hazard(x).tail(); }
  Real quantile(Level level) const {
    Wide hazard = -level.wide_log_above(), sum = hazard / k;
    // t = log(e^sum - 1). A small c magnifies its error, so one step of Newton's undoes that of expm1.
    Real power = expm1(sum.hi), shortfall = sum.lo;
    if (any(c < 0.25)) shortfall = select(c < 0.25, (sum - log1p_wide(power)).hi, shortfall);
    Wide t = log_wide(power) + shortfall * (1.0 + power) / power;
    Mask tiny = sum.hi < 0x1p-900;
    if (any(tiny)) t = select(tiny, log_wide(hazard) - log_wide(k), t);
    return times_exp(binade_of(scale), select(sum.hi > 50.0, sum, t) / c);
  }

  Slopes<3> score(Real x) const {
    Real span = log_ratio(x, scale), t = c * span, lesser = exp(-abs(t));
    Real rising = select(t < 0.0, lesser, 1.0) / (1.0 + lesser),
         falling = select(t < 0.0, 1.0, lesser) / (1.0 + lesser);
    Real of_t = fma(-k, rising, falling);
    Real of_x = slope_from_zero(select(t < 0.0, c - 1.0, -1.0),
                                c * select(t < 0.0, fma(k, rising, rising), -of_t), x, (k + 1.0) / scale);
    return {of_x, fma(span, of_t, 1.0 / c), 1.0 / k - (max(t, 0.0) + log1p(lesser)), -c * of_t / scale};
  }
  Slopes<3> velocity(Real x) const {
    Real span = log_ratio(x, scale), t = c * span, lesser = exp(-abs(t));
    Real per_slope = (1.0 + lesser) * select(t < 0.0, log1p_ratio(lesser), t + log1p(lesser));
    return {x, -span / c, -per_slope / c / k, 1.0 / scale};
  }

  // With (x / scale)^c for the odds, the area under the survival function is an incomplete beta function.
  Losses losses(Real x, Real mean) const {
    Wide t = log_quotient(x, scale) * c;
    Real rest = burr_spare_shape(c, k);
    // A Magnitude's exponential goes no further.
    Mask holds = abs(t.hi) < 3000.0 && is_shape(rest);
    Tail share = beta_tail(1.0 / c, only_if(holds, rest), split_at_odds(Magnitude::exp(t)));
    return losses_from_areas(x, 0.0, shares_of(only_if(holds, mean), share));
  }
};

// Given X > x0, the law is of the same kind, with e^t replaced by (e^t - e^t0) / (1 + e^t0).
DISTLIB_OUTLINE Scaled narrow_interval(const Burr& law, Real x0, Real x1) {
  BurrHazard from = law.hazard(x0);
  Wide span = log_quotient(x1, x0) * law.c;
  Wide t = from.slope().times(-expm1(-span.hi)).wide_log() + span;
  return Scaled{1.0, -from.value} * BurrHazard(t, law.k).tail().side(uniformly(true));
}

struct BurrSampler {
  using Source = ExponentialSource;
  Real inverse_c, inverse_k;
  Binade scale;

  explicit BurrSampler(const Burr& law)
      : inverse_c(1.0 / law.c), inverse_k(1.0 / law.k), scale(binade_of(law.scale)) {}
  Real operator()(Real exponential) const {
    Real sum = exponential * inverse_k;
    return times_exp(scale, select(sum > 40.0, sum, log(expm1(min(sum, 40.0)))) * inverse_c);
  }
};

template <>
struct Sampling<Burr> : SamplingDefaults {
  static constexpr u32 family_number = 40;
  using Direct = BurrSampler;
};

namespace generic {

// The raw moments of X / scale are Gamma(1 + j / c) Gamma(k - j / c) / Gamma(k).
template <class Number>
inline FourMoments<Number> burr_moments(Number c, Number k, Number scale) {
  // Past this bound the law only shrinks, and the fourth difference would go on to underflow.
  Number capped = min(c, 1e30 / min(k, 1.0)), one = constant<Number>(1.0);
  ForwardDifferences<Number> differences(widened(one) / capped);
  differences.add_log_gamma(one, 1);
  differences.add_log_gamma(k, -1);
  auto exists = [&](double order) { return fma(value_of(c), value_of(k), -order) > 0.0; };
  FourMoments<Number> moments = moments_from(differences, Scaled::of(value_of(scale)), exists);
  moments.mean = moments.mean * relative(scale);
  moments.deviation =
      moments.deviation * (value_of(capped) / value_of(c)) * relative(scale) * relative(c, -1);
  // Only then is log X symmetric, so that the skewness shrinks too.
  moments.skewness = moments.skewness * select(k == 1.0, capped / c, 1.0);
  return moments;
}

}  // namespace generic

DISTLIB_EXPORT_LAW(Burr, c, k, scale);
DISTLIB_EXPORT_WITH_DUAL(burr_moments);
DISTLIB_EXPORT_LOSSES(Burr);
DISTLIB_EXPORT_FUNCTION(burr_spare_shape);

}  // namespace distlib::DISTLIB_TARGET
