// The Nakagami law: that of the root of a gamma variable with mean omega.
#pragma once

#include "../kernels/family.hpp"
#include "../random/gammas.hpp"
#include "../special/dual_functions.hpp"
#include "../special/inverses.hpp"
#include "../special/shape_velocities.hpp"

namespace distlib::DISTLIB_TARGET {

struct Nakagami : OnHalfLine {
  Real shape, omega;

  Mask is_valid() const { return is_shape(shape) && is_positive(omega); }
  Argument standard(Real x) const { return (Magnitude::of(x) * x * shape / omega).argument(); }
  Scaled density(Real x) const {
    return select(x == 0.0, density_at_end(2.0 * shape, Scaled{2 * inverse_sqrt_two_pi}.over(sqrt(omega))),
                  gamma_saddle(shape, standard(x)).value().times(2.0).over(x));
  }
  Tail tail(Real x) const { return gamma_tail(shape, standard(x)); }
  Real quantile(Level level) const {
    return times_exp(sqrt(omega), scaled(gamma_quantile(shape, level), 0.5));
  }

  Real gamma_shape() const { return shape; }
  Real from_gamma(GammaVariate gamma) const {
    return sqrt(gamma.value / shape) * times_factor(sqrt(omega), 0.5 * gamma.log_factor);
  }

  Slopes<2> score(Real x) const {
    Argument y = standard(x);
    GammaPoint at(shape, y);
    return {2.0 * slope_from_zero(exact_sum(shape, -0.5), y.value, x, 0.0), at.held_score(), -at.gap / omega};
  }
  Slopes<2> velocity(Real x) const {
    return {x, 0.5 * gamma_velocity({shape, standard(x)}).held / shape, 0.5 / omega};
  }
};

template <>
struct Sampling<Nakagami> : SamplingByRejection<FromGamma<Nakagami>, 13> {};

// log(mean / sqrt(omega)), from terms that stay small as the shape grows.
inline Real log_mean_ratio(Real shape) {
  Real next = shape + 0.5;
  return (stirling_error(next) - stirling_error(shape)) -
         deviance(shape, Wide(1.0), argument(exact_sum(shape, 0.5)), Wide(-0.5)).hi;
}
inline Sloped log_mean_ratio(Sloped shape) {
  Growth growth(0.5 / shape.value, log1p(0.5 / shape.value));
  Real slope = shortfall_drop(shape.value, 0.5) / shape.value - growth.rise * growth.lag;
  return chained(log_mean_ratio(shape.value), slope, shape);
}

namespace generic {

template <class Number>
inline Number nakagami_log_mean_ratio(Number shape) {
  return log_mean_ratio(shape);
}

// The formulas cancel as the shape grows, the kurtosis as its cube, so rational approximations take over from
// 1/2.
template <class Number>
inline Pair<Number> nakagami_skewness_and_kurtosis(Number shape) {
  Number t = 1.0 / shape, log_mean = nakagami_log_mean_ratio(shape), variance = -expm1(2.0 * log_mean);
  Number skewness = exp(log_mean) * fma(0.5, t, -2.0 * variance) / (variance * sqrt(variance));
  Number kurtosis = fma(t, fma(2.0, variance, -1.0), variance * fma(-6.0, variance, 4.0)) / square(variance);
  return {select(t > 2.0, skewness,
                 sqrt(t) * rational(t, nakagami_skewness_numerator, nakagami_skewness_denominator)),
          select(t > 2.0, kurtosis,
                 t * t * rational(t, nakagami_kurtosis_numerator, nakagami_kurtosis_denominator))};
}

}  // namespace generic

DISTLIB_EXPORT_LAW(Nakagami, shape, omega);
DISTLIB_EXPORT_WITH_DUAL(nakagami_log_mean_ratio);
DISTLIB_EXPORT_WITH_DUAL(nakagami_skewness_and_kurtosis);

}  // namespace distlib::DISTLIB_TARGET
