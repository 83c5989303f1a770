// Logarithms of the gamma and beta functions.
#pragma once

#include "../special/saddle_point.hpp"

namespace distlib::DISTLIB_TARGET {

// log Gamma(1 + a) for a from -1/2 to 2, accurate beside its zeros at 0 and 1.
inline Real log_factorial_of_small(Real a) {
  return a * (a - 1.0) * rational(a, log_factorial_ratio_numerator, log_factorial_ratio_denominator);
}

// For x > 0. Only a large result has a second double.
DISTLIB_OUTLINE Wide wide_log_gamma(Wide x) {
  Mask small = x.hi < 0.5, large = x.hi > 3.0;
  Wide result = log_factorial_of_small(select(small, x.hi, x.hi - 1.0)) + 0.0;
  if (any(small)) result.hi = select(small, result.hi - log(x.hi), result.hi);
  if (any(large)) {
    Wide stirling = (log_wide(x) - 1.0) * (x - 0.5) + (half_log_two_pi - 0.5 + stirling_error(x.hi));
    result = select(large, stirling, result);
  }
  return result;
}

inline Real log_gamma(Real x) { return only_if(x >= 0.0, wide_log_gamma(x).hi); }

// log(Gamma(b + a) / Gamma(b)) for 0 < a <= 1, with an error in proportion to a.
DISTLIB_OUTLINE Wide log_gamma_ratio(Real b, Real a) {
  // Raise b until Stirling's series holds. `excess` is the product of the 1 + a/b passed, less one.
  Real excess = 0.0;
  for (int step = 0; step < 10 && any(b < 10.0); ++step) {
    Mask low = b < 10.0;
    excess = select(low, fma(1.0 + excess, a / b, excess), excess);
    b = select(low, b + 1.0, b);
  }
  // The two Stirling errors are subtracted as a divided difference in 1/b and 1/(a + b).
  Real near = 1.0 / b, far = 1.0 / (a + b), even = 0.0, slope = 0.0;
  DISTLIB_KEEP_LOOP
  for (int k = sizeof(stirling_series) / sizeof(double) - 1; k >= 0; --k) {
    slope = fma(slope, far * far, even);
    even = fma(even, near * near, stirling_series[k]);
  }
  Real stirling_change = -near * far * fma(slope, far * (near + far), even);
  Real rest = fma(fma(a - 0.5, near, 1.0), log1p_ratio(a * near), -1.0) + stirling_change;
  return (log_wide(b) + rest) * a - log1p_wide(excess);
}

DISTLIB_OUTLINE Real log_beta(Real a, Real b) {
  Real small = min(a, b), large = max(a, b);
  Wide log_small = log_wide(small), log_large = log_wide(large);
  Wide log_growth = log_wide(Wide(small) / large + 1.0);  // log((a + b) / large)
  Real stirling = stirling_error(small) + stirling_error(large) - stirling_error(a + b);
  Wide result = (log_small - log_large - log_growth) * small - log_growth * large +
                scaled(log_growth - log_small, 0.5) + Wide(half_log_two_pi, half_log_two_pi_low) + stirling;
  // B(1, b) = 1/b keeps the zero at (1, 1) exact.
  Real value = select(small == 1.0 || large == 1.0, 0.0 - (log_small.hi + log_large.hi), result.hi);
  return only_if(a > 0.0 && b > 0.0, select(large == infinity, -infinity, value));
}

DISTLIB_EXPORT_FUNCTION(log_gamma);
DISTLIB_EXPORT_FUNCTION(log_beta);

}  // namespace distlib::DISTLIB_TARGET
