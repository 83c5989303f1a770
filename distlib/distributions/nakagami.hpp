// The Nakagami law: that of the root of a gamma variable with mean omega.
#pragma once

#include "model/family.hpp"
#include "random/gammas.hpp"
#include "special/inverses.hpp"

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
};

template <>
struct Sampling<Nakagami> : SamplingByRejection<FromGamma<Nakagami>, 13> {};

// log(mean / sqrt(omega)), from terms that stay small as the shape grows.
inline Real nakagami_log_mean_ratio(Real shape) {
  Real next = shape + 0.5;
  return (stirling_error(next) - stirling_error(shape)) -
         deviance(shape, Wide(1.0), argument(exact_sum(shape, 0.5)), Wide(-0.5)).hi;
}

DISTLIB_EXPORT_LAW(Nakagami, shape, omega);
DISTLIB_EXPORT_FUNCTION(nakagami_log_mean_ratio);

}  // namespace distlib::DISTLIB_TARGET
