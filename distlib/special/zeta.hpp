// Hurwitz's zeta function, in bounded time.
#pragma once

#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr int bernoulli_term_count = sizeof(bernoulli_terms) / sizeof(double);

// The sum of (a + j)^-s over all j >= 0, for finite s > 1 and a > 0.
DISTLIB_OUTLINE Scaled hurwitz_sum(Real s, Real a) {
  // As in power_sum, terms are added relative to the first until they fade or the Euler-Maclaurin series
  // (DLMF 25.11.43) converges. For s near one, a faint term can still have a large sum behind it.
  Real k = a, term = 1.0, sum = 0.0, inverse = 1.0 / (s - 1.0);
  Mask active = a == a;
  for (double j = 1; j <= 80 && any(active && k < s + 9.0); ++j) {
    Mask adds = active && k < s + 9.0;
    sum += select(adds, term, 0.0);
    k = select(adds, a + j, k);
    term = select(adds, exp(-s * log1p(j / a)), term);
    active = active && !(adds && term * fma(k, inverse, 1.0) < 0x1p-58);
  }
  Real near = 1.0 / k, derivative = s * near, rest = 0.0;
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < bernoulli_term_count; ++j) {
    rest = fma(bernoulli_terms[j], derivative, rest);
    derivative *= ((s + (2.0 * j + 1)) * near) * ((s + (2.0 * j + 2)) * near);
  }
  // The integral, k / (s - 1), could overflow, so a small divisor is applied last.
  Real unit = min(s - 1.0, 1.0);
  Real remainder = select(active, term * fma(0.5 + rest, unit, k / max(s - 1.0, 1.0)), 0.0);
  return Scaled{1.0, log_wide(a) * -s}.times(fma(sum, unit, remainder)).over(unit);
}

inline Real hurwitz_zeta(Real s, Real a) {
  Mask valid = s > 1.0 && s < infinity && a > 0.0, finite = valid && a < infinity;
  return select(finite, hurwitz_sum(s, only_if(finite, a)).value(), only_if(valid, 0.0));
}

DISTLIB_EXPORT_FUNCTION(hurwitz_zeta);

}  // namespace distlib::DISTLIB_TARGET
