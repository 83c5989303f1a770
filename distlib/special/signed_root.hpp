// The root finder for a quantile of either sign. It works in t = asinh x, which is linear through zero and
// a logarithm in both tails.
#pragma once

#include "../special/magnitude.hpp"
#include "../special/root.hpp"

namespace distlib::DISTLIB_TARGET {

struct SignedMagnitude {
  Magnitude size;
  Mask is_negative;

  static SignedMagnitude of(Real x) { return {Magnitude::of(abs(x)), x < 0.0}; }
  Real value() const { return negate_if(is_negative, size.value().hi); }
};

DISTLIB_OUTLINE SignedMagnitude hyperbolic_sine(Wide t) {
  return {Magnitude::exp(abs(t)) * (-0.5 * expm1(-2.0 * abs(t.hi))), t.hi < 0.0};
}

// `probe_at(x)` gives the density per unit of x, and the derivative of its logarithm times max(1, |x|).
// The guess is an x, and `spread` is about the standard deviation of t.
template <class ProbeAt>
inline SignedMagnitude find_signed_root(Level level, Real guess, Real spread, ProbeAt probe_at) {
  Real size = min(1e300, abs(guess));
  Real start = log1p(size + select(size < 1e100, size * size / (1.0 + sqrt(fma(size, size, 1.0))), size));
  return hyperbolic_sine(find_root(level, copysign(start, guess), spread, [&](Wide t) {
    Probe probe = probe_at(hyperbolic_sine(t));
    Real decay = exp(-2.0 * abs(t.hi)), tanh = (1.0 - decay) / (1.0 + decay);
    Real jacobian = min(1.0 / tanh, (1.0 + decay) / (2.0 * sqrt(decay)));
    return Probe{probe.tail, probe.density * Scaled{0.5 + 0.5 * decay, abs(t)},
                 fma(probe.bend, jacobian, copysign(tanh, t.hi))};
  }));
}

}  // namespace distlib::DISTLIB_TARGET
