// The regularized incomplete beta function, in bounded time for any shapes.
#pragma once

#include "../special/log_gamma.hpp"
#include "../special/magnitude.hpp"
#include "../special/uniform_expansion.hpp"

namespace distlib::DISTLIB_TARGET {

// x^a y^b / (B(a, b) I_x(a, b)) by the continued fraction of DiDonato and Morris (1992, BFRAC). Given
// gap = a - (a + b) x accurately, its terms do not cancel, as the textbook fraction's do for x near one.
// It takes b x rather than b so that the gamma function can pass its limits.
DISTLIB_OUTLINE Real beta_fraction(Real a, Real bx, Real x, Real y, Real gap_plus_one, Mask active) {
  Real inverse = 1.0 / (a + 1.0), sum = gap_plus_one * (a * inverse);
  // Steed's method: the convergents' differences are summed, so rounding errors do not compound.
  Real difference = 1.0, previous = 1.0, quotient = 0.0;
  // Divisions are most of the time, and nothing changes the inverse of the gamma function's infinite shape.
  bool is_moderate = any(a < 0x1p1020);
  for (double n = 1; n <= 400 && any(active); ++n) {
    Real a_before = a + (n - 1), spread = fma(-n, x, bx) * inverse * n;
    Real numerator = (a_before * inverse) * fma(a_before, x, bx) * spread;
    if (is_moderate) inverse = 1.0 / (a + (2 * n + 1));
    Real denominator = fma((a + n) * inverse, fma(n, y, gap_plus_one + n), spread + n);
    quotient = 1.0 / fma(numerator, quotient, denominator);
    difference *= numerator * previous * quotient;
    previous = -quotient;
    sum = select(active, sum + difference, sum);
    active = active && abs(difference) > 0x1p-56 * sum;
  }
  return sum;
}

// For a < 1 the lower tail can be within a of one, so it is summed as a logarithm whose error is in
// proportion to a (DLMF 8.17.7). `log_leading` is log(x^a Gamma(a + b) / Gamma(b)).
DISTLIB_OUTLINE Tail small_shape_series(Real a, Real bx, Real x, Wide log_leading, Mask active) {
  Real term = 1.0, sum = 0.0;
  for (double n = 1; n <= 200 && any(active); ++n) {
    term *= fma(n, x, -bx) * (1 / n);
    sum = select(active, sum + term / (a + n), sum);
    active = active && abs(term) > 0x1p-56;
  }
  Wide log_below = log_leading + (log1p(a * sum) - log_factorial_of_small(a));
  return tail_from_log_survival(log_below, Scaled::of(-log_below.hi)).mirrored();
}

// I_x(a, b) or its complement. `saddle` is beta_saddle(a, b, point). The continued fraction serves, except:
// - Near the mean of large shapes, where its length would grow with their root. The uniform expansion has a
//   fixed length.
// - Where the shape at the near end is below one. That tail may then be nearly one, and only the series keeps
//   its complement.
DISTLIB_OUTLINE Tail beta_tail(Real a, Real b, Split point, BetaSaddle saddle) {
  // Work on the near side of the mean. A small shape moves the divide to x = (a + 1) / (a + b + 2), since
  // the fraction converges slowly before it.
  Real least = min(a, b);
  Mask swap = saddle.gap.hi < select(least < 1.0, point.x.value.hi - point.y.value.hi, 0.0);
  Real first = select(swap, b, a), second = select(swap, a, b);
  point = point.swapped_if(swap);
  Real x = point.x.value.hi, y = point.y.value.hi;

  Mask wanted = !is_nan(saddle.gap.hi);
  Mask expand = suits_uniform_expansion(least, saddle), series = wanted && first < 1.0;
  Mask fraction = wanted && !expand && !series;
  Tail tail{{not_a_number}, wanted};
  if (any(fraction)) {
    Real gap_plus_one = (negate_if(swap, saddle.gap) + 1.0).hi;
    tail.small = saddle.value().over(beta_fraction(first, second * x, x, y, gap_plus_one, fraction));
  }
  if (any(expand)) {
    Real alpha = (second - first) / (a + b) / sqrt(saddle.harmonic);
    tail.small = select(expand, uniform_expansion(saddle, alpha, 1.0 / (a + b)), tail.small);
  }
  if (any(series)) {
    Wide log_leading = point.x.log() * first + log_gamma_ratio(only_if(series, second), first);
    tail = select(series, small_shape_series(first, second * x, x, log_leading, series), tail);
  }
  // A symmetric law's median must not depend on rounding.
  tail.small = select(a == b && saddle.gap.hi == 0.0, Scaled{0.5}, tail.small);
  return tail.mirrored_if(swap);
}

inline Tail beta_tail(Real a, Real b, const Split& point) {
  return beta_tail(a, b, point, beta_saddle(a, b, point));
}

// The point whose odds, x / (1 - x), are given.
inline Split split_at_odds(const Magnitude& odds) {
  Mask large = odds.value().hi > 1.0;
  Argument ratio = select(large, Magnitude::of(1.0) / odds, odds).argument();
  Wide near = ratio.value / (ratio.value + 1.0);
  return Split{{near, ratio.log_if_tiny}, {1.0 - near, Wide(0.0)}}.swapped_if(large);
}

// The range in which sums and reciprocals of shapes stay finite.
inline Mask is_shape(Real a) { return is_between(a, 1e-300, 1e300); }

}  // namespace distlib::DISTLIB_TARGET
