// The law whose logarithm is uniform.
#pragma once

#include "kernels/family.hpp"
#include "special/hyperbolic.hpp"
#include "special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

struct LogUniform : Continuous {
  Real low, high;

  Mask is_valid() const { return low > 0.0 && low < high && high < infinity; }
  Real lower() const { return low; }
  Real upper() const { return high; }

  // log(to / from), without cancellation.
  // Frozen: a sampler reads this.
  static Real span(Real from, Real to) {
    Real growth = (to - from) / from, result = log1p(growth);
    return any(growth == infinity) ? select(growth == infinity, log(to) - log(from), result) : result;
  }

  Scaled density(Real x) const { return Scaled{1.0 / span(low, high)}.over(x); }
  Tail tail(Real x) const {
    Real below = span(low, x), above = span(x, high);
    return {{min(below, above) / (below + above)}, below < above};
  }
  Real quantile(Level level) const {
    Wide exponent = log_quotient(high, low) * negate_if(!level.is_lower, level.small);
    return times_exp(binade_of(select(level.is_lower, low, high)), exponent);
  }

  Slopes<2> score(Real x) const {
    Real height = 1.0 / span(low, high);
    return {-1.0 / x, height / low, -height / high};
  }
  Slopes<2> drift(Real x) const {
    Real below = span(low, x), above = span(x, high);
    return {x, above / (below + above) / low, below / (below + above) / high};
  }
};

struct LogUniformSampler {
  using Source = UniformSource;
  Binade low;
  Real span;
  explicit LogUniformSampler(const LogUniform& law)
      : low(binade_of(law.low)), span(law.span(law.low, law.high)) {}
  Real operator()(Real u) const { return times_exp(low, span * u); }
};

template <>
struct Sampling<LogUniform> : SamplingDefaults {
  static constexpr u32 family = 25;
  static constexpr Ends ends = Ends::included;
  using Direct = LogUniformSampler;
};

inline Real log_uniform_mean(Real low, Real high) { return (high - low) / LogUniform::span(low, high); }

// The squared coefficient of variation is h coth h - 1 for half the span, h.
inline Real log_uniform_deviation(Real low, Real high) {
  return log_uniform_mean(low, high) * sqrt(CothExcess(0.5 * LogUniform::span(low, high)).value);
}

inline Pair<Real> log_uniform_skewness_and_kurtosis(Real low, Real high) {
  auto [excess, rest] = CothExcess(0.5 * LogUniform::span(low, high));
  return {(excess + rest / 3.0) / sqrt(excess), (excess + rest) - (1.0 + rest / (3.0 * excess))};
}

DISTLIB_EXPORT_LAW(LogUniform, low, high);
DISTLIB_EXPORT_FUNCTION(log_uniform_mean);
DISTLIB_EXPORT_FUNCTION(log_uniform_deviation);
DISTLIB_EXPORT_FUNCTION(log_uniform_skewness_and_kurtosis);

}  // namespace distlib::DISTLIB_TARGET
