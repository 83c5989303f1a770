// The triangular law: a trapezoid with no top.
#pragma once

#include "distributions/trapezoidal.hpp"

namespace distlib::DISTLIB_TARGET {

struct Triangular : Continuous {
  Real low, mode, high;

  // Frozen: a sampler reads this.
  Trapezoidal trapezoid() const { return {{}, low, mode, mode, high}; }
  Mask is_valid() const { return trapezoid().is_valid(); }
  Real lower() const { return low; }
  Real upper() const { return high; }
  Scaled density(Real x) const { return trapezoid().density(x); }
  Tail tail(Real x) const { return trapezoid().tail(x); }
  // Frozen: a sampler reads this.
  Real quantile(Level level) const { return trapezoid().quantile(level); }
};

inline Scaled narrow_interval(const Triangular& law, Real x0, Real x1) {
  return narrow_interval(law.trapezoid(), x0, x1);
}

template <>
struct Sampling<Triangular> : SamplingByTransformation<Triangular, 28, UniformSource, Ends::included> {};

DISTLIB_EXPORT_LAW(Triangular, low, mode, high);

}  // namespace distlib::DISTLIB_TARGET
