// The Weibull law.
#pragma once

#include "distributions/family.hpp"
#include "distributions/hazard.hpp"
#include "special/log_gamma.hpp"
#include "special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

struct Weibull : OnHalfLine {
  Real shape, scale;

  Mask is_valid() const { return is_positive(shape) && is_positive(scale); }
  Hazard hazard(Real x) const { return Hazard(log_quotient(x, scale) * shape); }
  Scaled density(Real x) const {
    return select(x == 0.0, density_at_end(shape, Scaled{1.0}.over(scale)),
                  hazard(x).density().times(shape).over(x));
  }
  Tail tail(Real x) const { return hazard(x).tail(); }
  Real quantile(Level level) const { return from_variate(-level.log_above()); }
  Real from_variate(Real exponential) const { return times_exp(binade_of(scale), log(exponential) / shape); }
};

template <>
struct Sampling<Weibull> : SamplingByTransformation<Weibull, 27, ExponentialSource> {};

inline Real weibull_mean(Real shape, Real scale) {
  return times_exp(binade_of(scale), log_gamma(1.0 + 1.0 / shape));
}

inline Real weibull_deviation(Real shape, Real scale) {
  // The variance is the second moment times 1 - e^-gap. For a large shape the gap's terms would cancel.
  Real t = 1.0 / shape, log_second = log_gamma(1.0 + 2.0 * t);
  Real ratio = rational(t, log_central_binomial_numerator, log_central_binomial_denominator);
  Real gap = min(log_second - 2.0 * log_gamma(1.0 + t), 100.0);
  Real root = select(t <= 1.0, t * sqrt(ratio * expm1_ratio(-t * t * ratio)), sqrt(-expm1(-gap)));
  return Scaled{1.0, 0.5 * log_second}.times(root).times(scale).value();
}

DISTLIB_EXPORT_LAW(Weibull);
DISTLIB_EXPORT_FUNCTION(weibull_mean);
DISTLIB_EXPORT_FUNCTION(weibull_deviation);

}  // namespace distlib::DISTLIB_TARGET
