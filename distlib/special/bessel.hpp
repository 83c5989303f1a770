// Modified Bessel functions of the first kind, in the scaling that distributions use:
//     e^(-x - y) (y / x)^(order / 2) I_order(2 sqrt(x y)).
// For a whole order, it is the chance that a Poisson count of mean y exceeds one of mean x by that much.
#pragma once

#include "../special/bessel_coefficients.hpp"
#include "../special/log_gamma.hpp"
#include "../special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

// e^-z I_0(z) for z >= 0.
inline Real scaled_i0(Real z) {
  Mask near = z < i0_series_limit;
  Real value = 0.0;
  if (any(near)) value = polynomial(z * z, i0_series) * exp(-z);
  if (!all(near)) value = select(near, value, polynomial(1.0 / z, far_i0) / sqrt(z));
  return value;
}

// The saddle point of exp(x r + y / r) r^order, where x r^2 + order r = y.
struct BesselSaddle {
  Real half_size;  // half of sqrt(order^2 + 4 x y), the parameter in which the function is asymptotic
  Argument r;
  Wide rise;      // r - 1
  Wide deviance;  // zero where y = x + order
};

// For a size of 2 or more.
DISTLIB_OUTLINE BesselSaddle bessel_saddle(Wide order, Wide x, const Argument& y) {
  Mask huge = order.hi > 1e150 || x.hi * y.value.hi > 1e300;
  Real unit = select(huge, 0x1p-520, 1.0);
  Wide half = scaled(order, 0.5 * unit);
  Wide root = sqrt(loose_sum(half * half, scaled(x, unit) * scaled(y.value, unit)));
  root = scaled(root, select(huge, 0x1p520, 1.0));
  Wide tilted = root + scaled(order, 0.5);
  Argument r = argument(y.value / tilted, [&] { return y.log() - log_wide(tilted); });
  // The two greatest terms of the gap meet first, and the sum below it could overflow unless halved.
  Mask x_leads = x.hi > order.hi;
  Wide gap = (y.value - select(x_leads, x, order)) - select(x_leads, order, x);
  Wide rise = scaled(gap, 0.5) / loose_sum(scaled(x, 0.5), scaled(tilted, 0.5));
  return {root.hi, r, rise, x * rise * rise + deviance(1.0, Wide(1.0), r, -rise) * order};
}

// Debye's expansion (DLMF 10.41.3), as a series in the reciprocal of the size.
inline Scaled bessel_by_debye(Wide order, Wide x, const Argument& y) {
  BesselSaddle saddle = bessel_saddle(order, x, y);
  Real inverse = 0.5 / saddle.half_size, p2 = square(order.hi * inverse), sum = 0.0;
  const double* term = debye_terms;
  DISTLIB_KEEP_LOOP
  for (int k = debye_order; k >= 0; --k) {
    Real coefficient = *term++;
    for (int j = 0; j < k; ++j) coefficient = fma(coefficient, p2, *term++);
    sum = fma(sum, inverse, coefficient);
  }
  return Scaled{inverse_sqrt_two_pi * sum, -saddle.deviance}.over(sqrt(2.0 * saddle.half_size));
}

// The power series (DLMF 10.25.2), over a common denominator to spare the divisions.
inline Scaled bessel_by_series(Wide shape, Wide x, const Argument& y, Mask active) {
  Real product = select(active, (x * y.value).rounded(), 0.0), power = product, top = product, bottom = 1.0;
  for (double k = 2; k <= 70 && any(active); ++k) {
    Real divisor = k * (shape.hi + (k - 1));
    power *= product;
    top = select(active, fma(top, divisor, power), top);
    bottom = select(active, bottom * divisor, bottom);
    active = active && power > 0x1p-56 * top;
  }
  // What rounding takes from the sum goes to the exponent, for the logarithm of a result near one.
  Wide sum = shape + top / bottom, order = shape - 1.0, exponent = sum.lo / sum.hi - (x + y.value);
  if (any(order.hi != 0.0))
    exponent = select(order.hi == 0.0, exponent, exponent + (y.log() * order - wide_log_gamma(shape + 1.0)));
  return Scaled{1.0, exponent}.times(sum.hi);
}

// Whether sqrt(order^2 + 4 x y) is below a limit.
inline Mask has_size_below(double limit, Real order, Real x, Real y) {
  return fma(order, order, 4.0 * (x * y)) < limit * limit;
}

// The function of the order `shape` - 1, which a tiny shape would round away. y is above zero unless the
// order is zero.
DISTLIB_OUTLINE Scaled bessel_mass(Wide shape, Wide x, const Argument& y) {
  Mask near = has_size_below(40, shape.hi - 1.0, x.hi, y.value.hi);
  Mask far = !near && !is_nan(shape.hi + x.hi + y.value.hi);
  Scaled mass{not_a_number};
  if (any(near)) mass = select(near, bessel_by_series(shape, x, y, near), mass);
  if (any(far)) mass = select(far, bessel_by_debye(shape - 1.0, x, y), mass);
  return mass;
}

// The function of the next order, over that one.
inline Real bessel_mass_ratio(Wide shape, Real x, Real y) {
  return (bessel_mass(shape + 1.0, x, argument(y)) / bessel_mass(shape, x, argument(y))).value();
}

inline Argument halved(Real x) {
  Magnitude whole = Magnitude::of(x);
  return Magnitude{whole.mantissa, whole.exponent - 1.0}.argument();
}

inline Scaled scaled_bessel(Real order, Real x) {
  Mask valid = is_between(order, 0.0, 1e300) && x >= 0.0;
  Argument half = halved(only_if(valid && is_positive(x), x));
  Scaled at_end{only_if(valid, select(x == 0.0 && order == 0.0, 1.0, 0.0))};
  return select(valid && is_positive(x), bessel_mass(exact_sum(order, 1.0), half.value, half), at_end);
}

inline Real scaled_bessel_i(Real order, Real x) { return scaled_bessel(order, x).value(); }
inline Real log_scaled_bessel_i(Real order, Real x) { return scaled_bessel(order, x).log(); }

DISTLIB_EXPORT_FUNCTION(scaled_bessel_i);
DISTLIB_EXPORT_FUNCTION(log_scaled_bessel_i);

}  // namespace distlib::DISTLIB_TARGET
