// The inverse gamma law: that of scale / G for a gamma variable G.
#pragma once

#include "../kernels/family.hpp"
#include "../random/gammas.hpp"
#include "../special/inverses.hpp"
#include "../special/shape_velocities.hpp"

namespace distlib::DISTLIB_TARGET {

struct InverseGamma : OnHalfLine {
  Real shape, scale;

  Mask is_valid() const { return is_shape(shape) && is_positive(scale); }
  Argument standard(Real x) const { return (Magnitude::of(scale) / x).argument(); }
  Scaled density(Real x) const {
    return select(x == 0.0, Scaled{0.0}, gamma_saddle(shape, standard(x)).value().over(x));
  }
  Tail tail(Real x) const { return gamma_tail(shape, standard(x)).mirrored(); }
  Real quantile(Level level) const {
    return (Magnitude::exp(-gamma_quantile(shape, level.mirrored())) * scale / shape).value().rounded();
  }

  Real gamma_shape() const { return shape; }
  Real from_gamma(GammaVariate gamma) const {
    Mask boosted = gamma.log_factor != 0.0;
    if (!any(boosted)) return scale / gamma.value;
    // The powers of two come last, so that a draw overflows no sooner than it must.
    Binade size = binade_of(scale);
    Real quotient = select(boosted, size.mantissa, scale) / gamma.value;
    return select(boosted, times_exp(Binade{quotient, size.exponent}, -gamma.log_factor), quotient);
  }

  Slopes<2> score(Real x) const {
    GammaPoint at(shape, standard(x));
    return {-(at.gap + 1.0) / x, at.score(), at.gap / scale};
  }
  Slopes<2> velocity(Real x) const {
    return {x, -gamma_velocity({shape, standard(x)}).plain / shape, 1.0 / scale};
  }
};

template <>
struct Sampling<InverseGamma> : SamplingByRejection<FromGamma<InverseGamma>, 38> {};

DISTLIB_EXPORT_LAW(InverseGamma, shape, scale);

}  // namespace distlib::DISTLIB_TARGET
