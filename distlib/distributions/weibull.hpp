// The Weibull law.
#pragma once

#include "kernels/family.hpp"
#include "special/hazard.hpp"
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
  TailWithLog tail(Real x) const { return hazard(x).tail(); }
  Real quantile(Level level) const {
    return times_exp(binade_of(scale), log_wide(-level.wide_log_above()) / shape);
  }
  Real from_variate(Real exponential) const { return times_exp(binade_of(scale), log(exponential) / shape); }

  Slopes<2> score(Real x) const {
    Real span = log_ratio(x, scale), power = exp(shape * span);
    return {slope_from_zero(shape - 1.0, shape * power, x, 1.0 / scale), fma(span, 1.0 - power, 1.0 / shape),
            (power - 1.0) * shape / scale};
  }
  Slopes<2> drift(Real x) const { return {x, -log_ratio(x, scale) / shape, 1.0 / scale}; }
};

template <>
struct Sampling<Weibull> : SamplingByTransformation<Weibull, 27, ExponentialSource> {};

// log E[(X / scale)^order]. Its second double matters for a small shape, where it runs into the hundreds.
inline Wide weibull_log_moment(double order, Real shape) { return wide_log_gamma(Wide(order) / shape + 1.0); }

inline Real weibull_mean(Real shape, Real scale) {
  return only_if(is_positive(scale), times_exp(binade_of(scale), weibull_log_moment(1, shape)));
}

inline Real weibull_deviation(Real shape, Real scale) {
  // The variance is the second moment times 1 - e^-gap. For a large shape the gap's terms would cancel.
  Wide log_second = weibull_log_moment(2, shape);
  Real t = 1.0 / shape, ratio = rational(t, log_central_binomial_numerator, log_central_binomial_denominator);
  Real gap = min(log_second.hi - 2.0 * weibull_log_moment(1, shape).hi, 100.0);
  Real root = select(t <= 1.0, t * sqrt(ratio * expm1_ratio(-t * t * ratio)), sqrt(-expm1(-gap)));
  return Scaled{1.0, scaled(log_second, 0.5)}.times(root).times(scale).value();
}

// The raw moments cancel as the shape grows, so fits take over from one.
inline Pair<Real> weibull_skewness_and_kurtosis(Real shape) {
  // Both have overflowed long before this bound.
  shape = max(1e-3, shape);
  Wide first = weibull_log_moment(1, shape), log_second = weibull_log_moment(2, shape);
  // The raw moments, in units of the second's root.
  auto moment = [&](double order, Wide log_moment) { return exp(log_moment - log_second * (0.5 * order)); };
  Real mean = moment(1, first), third = moment(3, weibull_log_moment(3, shape));
  Real fourth = moment(4, weibull_log_moment(4, shape)), variance = fma(-mean, mean, 1.0), t = 1.0 / shape;
  Real skewness = (third - mean * (1.0 + 2.0 * variance)) / (variance * sqrt(variance));
  Real kurtosis = (fourth - mean * (4.0 * third - 3.0 * mean * (1.0 + variance))) / square(variance) - 3.0;
  return {
      select(t > 1.0, skewness, rational(t, weibull_skewness_numerator, weibull_skewness_denominator) - 2.0),
      select(t > 1.0, select(fourth == infinity, fourth, kurtosis),
             rational(t, weibull_kurtosis_numerator, weibull_kurtosis_denominator) - 1.0)};
}

DISTLIB_EXPORT_LAW(Weibull, shape, scale);
DISTLIB_EXPORT_FUNCTION(weibull_mean);
DISTLIB_EXPORT_FUNCTION(weibull_deviation);
DISTLIB_EXPORT_FUNCTION(weibull_skewness_and_kurtosis);

}  // namespace distlib::DISTLIB_TARGET
