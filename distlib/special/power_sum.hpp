// Sums and integrals of k^-s: generalised harmonic numbers, in bounded time.
#pragma once

#include "../special/magnitude.hpp"
#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

// The integral of (t / from)^-s from `from` to `to`.
// Frozen: a sampler reads this.
inline Real power_integral(Real s, Real from, Real to) {
  Real span = log1p((to - from) / from);
  return from * span * expm1_ratio((1.0 - s) * span);
}

// The `to` at which that integral is `area`.
// Frozen: a sampler reads this.
inline Real power_integral_end(Real s, Real from, Real area) {
  Real t = area / from;
  return from * exp(t * log1p_ratio((1.0 - s) * t));
}

// The sum of k^-s from `first` to `last`, for s >= -2.
DISTLIB_OUTLINE Scaled power_sum(Real s, Real first, Real last) {
  // Terms are added one by one, relative to the first, until they fade or the Euler-Maclaurin series
  // converges: its terms shrink by about (s / 2 pi k)^2. Before that point each is under 0.7 of the last.
  Real k = first, term = 1.0, sum = 0.0;
  Mask active = k <= last;
  for (int step = 0; step < 80 && any(active && k < s + 9.0); ++step) {
    Mask adds = active && k < s + 9.0;
    sum += select(adds, term, 0.0);
    active = active && !(adds && (k == last || term < 0x1p-58));
    k += select(adds, 1.0, 0.0);
    term = select(adds, exp(-s * log1p((k - first) / first)), term);
  }
  if (any(active)) {
    Wide span = log_quotient(last, k);
    Real ratio = exp(span * -s), near = 1.0 / k, far = 1.0 / last, growth = (1.0 - s) * span.hi;
    // A large growth would carry its rounding error into the exponential.
    Real integral = select(growth > 1.0, fma(last, ratio, -k) / (1.0 - s), k * span.hi * expm1_ratio(growth));
    Real at_k = s * near, at_last = ratio * s * far, rest = 0.0;
    DISTLIB_KEEP_LOOP
    for (int j = 0; j < int(sizeof(bernoulli_terms) / sizeof(double)); ++j) {
      rest = fma(bernoulli_terms[j], at_k - at_last, rest);
      Real rising = (s + (2.0 * j + 1)) * (s + (2.0 * j + 2));
      at_k *= rising * (near * near);
      at_last *= rising * (far * far);
    }
    sum = select(active, fma(term, integral + (0.5 * (1.0 + ratio) + rest), sum), sum);
  }
  return {sum, log_wide(first) * -s};
}

}  // namespace distlib::DISTLIB_TARGET
