// The derivatives of the logarithms of the functions in bessel.hpp, from the same expansions.
#pragma once

#include "../special/bessel.hpp"
#include "../special/dual.hpp"
#include "../special/shape_scores.hpp"

namespace distlib::DISTLIB_TARGET {

// I_1(z) / I_0(z) for z >= 0, and one less that.
inline Pair<Real> bessel_ratio(Real z) {
  Real inverse = 1.0 / z;
  Chord near(z * z, z * z, i0_series), far(inverse, inverse, far_i0);
  Real ratio = 2.0 * z * near.slope / near.first, rest = inverse * fma(inverse, far.slope / far.first, 0.5);
  return {select(z < i0_series_limit, ratio, 1.0 - rest), select(z < i0_series_limit, 1.0 - ratio, rest)};
}

// Of log bessel_mass(shape, x, y).
struct BesselSlopes {
  Real of_shape, of_x, of_y;
  Real ratio;  // of the next order's function to this one: 1 + of_x
};

DISTLIB_OUTLINE BesselSlopes bessel_slopes(Wide shape, Real x, const Argument& point) {
  Wide order = shape - 1.0;
  Real y = point.value.hi;
  Mask near = has_size_below(40, order.hi, x, y);
  BesselSlopes slopes{not_a_number, not_a_number, not_a_number, not_a_number};
  if (any(near)) {
    // Means under the series' terms, of 1 / (shape + k) and of digamma(shape + k) - digamma(shape + 1).
    Real term = select(near, x * y, 0.0), total = shape.hi, inverses = 1.0, digammas = -1.0, harmonic = 0.0;
    for (double k = 1; k <= 70 && any(term > 0.0); ++k) {
      Real inverse = 1.0 / (shape.hi + k);
      total += term, inverses = fma(term, inverse, inverses), digammas = fma(term, harmonic, digammas);
      harmonic += inverse;
      term = select(term > 0x1p-56 * total, term * (x * y) * inverse * (1 / (k + 1)), 0.0);
    }
    Real mean = inverses / total;
    slopes = {log_over(point, shape.hi) - digamma_excess(shape.hi) - digammas / total, fma(y, mean, -1.0),
              over_or_zero(order.hi, y) + fma(x, mean, -1.0), y * mean};
  }
  if (any(!near && y == y)) {
    BesselSaddle saddle = bessel_saddle(order, x, point);
    Real inverse = 0.5 / saddle.half_size, p = order.hi * inverse, r = saddle.r.value.hi;
    // The derivatives are in the logarithm of the size, and in p^2.
    Dual<2> sum = Dual<2>::constant(0.0), p2{p * p, {-2.0 * p * p, 1.0}}, step{inverse, {-inverse, 0.0}};
    const double* term = debye_terms;
    DISTLIB_KEEP_LOOP
    for (int k = debye_order; k >= 0; --k) {
      Dual<2> coefficient = Dual<2>::constant(*term++);
      DISTLIB_KEEP_LOOP
      for (int j = 0; j < k; ++j) coefficient = coefficient * p2 + *term++;
      sum = sum * step + coefficient;
    }
    Real of_size = sum.log_slope(0) - 0.5, of_x = 2.0 * of_size * (y * inverse) * inverse;
    slopes = {select(near, slopes.of_shape,
                     fma(p * inverse, fma(2.0, sum.log_slope(1), of_size), saddle.r.log().hi)),
              select(near, slopes.of_x, saddle.rise.hi + of_x),
              select(near, slopes.of_y, 2.0 * of_size * (x * inverse) * inverse - saddle.rise.hi / r),
              select(near, slopes.ratio, r + of_x)};
  }
  return slopes;
}

}  // namespace distlib::DISTLIB_TARGET
