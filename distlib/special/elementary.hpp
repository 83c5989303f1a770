// exp, log and the circular functions, to about an ulp and with the same bits on every target.
// Frozen: a sampler reads these.
#pragma once

#include "../core/lanes.hpp"
#include "../special/coefficients.hpp"

namespace distlib::DISTLIB_TARGET {

// Horner's rule in x^2 on the even and the odd terms, which halves the chain of dependent operations.
template <class V, class T, int count>
inline V polynomial(V x, const T (&terms)[count]) {
  V x2 = x * x;
  V upper = terms[count - 1], lower = terms[count - 2];
  DISTLIB_UNROLL
  for (int i = count - 3; i >= 0; i -= 2) {
    upper = fma(upper, x2, V(terms[i]));
    if (i > 0) lower = fma(lower, x2, V(terms[i - 1]));
  }
  return count % 2 ? fma(lower, x, upper) : fma(upper, x, lower);
}

template <int top, int bottom>
inline Real rational(Real x, const double (&numerator)[top], const double (&denominator)[bottom]) {
  return polynomial(x, numerator) / polynomial(x, denominator);
}

// Adding one of these rounds to a whole number, which is left in the low bits.
constexpr double rounder = 0x1.8p52;
constexpr float single_rounder = 0x1.8p23f;

inline Real round_to_whole(Real x) { return (x + rounder) - rounder; }

// 2^k for whole k in the range of normal numbers.
inline Real power_of_two(Real k) { return from_bits(to_bits(k + (rounder + 1023)) << 52); }
inline Single power_of_two(Single k) { return from_bits(to_bits(k + (single_rounder + 127)) << 23); }

// x 2^k for any whole k; one rounding where the result is subnormal.
inline Real times_power_of_two(Real x, Real k) {
  if (!any(abs(k) > 1022.0)) return x * power_of_two(k);
  Real last = clamp(k, -1022.0, 1022.0);
  return x * power_of_two(clamp(k - last, -1022.0, 1022.0)) * power_of_two(last);
}

// The same for an x near one and a finite k. On those, and on NaN in x, AVX-512's instruction gives these
// bits.
#ifdef DISTLIB_AVX512
template <class V>
inline V mantissa_times_power_of_two(V x, V k) {
  return ldexp(x, k);
}
#else
inline Real mantissa_times_power_of_two(Real x, Real k) { return times_power_of_two(x, k); }

inline Single mantissa_times_power_of_two(Single x, Single k) {
  k = min(Single(250.0f), max(Single(-250.0f), k));
  Single half = fma(k, Single(0.5f), Single(single_rounder)) - single_rounder;
  return x * power_of_two(half) * power_of_two(k - half);
}
#endif

// x = k ln 2 + rest.
struct Reduced {
  Real k, rest;
};

inline Reduced reduce_by_ln2(Real x) {
  x = clamp(x, -3000.0, 3000.0);
  Real k = fma(x, 1 / ln2, rounder) - rounder;
  return {k, fma(k, -ln2_low, fma(k, -ln2, x))};
}

inline Real expm1_reduced(Real r) { return fma(r * r, polynomial(r, exp_remainder), r); }

// e^x 2^k.
inline Real exp_times_power_of_two(Real x, Real k) {
  Reduced reduced = reduce_by_ln2(x);
  return mantissa_times_power_of_two(1.0 + expm1_reduced(reduced.rest), reduced.k + k);
}

inline Single exp_times_power_of_two(Single x, Single k) {
  x = min(Single(300.0f), max(Single(-300.0f), x));
  Single whole = fma(x, Single(float(1 / ln2)), Single(single_rounder)) - single_rounder;
  Single r = fma(whole, Single(-float(ln2 - double(float(ln2)))), fma(whole, Single(-float(ln2)), x));
  return mantissa_times_power_of_two(1.0f + fma(r * r, polynomial(r, exp_remainder_single), r), k + whole);
}

inline Real exp(Real x) { return exp_times_power_of_two(x, -0.0); }

inline Real expm1(Real x) {
  Reduced reduced = reduce_by_ln2(x);
  // Past 2^60 the one no longer counts, and the rest of the power is applied last.
  Real k = clamp(reduced.k, -60.0, 60.0), power = power_of_two(k);
  return times_power_of_two(fma(power, expm1_reduced(reduced.rest), power - 1.0), max(reduced.k - k, 0.0));
}

// x = mantissa 2^exponent, with the mantissa from sqrt(1/2) to sqrt 2.
struct Binade {
  Real mantissa, exponent;
};

inline Binade binade_of_normal(Real x) {
  constexpr u64 root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
  Bits shifted = to_bits(x) + (one - root_half);
  return {from_bits((shifted & ((u64(1) << 52) - 1)) + root_half),
          from_bits((shifted >> 52) | u64(0x4330000000000000)) - (0x1p52 + 1023)};
}

// For any positive finite x.
inline Binade binade_of(Real x) {
  Mask subnormal = x < least_normal;
  Binade binade = binade_of_normal(select(subnormal, x * 0x1p60, x));
  return {binade.mantissa, binade.exponent - select(subnormal, 60.0, 0.0)};
}

inline Real log(Binade x) {
  // log(1 + f) = 2 atanh s, and 2s = f - s f keeps the rounding of s out of the leading term.
  Real f = x.mantissa - 1.0, s = f / (x.mantissa + 1.0), s2 = s * s;
  return fma(x.exponent, ln2, fma(s, fma(s2, polynomial(s2, log_remainder), -f), f));
}

inline Real log_of_normal(Real x) { return log(binade_of_normal(x)); }

inline Single log_of_normal(Single x) {
  constexpr u32 root_half = 0x3f3504f3, one = 0x3f800000;
  SingleBits shifted = to_bits(x) + (one - root_half);
  Single f = from_bits((shifted & 0x7fffffu) + root_half) - 1.0f;
  Single exponent = from_bits((shifted >> 23) | 0x4b000000u) - (0x1p23f + 127);
  return fma(exponent, Single(float(ln2)), fma(f * f, polynomial(f, log_remainder_single), f));
}

// The logarithm of zero, infinity, NaN or a negative number.
inline Real log_of_special(Real x) { return select(x == 0.0, -infinity, only_if(x > 0.0, x)); }

inline Real log(Real x) {
  if (all(x >= least_normal && x < infinity)) return log_of_normal(x);
  return select(is_positive(x), log(binade_of(x)), log_of_special(x));
}

inline Real log1p(Real x) {
  Real sum = 1.0 + x;
  return log(sum) + select(is_positive(sum), (x - (sum - 1.0)) / sum, 0.0);
}

// log(1 + x) / x and (e^x - 1) / x, continued through zero.
inline Real log1p_ratio(Real x) { return select(x == 0.0, 1.0, log1p(x) / x); }
inline Real expm1_ratio(Real x) { return select(x == 0.0, 1.0, expm1(x) / x); }

// The cosine and the sine of t quarter turns, for |t| <= 1/2.
inline Pair<Real> quarter_turn(Real t) {
  Real t2 = t * t;
  return {fma(t2, polynomial(t2, cosine_remainder), 1.0), t * polynomial(t2, sine_ratio)};
}

inline Pair<Single> quarter_turn(Single t) {
  Single t2 = t * t;
  return {fma(t2, polynomial(t2, cosine_remainder_single), Single(1.0f)),
          t * polynomial(t2, sine_ratio_single)};
}

// cot(pi x) for x from 0 to 1/2.
inline Real cot_pi(Real x) {
  Mask steep = x < 0.25;
  Pair<Real> point = quarter_turn(select(steep, x + x, fma(x, -2.0, 1.0)));
  return select(steep, point.first, point.second) / select(steep, point.second, point.first);
}

// atan(x) / x for |x| <= 1.
inline Real atan_ratio(Real x) { return rational(x * x, atan_ratio_numerator, atan_ratio_denominator); }

}  // namespace distlib::DISTLIB_TARGET
