// The normal law's mass on an interval, however narrow or far out, relative to its greatest density there.
#pragma once

#include "../special/erf.hpp"

namespace distlib::DISTLIB_TARGET {

// P(Z > z) over the density at z >= 0.
inline Real mills_ratio(Real z) {
  return select(z < 1e20, scaled_normal_tail(z) * (1 / inverse_sqrt_two_pi), 1.0 / z);
}

// How far the log-density falls over `width` from z >= 0.
template <class Number>
inline Number normal_drop(Number z, Number width) {
  return width * (z + width * 0.5);
}

// The integral of e^-drop from z >= 0 over `width`.
DISTLIB_OUTLINE Real falling_normal_mass(Real z, Real width) {
  Real drop = normal_drop(z, width);
  Mask narrow = drop < 0.25;
  Real mass = 0.0;
  if (!all(narrow)) mass = mills_ratio(z) - mills_ratio(z + width) * exp(-drop);
  if (any(narrow && width > 0.0)) {
    // The tails would cancel, so integrate the Taylor series about the middle, whose terms are Hermite's.
    Real half = 0.5 * width, even = 1.0, odd = 0.0, sum = 1.0;
    DISTLIB_KEEP_LOOP
    for (int n = 0; n < 18; n += 2) {
      odd = (0.5 * drop * even - half * half * odd) * reciprocals[n];
      even = (0.5 * drop * odd - half * half * even) * reciprocals[n + 1];
      sum = fma(even, reciprocals[n + 2], sum);
    }
    mass = select(narrow, width * sum * exp(-normal_drop(z, half)), mass);
  }
  return select(width == 0.0, 0.0, mass);
}

// The mass from `low` to `high`, over the standard density at their point nearest to mu.
inline Scaled normal_window(Real mu, Real sigma, Real low, Real high) {
  Real peak = clamp(mu, low, high), z = abs(standardize(peak, mu, sigma).hi);
  Real left = standardize(peak, low, sigma).hi, right = standardize(high, peak, sigma).hi;
  Real mass = falling_normal_mass(z, left) + falling_normal_mass(z, right);
  Mask sliver = left + right < 1e-200;
  return any(sliver) ? select(sliver, Scaled::of(high - low).over(sigma), Scaled::of(mass))
                     : Scaled::of(mass);
}

}  // namespace distlib::DISTLIB_TARGET
