// exp from two doubles, and log into two doubles.
#pragma once

#include "../special/elementary.hpp"
#include "../special/wide.hpp"

namespace distlib::DISTLIB_TARGET {

// Frozen: a sampler reads this.
inline Reduced reduce_by_ln2(Wide x) {
  Reduced reduced = reduce_by_ln2(x.hi);
  // The bounds only tame a low part that means nothing.
  return {reduced.k, reduced.rest + min(max(x.lo, -0.25), 0.25)};
}

// factor e^x, with no early underflow for a factor within 1e+-200.
// Frozen: a sampler reads this.
inline Real times_exp(Real factor, Wide x) {
  Reduced reduced = reduce_by_ln2(x);
  return times_power_of_two(factor * (1.0 + expm1_reduced(reduced.rest)), reduced.k);
}

// The same for any factor, and for an x of one double or two.
// Frozen: a sampler reads this.
template <class Number>
inline Real times_exp(Binade factor, Number x) {
  Reduced reduced = reduce_by_ln2(x);
  return times_power_of_two(factor.mantissa * (1.0 + expm1_reduced(reduced.rest)),
                            reduced.k + factor.exponent);
}

inline Real exp(Wide x) { return times_exp(1.0, x); }

// Frozen: a sampler reads this.
inline Wide times_ln2(Real k) { return Wide(ln2, ln2_low) * k; }

// atanh s - s for |s| <= 3 - 2 sqrt 2.
// Frozen: a sampler reads this.
inline Wide atanh_excess(Wide s) {
  Wide s2 = s * s;
  Real rest = s2.hi * polynomial(s2.hi, atanh_remainder), ratio = one_third + rest;
  return s2 * s * Wide(ratio, (rest - (ratio - one_third)) + one_third_low);
}

// To 1e-19, relative.
// Frozen: a sampler reads this.
DISTLIB_OUTLINE Wide log_wide(Wide x) {
  Binade binade = binade_of(x.hi);
  Wide f = exact_sum(binade.mantissa - 1.0, times_power_of_two(x.lo, -binade.exponent));
  Wide s = f / (f + 2.0);
  Wide result = times_ln2(binade.exponent) + scaled(s + atanh_excess(s), 2.0);
  // Halving an f this small could round it.
  result = select(binade.exponent == 0.0 && abs(f.hi) < 0x1p-900, f, result);
  return select(is_positive(x.hi), result, Wide(log_of_special(x.hi)));
}

// For use as an exponent: it has a second double only where that is large enough to need one.
inline Wide exp_wide(Wide x) {
  Real rounded = exp(x);
  Mask large = rounded > 8.0 && rounded < infinity;
  return {rounded, any(large) ? select(large, rounded * (x - log_wide(rounded)).hi, 0.0) : Real(0.0)};
}

inline Wide log1p_wide(Real x) { return log_wide(exact_sum(1.0, x)); }

// A number of zero or more that keeps its logarithm when it underflows. With small shape parameters,
// the beta and gamma functions are far from zero at such arguments.
struct Argument {
  Wide value;
  Wide log_if_tiny;

  Mask is_tiny() const { return value.hi < 0x1p-930; }
  Wide log() const { return select(is_tiny(), log_if_tiny, log_wide(value)); }
};

template <class Logarithm>
inline Argument argument(Wide value, Logarithm logarithm) {
  Argument result{value, Wide(0.0)};
  if (any(result.is_tiny())) result.log_if_tiny = logarithm();
  return result;
}

inline Argument argument(Wide value) {
  return argument(value, [&] { return log_wide(value); });
}

inline Argument select(Mask which, const Argument& a, const Argument& b) {
  return {select(which, a.value, b.value), select(which, a.log_if_tiny, b.log_if_tiny)};
}

}  // namespace distlib::DISTLIB_TARGET
