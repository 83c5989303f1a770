// The gamma law.
#pragma once

#include "../kernels/family.hpp"
#include "../random/gammas.hpp"
#include "../special/inverses.hpp"
#include "../special/shape_velocities.hpp"

namespace distlib::DISTLIB_TARGET {

struct Gamma : OnHalfLine {
  Real shape, scale;

  Mask is_valid() const { return is_shape(shape) && is_positive(scale); }
  Argument standard(Real x) const { return (Magnitude::of(x) / scale).argument(); }
  Scaled density(Real x) const {
    return select(x == 0.0, density_at_end(shape, Scaled{1.0}.over(scale)),
                  gamma_saddle(shape, standard(x)).value().over(x));
  }
  Tail tail(Real x) const { return gamma_tail(shape, standard(x)); }
  Real quantile(Level level) const {
    return (Magnitude::exp(gamma_quantile(shape, level)) * shape * scale).value().hi;
  }

  Real gamma_shape() const { return shape; }
  Real from_gamma(GammaVariate gamma) const { return gamma.value * times_factor(scale, gamma.log_factor); }

  Slopes<2> score(Real x) const {
    Argument y = standard(x);
    GammaPoint at(shape, y);
    return {slope_from_zero(exact_sum(shape, -1.0), y.value, x, 1.0 / scale), at.score(), -at.gap / scale};
  }
  Slopes<2> velocity(Real x) const {
    return {x, gamma_velocity({shape, standard(x)}).plain / shape, 1.0 / scale};
  }
};

template <>
struct Sampling<Gamma> : SamplingByRejection<FromGamma<Gamma>, 11> {};

DISTLIB_EXPORT_LAW(Gamma, shape, scale);

}  // namespace distlib::DISTLIB_TARGET
