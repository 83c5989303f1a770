// The terms of Kullback-Leibler divergences. Between nearly equal laws a divergence is of the second order
// in their difference, so each one is given that difference, and never subtracts terms of the first order.
#pragma once

#include "special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

// x (ratio - 1 - log ratio): the deviance of x from the mean x ratio. `rise` is that mean less x.
DISTLIB_OUTLINE Real deviance_at_ratio(Real x, const Magnitude& ratio, Real rise) {
  Real growth = rise / x, inverse = 1.0 / (2.0 + growth), v = growth * inverse;
  Real result = rise * v * fma(-v * inverse, polynomial(v * v, log_remainder), 1.0);
  Mask near = abs(growth) < 0.29, far = !is_between(growth, -0.5, greatest_double);
  if (all(near)) return result;
  Real log_ratio = log1p(growth);
  if (any(far)) log_ratio = select(far, ratio.log().hi, log_ratio);
  return select(near, result, select(x == 0.0 || rise == infinity, rise, fma(-x, log_ratio, rise)));
}

inline Real deviance_by_rise(Real x, Real mean, Real rise) {
  return deviance_at_ratio(x, Magnitude::of(mean) / x, rise);
}

// The same where the ratio is that of two products.
inline Real deviance_of_products(Real x, Pair<Real> top, Pair<Real> bottom) {
  Magnitude above = Magnitude::of(top.first) * top.second,
            below = Magnitude::of(bottom.first) * bottom.second;
  return deviance_at_ratio(x, above / below, ((above - below) / below * x).value().hi);
}

// The deviance of two counts from their total, shared out as `shares` is. `rise` is that of the first.
inline Real deviance_of_two(Pair<Real> counts, Pair<Real> shares, Real rise) {
  Magnitude unit = Magnitude::of(counts.first + counts.second) / (shares.first + shares.second);
  return deviance_at_ratio(counts.first, unit * shares.first / counts.first, rise) +
         deviance_at_ratio(counts.second, unit * shares.second / counts.second, -rise);
}

// The height of log Gamma at b above its tangent at a is the sum, over all n >= 0, of r - 1 - log r with
// r = (b + n) / (a + n). A few tapering terms and the deviance of b + shift from a + shift give that sum.
constexpr int taper_length = sizeof(taper_weights) / sizeof(double);

// The divergence between gamma laws of shapes a and b that have the same mean.
DISTLIB_OUTLINE Real shape_divergence(Real a, Real b) {
  Real sum = 0.0;
  DISTLIB_KEEP_LOOP
  for (int i = taper_length - 1; i >= 0; --i) {
    double n = i;
    sum =
        fma(taper_weights[i], deviance_at_ratio(1.0, Magnitude::of(b + n) / (a + n), (b - a) / (a + n)), sum);
  }
  return sum -
         deviance_of_two({b, taper_shift}, {a, taper_shift}, taper_shift * ((a - b) / (a + taper_shift)));
}

// From Beta(a, b) to Beta(c, d): those heights for each shape, less that for their total. Where a is far
// below b, the heights for b and for the total cancel, so their terms are subtracted in closed form.
inline Real beta_divergence(Pair<Real> own, Pair<Real> other) {
  Mask swap = own.first > own.second;
  Real a = select(swap, own.second, own.first), b = select(swap, own.first, own.second);
  Real c = select(swap, other.second, other.first), d = select(swap, other.first, other.second);
  Magnitude cross = Magnitude::of(a) * d - Magnitude::of(c) * b;
  Real total = a + b, other_total = c + d, growth = (c - a) + (d - b), sum = 0.0;
  DISTLIB_KEEP_LOOP
  for (int i = taper_length - 1; i >= 0; --i) {
    double n = i;
    // The term's r for b over its r for the total, and that quotient less one.
    Magnitude below = Magnitude::of(b + n) * (other_total + n),
              ratio = Magnitude::of(d + n) * (total + n) / below;
    Real rise = (cross / below).value().hi + n * (a - c) / (other_total + n) / (b + n);
    // Each order keeps its quotient in range.
    Real product = select(total < 1.0, rise / (total + n) * growth, rise * (growth / (total + n)));
    sum = fma(taper_weights[i], deviance_at_ratio(1.0, ratio, rise) + product, sum);
  }
  Real rise = (cross / (total + taper_shift)).value().hi + taper_shift * ((a - c) / (total + taper_shift));
  sum += deviance_of_two({c, d + taper_shift}, {a, b + taper_shift}, rise);
  Real of_smaller = shape_divergence(a, c);
  return select(of_smaller == infinity, of_smaller, max(0.0, of_smaller + sum));
}

DISTLIB_EXPORT_FUNCTION(deviance_by_rise);
DISTLIB_EXPORT_FUNCTION(deviance_of_products);
DISTLIB_EXPORT_FUNCTION(shape_divergence);
DISTLIB_EXPORT_FUNCTION(beta_divergence);

}  // namespace distlib::DISTLIB_TARGET
