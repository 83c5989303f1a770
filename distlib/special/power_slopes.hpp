// The derivative of a sum of k^-s in s, by the method of power_sum.hpp.
#pragma once

#include "../special/dual.hpp"
#include "../special/growth.hpp"

namespace distlib::DISTLIB_TARGET {

// The sum of (k / first)^-s from `first` to `last`, which may be infinite.
DISTLIB_OUTLINE Dual<1> sloped_power_sum(Real s, Real first, Real last) {
  auto power = [&](Real span) {
    Real value = exp(-s * span);
    return Dual<1>{value, {times_or_zero(value, -span)}};
  };
  Dual<1> term = Dual<1>::constant(1.0), sum = Dual<1>::constant(0.0);
  Real k = first;
  Mask active = k <= last;
  for (int step = 0; step < 80 && any(active && k < s + 9.0); ++step) {
    Mask adds = active && k < s + 9.0;
    sum = select(adds, sum + term, sum);
    active = active && !(adds && (k == last || term.value <= -0x1p-58 * sum.slope[0]));
    k += select(adds, 1.0, 0.0);
    term = select(adds, power(log1p((k - first) / first)), term);
  }
  if (!any(active)) return sum;
  Real span = log1p((last - k) / k), rate = 1.0 - s, near = 1.0 / k, far = 1.0 / last;
  Dual<1> exponent{s, {1.0}}, ratio = power(span), at_k = exponent * near, at_last = ratio * exponent * -far;
  Dual<1> rest{select(s == 1.0, span, expm1(rate * span) / rate), {-exponential_moment(rate, span)}};
  rest = rest * k + (ratio + 1.0) * 0.5;
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < int(sizeof(bernoulli_terms) / sizeof(double)); ++j) {
    rest = (at_k + at_last).times_plus(bernoulli_terms[j], rest);
    Dual<1> odd = exponent + (2.0 * j + 1), even = odd + 1.0;
    at_k = at_k * (odd * near) * (even * near), at_last = at_last * (odd * far) * (even * far);
  }
  return select(active, sum + term * rest, sum);
}

// For masses in proportion to k^-s from 1 to n: the derivative of log mass(k) in s.
inline Real power_law_score(Real s, Real n, Real k) {
  return -sloped_power_sum(s, only_if(k == k, 1.0), n).log_slope(0) - log(k);
}

// That of P(X > k), over mass(k + 1). It is both tails times the difference of their means of log X.
inline Real power_law_velocity(Real s, Real n, Real k) {
  Dual<1> below = sloped_power_sum(s, 1.0, k), above = sloped_power_sum(s, k + 1.0, n);
  Real span = log1p(k), lower = below.value / fma(above.value, exp(-s * span), below.value);
  return select(k >= 1.0 && k < n, lower * above.value * (above.log_slope(0) - span - below.log_slope(0)),
                0.0);
}

}  // namespace distlib::DISTLIB_TARGET
