// Temme's uniform asymptotic expansion (DLMF 8.12 and 8.18) of the incomplete beta and gamma functions,
// for large shapes near the mean, where their continued fractions are slow.
//
// Change the variable of integration to w, with w^2/2 the deviance. The integrand becomes the normal
// density times w/s, where s is the standardised variable and s ds/dw = w (1 + alpha s - beta s^2).
// The Taylor coefficients of w/s are polynomials in alpha and beta, tabulated exactly, and each power of
// w integrates to a partial moment of the normal law.
#pragma once

#include "../special/erf.hpp"
#include "../special/saddle_point.hpp"

namespace distlib::DISTLIB_TARGET {

// The series in w converges within sqrt(4 pi least_shape); these bounds leave its last term below 1e-17,
// and its powers of w finite.
inline Mask suits_uniform_expansion(Real least_shape, const BetaSaddle& saddle) {
  return least_shape >= 50.0 && saddle.deviance.hi <= min(0.1 * least_shape, 1e15);
}

// The tail on the far side of x from the mean, with alpha signed as if that were the lower one.
DISTLIB_OUTLINE Scaled uniform_expansion(const BetaSaddle& saddle, Real alpha, Real beta) {
  Real beta_powers[uniform_expansion_order / 2 + 1] = {1.0};
  DISTLIB_UNROLL
  for (int j = 1; j <= uniform_expansion_order / 2; ++j) beta_powers[j] = beta_powers[j - 1] * beta;

  Real r2 = max(0.0, 2.0 * saddle.deviance.hi), r = sqrt(r2), alpha2 = alpha * alpha;
  // The moments of w^k beyond r, over e^(-r^2/2), for the latest odd and even k.
  Real leading = scaled_normal_tail(r), odd_moment = 0.0, even_moment = leading;
  Real r_power = inverse_sqrt_two_pi, odd_sum = 0.0, even_sum = 0.0;
  const double* term = uniform_expansion_terms + 1;
  auto next_coefficient = [&](int degree) {
    Real coefficient = *term++;
    for (int j = 1; j <= degree; ++j) coefficient = fma(coefficient, alpha2, *term++ * beta_powers[j]);
    return coefficient;
  };
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < uniform_expansion_order / 2; ++j) {
    odd_moment = fma(odd_moment, 2.0 * j, r_power);
    even_moment = fma(even_moment, 2.0 * j + 1, r_power * r);
    r_power *= r2;
    odd_sum = fma(next_coefficient(j), odd_moment, odd_sum);
    even_sum = fma(next_coefficient(j + 1), even_moment, even_sum);
  }
  return {leading + fma(-alpha, odd_sum, even_sum), saddle.stirling - saddle.deviance};
}

}  // namespace distlib::DISTLIB_TARGET
