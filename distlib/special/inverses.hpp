// The inverses of the incomplete gamma and beta functions. Both work relative to the mean, where a double
// resolves the law however narrow it is.
#pragma once

#include "../special/gamma.hpp"
#include "../special/root.hpp"

namespace distlib::DISTLIB_TARGET {

inline Real log_spread(Real shape) { return 1.0 / sqrt(shape) + 1.0 / shape; }

// Roughly log(x / a) at the quantile.
inline Real guess_gamma_quantile(Real a, Level level) {
  // The square of a normal, which every t quantile starts from.
  Mask half = a == 0.5;
  Real exact = 0.0;
  if (any(half))
    exact =
        2.0 * log(normal_deviate(max(0.5 * level.above(), 0x1p-1074), max(0.5 * level.below(), 0x1p-1074)));
  if (all(half)) return exact;
  Real log_a = log(a), log_factorial = select(a < 1.0, log_factorial_of_small(a), log_gamma(a + 1.0));
  // The first two terms of the power series, which fall short of the root.
  Real low = (level.log_below() + log_factorial) / a;
  low += min(exp(low) / (a + 1.0), 1.0) - log_a;
  // Wilson and Hilferty (1931): the cube root is nearly normal.
  Real third = 1.0 / (3.0 * sqrt(a)), central = 3.0 * log1p(third * (normal_quantile(level) - third));
  // For a small shape, the first term of the asymptotic series.
  Real depth = log_a - log_factorial - level.log_above();
  Real far = log(depth - (1.0 - a) * log(depth)) - log_a;
  return select(a >= 1.0, max(central, low), select(half, exact, select(depth > 1.5, far, low)));
}

// log(x / a) for the x at which P(a, x) reaches the level.
DISTLIB_OUTLINE Wide gamma_quantile(Real a, Level level) {
  return find_root(level, guess_gamma_quantile(a, level), log_spread(a), [&](Wide t) {
    Argument x = (Magnitude::exp(t) * a).argument();
    BetaSaddle saddle = gamma_saddle(a, x);
    return Probe{gamma_tail(a, x, saddle), saddle.value(), saddle.gap.hi};
  });
}

// Roughly log(odds b / a) at the quantile, for a <= b.
inline Real guess_beta_quantile(Real a, Real b, Level level) {
  Mask bell = a >= 10.0, trough = b < 1.0;
  Real guess = 0.0;
  if (any(!bell && !trough)) {
    // -log(1 - x) is nearly a gamma variable with this rate.
    Real rate = b + 0.5 * (a - 1.0), t = guess_gamma_quantile(a, level), depth = exp(t) * a / rate;
    guess = t + depth + log(expm1_ratio(-depth) * (b / rate));
  }
  if (any(bell)) {
    // The Cornish-Fisher expansion of Fisher's z.
    Real z = normal_quantile(level), lambda = (z * z - 3.0) / 6.0;
    Real from_a = 1.0 / (2.0 * a - 1.0), from_b = 1.0 / (2.0 * b - 1.0), h = 2.0 / (from_a + from_b);
    Real half = z * sqrt(h + lambda) / h + (from_b - from_a) * (lambda + 5.0 / 6 - 2.0 / (3.0 * h));
    guess = select(bell, 2.0 * half, guess);
  }
  if (any(trough)) {
    // The mass lies in two power laws, one at each end.
    Real shared = log_factorial_of_small(a) + log_factorial_of_small(b) - log_factorial_of_small(a + b);
    Real low = level.log_below() + log1p(a / b), high = level.log_above() + log1p(b / a);
    Real log_odds = select(low < 0.0, (low + shared) / a, -(high + shared) / b);
    guess = select(trough, log_odds + log(b / a), guess);
  }
  return select(a == b && level.small == 0.5, 0.0, guess);
}

// log(odds b / a) for the odds, x / (1 - x), at which I_x(a, b) reaches the level.
DISTLIB_OUTLINE Wide beta_quantile(Real a, Real b, Level level) {
  Real guess = negate_if(a > b, guess_beta_quantile(min(a, b), max(a, b), level.mirrored_if(a > b)));
  Magnitude mean_odds = Magnitude::of(a) / b;
  return find_root(level, guess, log_spread(min(a, b)), [&](Wide t) {
    Split point = split_at_odds(Magnitude::exp(t) * mean_odds);
    BetaSaddle saddle = beta_saddle(a, b, point);
    return Probe{beta_tail(a, b, point, saddle), saddle.value(), saddle.gap.hi};
  });
}

}  // namespace distlib::DISTLIB_TARGET
