// Products and quotients in two doubles, with an exponent that cannot overflow or underflow.
#pragma once

#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// mantissa 2^exponent, for a number of zero or more.
struct Magnitude {
  Wide mantissa;
  Real exponent;

  static Magnitude of(Real x) {
    Binade binade = binade_of(x);
    return {select(is_positive(x), binade.mantissa, x), select(is_positive(x), binade.exponent, 0.0)};
  }
  // Good to one double only.
  static Magnitude exp(Wide x) {
    Reduced reduced = reduce_by_ln2(x);
    return {1.0 + expm1_reduced(reduced.rest), reduced.k};
  }

  Wide value() const {
    return {times_power_of_two(mantissa.hi, exponent), times_power_of_two(mantissa.lo, exponent)};
  }
  Wide log() const {
    // A number near one is formed first, or its logarithm would cancel.
    Real near = clamp(exponent, -8.0, 8.0);
    return log_wide(scaled(mantissa, power_of_two(near))) + times_ln2(exponent - near);
  }
  Argument argument() const {
    return DISTLIB_TARGET::argument(value(), [&] { return log(); });
  }
};

inline Magnitude operator*(const Magnitude& a, const Magnitude& b) {
  return {a.mantissa * b.mantissa, a.exponent + b.exponent};
}
inline Magnitude operator/(const Magnitude& a, const Magnitude& b) {
  return {a.mantissa / b.mantissa, a.exponent - b.exponent};
}
inline Magnitude operator*(const Magnitude& a, Real b) { return a * Magnitude::of(b); }
inline Magnitude operator/(const Magnitude& a, Real b) { return a / Magnitude::of(b); }

// Exact for two products of doubles that are near each other. The result has a sign, and so no logarithm.
inline Magnitude operator-(const Magnitude& a, const Magnitude& b) {
  Real exponent = max(a.exponent, b.exponent);
  auto aligned = [&](const Magnitude& x) { return Magnitude{x.mantissa, x.exponent - exponent}.value(); };
  return {aligned(a) - aligned(b), exponent};
}

inline Magnitude select(Mask which, const Magnitude& a, const Magnitude& b) {
  return {select(which, a.mantissa, b.mantissa), select(which, a.exponent, b.exponent)};
}

inline Wide log_quotient(Real x, Real y) { return (Magnitude::of(x) / y).log(); }

}  // namespace distlib::DISTLIB_TARGET
