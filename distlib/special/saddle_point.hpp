// Masses and densities by the saddle-point expansion of Loader (2000). Differences of log-gammas would
// cancel; these terms are all small or positive.
#pragma once

#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

// Frozen: a sampler reads this.
inline Real stirling_error_from_one(Real n) {
  Real inverse = 1.0 / n;
  return inverse * rational(inverse, stirling_ratio_numerator, stirling_ratio_denominator);
}

// The Stirling error of n, less that of n + 1.
DISTLIB_OUTLINE Real stirling_step(Real n) { return fma(n + 0.5, log1p(n) - log(n), -1.0); }

// log n! - log(sqrt(2 pi n) (n/e)^n) for real n > 0.
inline Real stirling_error(Real n) {
  Mask small = n < 1.0;
  Real error = stirling_error_from_one(select(small, n + 1.0, n));
  return any(small) ? error + select(small, stirling_step(n), 0.0) : error;
}

// x log(x / mean) + mean - x, for a ratio within 2^+-900. `gap` is x - mean, which callers know better
// than the difference.
//
// With m the multiple of the mean by the power 2^e that is nearest x, and v = (x - m) / (x + m), this is
// (x - m) v + 2x (atanh v - v) + x e ln 2 + mean - m. Near the mean e is zero, and nothing cancels.
inline Wide deviance(Real x, Wide mean, Wide gap) {
  Real e = binade_of_normal(x / mean.hi).exponent;
  Mask shifted = e != 0.0;
  Wide nearest = scaled(mean, power_of_two(e));
  if (any(shifted)) gap = select(shifted, x - nearest, gap);
  Wide v = gap / loose_sum(nearest, x);
  Wide result = loose_sum(gap * v, atanh_excess(v) * (x + x));
  if (any(shifted)) result = select(shifted, result + (times_ln2(e) * x + (mean - nearest)), result);
  return result;
}

// The same in one double, which is enough for a sampler's acceptance test.
// Frozen: a sampler reads this.
inline Real rough_deviance(Real x, Real mean, Real gap) {
  Real e = binade_of_normal(x / mean).exponent, nearest = mean * power_of_two(e);
  gap = select(e == 0.0, gap, x - nearest);
  Real v = gap / (x + nearest), v2 = v * v;
  return fma(v, fma(x * v2, polynomial(v2, log_remainder), gap), fma(x * e, ln2, mean - nearest));
}

DISTLIB_OUTLINE Wide deviance_by_logarithms(Real x, Wide total, const Argument& share, Wide gap) {
  return (log_wide(x) - log_wide(total) - share.log()) * x - gap;
}

// The deviance of x from total * share, for any ratio.
inline Wide deviance(Real x, Wide total, const Argument& share, Wide gap) {
  Wide mean = total * share.value;
  Wide result = deviance(x, mean, gap);
  Mask far = !is_between(x / mean.hi, 0x1p-900, 0x1p900) || share.is_tiny() ||
             !is_between(mean.hi, 0x1p-930, 0x1p1020);
  far = (far || x > 0x1p1020) && !is_nan(gap.hi);
  if (any(far))
    result =
        select(far, select(mean.hi == infinity, mean, deviance_by_logarithms(x, total, share, gap)), result);
  return result;
}

inline Real deviance_part(Real x, Real mean) {
  // The function is homogeneous, so extreme pairs are brought to a moderate size.
  Real size = max(x, mean), unit = select(size > 0x1p900, 0x1p-100, select(size < 0x1p-20, 0x1p1000, 1.0));
  unit = select(unit < 1.0 && min(x, mean) < 1.0, 1.0, unit);
  Wide result = deviance(x * unit, Wide(1.0), argument(mean * unit), exact_sum(x * unit, -mean * unit));
  Real ordinary = select(size == infinity, abs(x - mean), select(x == 0.0, mean, result.rounded() / unit));
  return only_if(x >= 0.0 && mean >= 0.0, ordinary);
}

// A point of the unit interval, as its distances from both ends.
struct Split {
  Argument x, y;

  static Split at(Real x) { return {argument(x), argument(exact_sum(1.0, -x))}; }
  Split swapped_if(Mask swap) const { return {select(swap, y, x), select(swap, x, y)}; }
};

// x^a y^b / B(a, b) in factors.
struct BetaSaddle {
  Wide gap;       // a - (a + b) x
  Wide deviance;  // zero at the mean
  Real stirling;  // the rest of the exponent
  Real harmonic;  // a b / (a + b)

  Scaled value() const { return Scaled{inverse_sqrt_two_pi, stirling - deviance}.times(sqrt(harmonic)); }
};

DISTLIB_OUTLINE BetaSaddle beta_saddle(Real a, Real b, const Split& point) {
  Wide total = exact_sum(a, b), gap = point.y.value * a - point.x.value * b;
  return {gap, loose_sum(deviance(a, total, point.x, gap), deviance(b, total, point.y, -gap)),
          stirling_error(total.hi) - stirling_error(a) - stirling_error(b),
          min(a, b) * (max(a, b) / total.hi)};
}

// For 0 <= k <= n; k need not be whole.
DISTLIB_OUTLINE Scaled binomial_mass(Real k, Real n, const Split& p) {
  Mask none = k == 0.0, on_edge = none || k == n;
  BetaSaddle saddle = beta_saddle(select(on_edge, 1.0, k), select(on_edge, 1.0, n - k), p);
  Scaled mass{inverse_sqrt_two_pi / sqrt(saddle.harmonic), saddle.stirling - saddle.deviance};
  if (any(on_edge)) {
    Wide log_power = select(n == 0.0, Wide(0.0), select(none, p.y, p.x).log() * n);
    mass = select(on_edge, Scaled{1.0, log_power}, mass);
  }
  return mass;
}

// x^a e^-x / Gamma(a), in the same factors: it is the beta's limit for large b.
DISTLIB_OUTLINE BetaSaddle gamma_saddle(Real a, const Argument& x) {
  Wide gap = a - x.value;
  return {gap, deviance(a, Wide(1.0), x, gap), -stirling_error(a), a};
}

DISTLIB_EXPORT_FUNCTION(stirling_error);
DISTLIB_EXPORT_FUNCTION(deviance_part);

}  // namespace distlib::DISTLIB_TARGET
