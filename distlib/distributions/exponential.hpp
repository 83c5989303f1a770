// The exponential law.
#pragma once

#include "model/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct Exponential : OnHalfLine {
  Real scale;

  Mask is_valid() const { return is_positive(scale); }
  Scaled density(Real x) const { return Scaled{1.0, -standardize(x, 0.0, scale)}.over(scale); }
  Tail tail(Real x) const {
    return tail_from_log_survival(-standardize(x, 0.0, scale), Scaled::of(x).over(scale));
  }
  Real log_survival(Real x) const { return 0.0 - max(0.0, x) / scale; }
  Real quantile(Level level) const { return from_variate(-level.log_above()); }
  Real from_variate(Real exponential) const { return scale * exponential; }
};

template <>
struct Sampling<Exponential> : SamplingByTransformation<Exponential, 20, ExponentialSource> {};

DISTLIB_EXPORT_LAW(Exponential);

}  // namespace distlib::DISTLIB_TARGET
