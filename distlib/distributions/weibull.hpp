// The Weibull law.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"
#include "../special/dual_functions.hpp"
#include "../special/gamma.hpp"
#include "../special/hazard.hpp"
#include "../special/magnitude.hpp"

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
  Slopes<2> velocity(Real x) const { return {x, -log_ratio(x, scale) / shape, 1.0 / scale}; }

  // In the cumulative hazard, the area under the survival function is an incomplete gamma function.
  Losses losses(Real x, Real mean) const {
    Hazard at = hazard(x);
    Tail share = gamma_tail(only_if(shape < 1e300, 1.0 / shape), {at.value, at.log});
    return losses_from_areas(x, 0.0, shares_of(mean, share));
  }
};

template <>
struct Sampling<Weibull> : SamplingByTransformation<Weibull, 27, ExponentialSource> {};

namespace generic {

// log E[(X / scale)^order]. Its second double matters for a small shape, where it runs into the hundreds.
template <class Number>
inline Widened<Number> weibull_log_moment(double order, Number shape) {
  return wide_log_gamma(widened(constant<Number>(order)) / shape + 1.0);
}

template <class Number>
inline Number weibull_mean(Number shape, Number scale) {
  Number mean = times_exp(binade_of(value_of(scale)), weibull_log_moment(1, shape)) * relative(scale);
  return only_if(is_positive(value_of(scale)), mean);
}

template <class Number>
inline Number weibull_deviation(Number shape, Number scale) {
  // The variance is the second moment times 1 - e^-gap. For a large shape the gap's terms would cancel.
  Widened<Number> log_second = weibull_log_moment(2, shape);
  Number t = 1.0 / shape,
         ratio = rational(t, log_central_binomial_numerator, log_central_binomial_denominator);
  Number gap = min(leading(log_second) - 2.0 * leading(weibull_log_moment(1, shape)), 100.0);
  Number root = select(t <= 1.0, t * sqrt(ratio * expm1_ratio(-t * t * ratio)), sqrt(-expm1(-gap)));
  return scaled_exp(scaled(log_second, 0.5)).times(root).times(scale).value();
}

// The raw moments cancel as the shape grows, so rational approximations take over from one.
template <class Number>
inline Pair<Number> weibull_skewness_and_kurtosis(Number shape) {
  // Both have overflowed long before this bound.
  shape = max(1e-3, shape);
  Widened<Number> first = weibull_log_moment(1, shape), log_second = weibull_log_moment(2, shape);
  // The raw moments, in units of the second's root.
  auto moment = [&](double order, Widened<Number> log_moment) {
    return exp(log_moment - log_second * (0.5 * order));
  };
  Number mean = moment(1, first), third = moment(3, weibull_log_moment(3, shape));
  Number fourth = moment(4, weibull_log_moment(4, shape)), variance = fma(-mean, mean, 1.0), t = 1.0 / shape;
  Number skewness = (third - mean * (1.0 + 2.0 * variance)) / (variance * sqrt(variance));
  Number kurtosis = (fourth - mean * (4.0 * third - 3.0 * mean * (1.0 + variance))) / square(variance) - 3.0;
  return {
      select(t > 1.0, skewness, rational(t, weibull_skewness_numerator, weibull_skewness_denominator) - 2.0),
      select(t > 1.0, select(fourth == infinity, fourth, kurtosis),
             rational(t, weibull_kurtosis_numerator, weibull_kurtosis_denominator) - 1.0)};
}

}  // namespace generic

DISTLIB_EXPORT_LAW(Weibull, shape, scale);
DISTLIB_EXPORT_WITH_DUAL(weibull_mean);
DISTLIB_EXPORT_WITH_DUAL(weibull_deviation);
DISTLIB_EXPORT_WITH_DUAL(weibull_skewness_and_kurtosis);
DISTLIB_EXPORT_LOSSES(Weibull);

}  // namespace distlib::DISTLIB_TARGET
