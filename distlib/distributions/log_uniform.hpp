// The law whose logarithm is uniform.
#pragma once

#include "../kernels/family.hpp"
#include "../special/dual_functions.hpp"
#include "../special/hyperbolic.hpp"
#include "../special/magnitude.hpp"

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
  static Sloped span(Sloped from, Sloped to) {
    return {span(from.value, to.value), {to.log_slope(0) - from.log_slope(0)}};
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
  Slopes<2> velocity(Real x) const {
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
  static constexpr u32 family_number = 25;
  static constexpr Ends ends = Ends::included;
  using Direct = LogUniformSampler;
};

namespace generic {

template <class Number>
inline Number log_uniform_mean(Number low, Number high) {
  Number span = LogUniform::span(low, high);
  // The quotient's own slope would cancel in a narrow law.
  return with_value(high * expm1_ratio(-span), value_of(high - low) / value_of(span));
}

// The squared coefficient of variation is h coth h - 1 for half the span, h.
template <class Number>
inline Number log_uniform_deviation(Number low, Number high) {
  return log_uniform_mean(low, high) * sqrt(CothExcess(0.5 * LogUniform::span(low, high)).value);
}

template <class Number>
inline Pair<Number> log_uniform_skewness_and_kurtosis(Number low, Number high) {
  auto [excess, rest, fraction] = CothExcess(0.5 * LogUniform::span(low, high));
  // This quotient's slope would cancel too.
  Number ratio = with_value((3.0 + rest) / (3.0 * fraction), value_of(rest) / (3.0 * value_of(excess)));
  return {(excess + rest / 3.0) / sqrt(excess), (excess + rest) - (1.0 + ratio)};
}

}  // namespace generic

DISTLIB_EXPORT_LAW(LogUniform, low, high);
DISTLIB_EXPORT_WITH_DUAL(log_uniform_mean);
DISTLIB_EXPORT_WITH_DUAL(log_uniform_deviation);
DISTLIB_EXPORT_WITH_DUAL(log_uniform_skewness_and_kurtosis);

}  // namespace distlib::DISTLIB_TARGET
