// The triangular law: a trapezoid with no top.
#pragma once

#include "../distributions/trapezoidal.hpp"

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

  static Slopes<3> joined(const Slopes<4>& slopes) {
    return {slopes.by[0], slopes.by[1], slopes.by[2] + slopes.by[3], slopes.by[4]};
  }
  Slopes<3> score(Real x) const { return joined(trapezoid().score(x)); }
  Slopes<3> velocity(Real x) const { return joined(trapezoid().velocity(x)); }
};

inline Scaled narrow_interval(const Triangular& law, Real x0, Real x1) {
  return narrow_interval(law.trapezoid(), x0, x1);
}

template <>
struct Sampling<Triangular> : SamplingByTransformation<Triangular, 28, UniformSource, Ends::included> {};

DISTLIB_EXPORT_LAW(Triangular, low, mode, high);

}  // namespace distlib::DISTLIB_TARGET
