// The standard normal law: the error function, in the scaling that distributions use.
#pragma once

#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

// P(Z > z) e^(z^2/2) for z >= 0. Past the bound, it is lost beside its exponent.
// Frozen: a sampler reads this.
inline Real scaled_normal_tail(Real z) {
  return rational(min(1e25, z), scaled_normal_tail_numerator, scaled_normal_tail_denominator);
}

// -z^2/2, halved first so that it overflows no earlier than it must.
// Frozen: a sampler reads this.
inline Wide normal_exponent(Wide z) {
  Wide product = exact_product(-0.5 * z.hi, z.hi);
  return {product.hi, fma(-z.hi, z.lo, product.lo)};
}

inline Scaled normal_density(Wide z) { return {inverse_sqrt_two_pi, normal_exponent(z)}; }

// Frozen: a sampler reads this.
inline Tail normal_tail(Wide z) { return {{scaled_normal_tail(abs(z.hi)), normal_exponent(z)}, z.hi < 0.0}; }

// P(0 < Z < z) / z for |z| <= 1.
// Frozen: a sampler reads this.
inline Real normal_mass_ratio(Real z) { return polynomial(z * z, central_normal_mass); }

// P(0 < Z < z), with the sign of z: erf(z / sqrt 2) / 2.
// Frozen: a sampler reads this.
inline Real normal_mass_from_zero(Wide z) {
  Real far = copysign(0.5 - normal_tail(z).small.value(), z.hi);
  return select(abs(z.hi) <= 1.0, z.hi * normal_mass_ratio(z.hi), far);
}

// The z >= 0 with P(Z > z) = tail and P(0 < Z < z) = centre. The two add up to a half; a caller that
// knows each to full relative accuracy gets that for z too.
// Frozen: a sampler reads this.
inline Real normal_deviate(Real tail, Real centre) {
  // One approximation in this variable (Giles 2011) spans all but a few draws in ten thousand.
  Real w = -log_of_normal(4.0 * fma(-tail, tail, tail));
  Real z = centre * rational(w, central_quantile_numerator, central_quantile_denominator);
  Mask far = w > central_quantile_limit;
  if (any(far)) {
    Real r = sqrt(-log(tail)) - 2.5;
    z = select(far, rational(r, far_quantile_numerator, far_quantile_denominator), z);
  }
  return z;
}

inline Real normal_quantile(Level level) {
  return negate_if(level.is_lower, normal_deviate(level.small, 0.5 - level.small));
}

}  // namespace distlib::DISTLIB_TARGET
