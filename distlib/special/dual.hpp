// Numbers that carry their derivatives in a few directions through a series or a continued fraction.
#pragma once

#include "../core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

template <int count>
struct Dual {
  Real value;
  Real slope[count];

  // `slope_at(i)` gives each derivative.
  template <class SlopeAt>
  static Dual of(Real value, SlopeAt slope_at) {
    Dual result;
    result.value = value;
    DISTLIB_UNROLL
    for (int i = 0; i < count; ++i) result.slope[i] = slope_at(i);
    return result;
  }
  static Dual constant(Real value) {
    return of(value, [](int) { return Real(0.0); });
  }

  Dual operator+(Real b) const {
    return of(value + b, [&](int i) { return slope[i]; });
  }
  Dual operator+(const Dual& b) const {
    return of(value + b.value, [&](int i) { return slope[i] + b.slope[i]; });
  }
  Dual operator*(Real b) const {
    return of(value * b, [&](int i) { return slope[i] * b; });
  }
  Dual operator*(const Dual& b) const {
    return of(value * b.value, [&](int i) { return fma(slope[i], b.value, value * b.slope[i]); });
  }
  // This times a number, plus another.
  Dual times_plus(Real b, const Dual& c) const {
    return of(fma(value, b, c.value), [&](int i) { return fma(slope[i], b, c.slope[i]); });
  }
  Dual reciprocal() const {
    Real inverse = 1.0 / value;
    return of(inverse, [&](int i) { return slope[i] * inverse * -inverse; });
  }
  Real log_slope(int i) const { return slope[i] / value; }
};

template <int count>
inline Dual<count> select(Mask which, const Dual<count>& a, const Dual<count>& b) {
  return Dual<count>::of(select(which, a.value, b.value),
                         [&](int i) { return select(which, a.slope[i], b.slope[i]); });
}

}  // namespace distlib::DISTLIB_TARGET
