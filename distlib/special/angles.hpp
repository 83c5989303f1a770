// Angles in two doubles, for the exponents of laws on the circle.
#pragma once

#include "../special/bessel_coefficients.hpp"
#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// sin t to 1e-18, relative, for |t| <= pi / 2.
inline Wide sine_wide(Wide t) {
  Wide t2 = t * t, sum = loose_sum(t2 * -polynomial(t2.hi, sine_remainder), Wide(42.0));
  sum = loose_sum(loose_sum(sum * t2, Wide(-840.0)) * t2, Wide(5040.0));
  return t * (sum / Real(5040.0));
}

// The cosine and the sine of half an angle from 0 to pi. Only the sine is accurate beside its zero.
inline Pair<Real> half_angle(Real angle) {
  Pair<Real> quarter = quarter_turn(angle * (1 / (2 * pi)));
  return {fma(-2.0 * quarter.second, quarter.second, 1.0), 2.0 * quarter.first * quarter.second};
}

// The angle from 0 to pi whose half has this sine.
inline Real angle_of_half_sine(Real sine) {
  Real tangent = sine / (1.0 + sqrt(fma(-sine, sine, 1.0)));
  return 4.0 * tangent * atan_ratio(tangent);
}

// x / (2 pi) less a whole number, to 1e-30 for any finite x (Payne and Hanek 1983).
DISTLIB_OUTLINE Wide turns_of(Real x) {
  auto fraction = [](Real y) { return y - select(abs(y) < 0x1p51, round_to_whole(y), floor(y)); };
  Wide turns(0.0);
  DISTLIB_KEEP_LOOP
  for (int i = 0; i < int(sizeof(turn_digits) / sizeof(double)); ++i) {
    Mask active = abs(x) > 0x1p-110;
    if (!any(active)) break;
    x *= 0x1p-53;
    Wide product = exact_product(x, turn_digits[i]);
    turns = select(active, turns + fraction(product.hi) + fraction(product.lo), turns);
  }
  return turns;
}

// The angle from `from` to `to`, from -pi to pi.
inline Wide angle_between(Real from, Real to) {
  Wide angle = exact_sum(to, -from);
  Mask wraps = abs(angle.hi) > pi;
  if (!any(wraps)) return angle;
  Wide turns = turns_of(only_if(wraps, to)) - turns_of(only_if(wraps, from));
  return select(wraps, (turns - round_to_whole(turns.hi)) * Wide(2 * pi, 2 * pi_low), angle);
}

}  // namespace distlib::DISTLIB_TARGET
