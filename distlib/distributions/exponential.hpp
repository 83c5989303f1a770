// The exponential law.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"

namespace distlib::DISTLIB_TARGET {

struct Exponential : OnHalfLine {
  Real scale;

  Mask is_valid() const { return is_positive(scale); }
  Scaled density(Real x) const { return Scaled{1.0, -standardize(x, 0.0, scale)}.over(scale); }
  TailWithLog tail(Real x) const {
    TailWithLog tail = tail_from_log_survival(-standardize(x, 0.0, scale), Scaled::of(x).over(scale));
    return {tail, -x / scale};
  }
  Real quantile(Level level) const { return from_variate(-level.log_above()); }
  Real from_variate(Real exponential) const { return scale * exponential; }

  Slopes<1> score(Real x) const { return {-1.0 / scale, (x - scale) / scale / scale}; }
  Slopes<1> velocity(Real x) const { return {x, 1.0 / scale}; }

  Losses losses(Real x, Real) const {
    return losses_from_areas(x, 0.0, exponential_areas(scale, 1.0, x / scale));
  }
};

template <>
struct Sampling<Exponential> : SamplingByTransformation<Exponential, 20, ExponentialSource> {
  static constexpr bool direct_is_affine = true;
};

DISTLIB_EXPORT_LAW(Exponential, scale);
DISTLIB_EXPORT_LOSSES(Exponential);

}  // namespace distlib::DISTLIB_TARGET
