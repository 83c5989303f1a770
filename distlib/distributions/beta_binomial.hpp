// The beta-binomial law: a binomial one whose probability of success has a beta law.
#pragma once

#include "../distributions/binomial.hpp"
#include "../random/gammas.hpp"
#include "../special/dual.hpp"
#include "../special/inverses.hpp"
#include "../special/shape_scores.hpp"

namespace distlib::DISTLIB_TARGET {

// x! (e / x)^x for x >= 0, as sqrt(square) e^exponent. Below one it has no root, which a large Stirling
// error would have to cancel.
struct FactorialRest {
  Real square, exponent;
};

DISTLIB_OUTLINE FactorialRest factorial_rest(Real x) {
  Mask small = x < 1.0;
  Real exponent = stirling_error_from_one(x);
  if (any(small))
    exponent =
        select(small, fma(x, 1.0 - log_of_normal(max(x, least_normal)), log_factorial_of_small(x)), exponent);
  return {select(small, 1.0, 2 * pi * x), exponent};
}

// The deviance of one cell of a table from total * share. `gap` is the cell less that mean.
DISTLIB_OUTLINE Wide cell_deviance(Real cell, Wide total, Wide share, Wide gap) {
  return select(cell == 0.0, -gap, deviance(only_if(cell > 0.0, cell), total, argument(share), gap));
}

struct BetaBinomial : Discrete {
  // A tail takes up to about 9 sqrt(n) terms.
  static constexpr double most_trials = 1e8;
  Real n, alpha, beta;

  Mask is_valid() const { return is_count(n) && n <= most_trials && is_shape(alpha) && is_shape(beta); }
  static Real lower() { return 0.0; }
  Real upper() const { return n; }

  // The law of the failures.
  BetaBinomial mirrored_if(Mask mirror) const {
    return {{}, n, select(mirror, beta, alpha), select(mirror, alpha, beta)};
  }
  Scaled mass(Real k) const;
  Scaled sum_up_to(Real k) const;
  Scaled side(Real k, Mask is_lower) const {
    return mirrored_if(!is_lower).sum_up_to(select(is_lower, k, n - 1.0 - k));
  }

  Scaled density(Real k) const {
    Scaled result = select(n == 0.0, Scaled{1.0}, mass(k));
    // Only an end's mass can be near one, and its logarithm then needs the sum of the others.
    Mask likely = n > 0.0 && result.value() > 0.95;
    if (!any(likely)) return result;
    Scaled others = side(only_if(likely, min(k, n - 1.0)), k > 0.0);
    return select(likely, Scaled{1.0, log1p(-others.value())}, result);
  }
  Tail tail(Real k) const {
    Mask is_lower = (k + 1.0) * beta < (n - k) * alpha;
    Scaled small = side(k, is_lower);
    // With a small shape, nearly all the mass can lie on one side of the mean.
    Mask most = small.value() > 0.875;
    if (any(most)) small = select(most, side(only_if(most, k), !is_lower), small);
    // A symmetric law's median must not depend on rounding.
    return {select(alpha == beta && 2.0 * k + 1.0 == n, Scaled{0.5}, small), is_lower != most};
  }
  Real quantile(Level level) const {
    // X / n has the mean and the variance of the beta law of these shapes.
    Real shrink = max(n - 1.0, 1.0) / (n + alpha + beta);
    Real a = max(min(alpha, beta) * shrink, 1e-300), b = max(max(alpha, beta) * shrink, 1e-300);
    Real odds = exp(guess_beta_quantile(a, b, level.mirrored_if(alpha > beta))) * (a / b);
    return ceil(n / (1.0 + select(alpha > beta, odds, 1.0 / odds)) - 0.5);
  }

  // Per unit of log alpha. Of the two ways to pair the four digammas, this takes the nearer pairs.
  DISTLIB_OUTLINE Real alpha_score(Real k) const {
    Real m = n - k, prior = alpha + beta, total = prior + n;
    Growth growth((exact_product(k, beta) - exact_product(m, alpha)).hi / total / alpha,
                  log_ratio(alpha + k, alpha) - log_ratio(total, prior));
    Real other = alpha + max(k, beta);
    return fma(
        alpha, growth.log,
        shortfall_drop(alpha, min(k, beta)) - shortfall_drop(other, min(k, beta) + m) * (alpha / other));
  }
  Slopes<3> score(Real k) const {
    return {0.0, 0.0, alpha_score(k) / alpha, mirrored_if(uniformly(true)).alpha_score(n - k) / beta};
  }
  Pair<Real> slopes_up_to(Real k) const;
  Slopes<3> velocity(Real k) const {
    Mask is_lower = (k + 1.0) * beta < (n - k) * alpha, inside = k >= 0.0 && k < n;
    Pair<Real> of = mirrored_if(!is_lower).slopes_up_to(only_if(inside, select(is_lower, k, n - 1.0 - k)));
    return {select(is_lower, k, k + 1.0), 0.0, select(inside, select(is_lower, -of.first, of.second), 0.0),
            select(inside, select(is_lower, -of.second, of.first), 0.0)};
  }
};

// The saddle-point form (Loader 2000) of the table whose rows are (k, n - k) and (alpha, beta): each cell's
// deviance from what the margins expect, and what Stirling's formula leaves of the nine factorials.
DISTLIB_OUTLINE Scaled BetaBinomial::mass(Real k) const {
  Real m = n - k;
  Wide prior = exact_sum(alpha, beta), total = prior + n;
  Wide successes = exact_sum(alpha, k), failures = exact_sum(beta, m), share = prior / total;
  Wide gap = (exact_product(k, beta) - exact_product(m, alpha)) / total;
  Wide deviances = cell_deviance(k, n, successes / total, gap) + cell_deviance(m, n, failures / total, -gap) +
                   cell_deviance(alpha, successes, share, -gap) + cell_deviance(beta, failures, share, gap);
  FactorialRest last = factorial_rest(m);
  Real square = 1.0 / last.square, exponent = -last.exponent;
  auto include = [&](Real top, Real bottom) {
    FactorialRest above = factorial_rest(top), below = factorial_rest(bottom);
    square *= above.square / below.square;
    exponent += above.exponent - below.exponent;
  };
  include(n, k), include(successes.hi, alpha), include(failures.hi, beta), include(prior.hi, total.hi);
  Scaled result{sqrt(square), exponent - deviances};
  return result.times(alpha / successes.hi).times(beta / failures.hi).over(share.hi);
}

// P(X <= k) is the chance that a Beta(k + 1, n - k) variable exceeds a Beta(alpha, beta) one. Moving any of
// those four shapes by one changes it by a single positive term (Cook 2005). Lowering k alone would sum the
// masses, which can take n steps. Raising alpha with each step makes the terms fade like exp(-step^2 / 2n) at
// the slowest.
DISTLIB_OUTLINE Scaled BetaBinomial::sum_up_to(Real k) const {
  Real m = n - k, prior = alpha + beta;
  Real first_gap = (exact_product(m, alpha) - exact_product(k, beta) + m).hi;
  Real term = select(k == k, 1.0, 0.0), sum = 0.0, lost = 0.0;
  for (double step = 0; step < 200000 && any(term > 0.0); ++step) {
    Real failures = m + step, raised = alpha + (step + 1), shapes = prior + step;
    Real inverse = 1.0 / (failures * raised), addend = fma(term, shapes * (raised * inverse), term);
    Real next = sum + addend;
    lost += addend - (next - sum);
    sum = next;
    // The next term is this one less a share of it. The ratio itself is near one, and its rounding errors
    // would add up over the many terms.
    Real gap = fma(step, failures + prior + 1.0, first_gap);
    Real share = fma(gap * inverse, failures + shapes, (alpha + (k + 1.0)) * (failures * inverse)) /
                 (shapes + (n + 1.0));
    term = select(step < k && addend > 0x1p-60 * sum * share && term > 0.0, max(fma(-term, share, term), 0.0),
                  0.0);
  }
  // Each factor is of moderate size, so that the product cannot leave the range.
  Scaled first = mass(k) * Scaled::of(m / (prior + n)).over(alpha / (alpha + k));
  return first * Scaled::of(sum + lost);
}

// The derivatives of that sum in alpha and in beta, over the mass at k.
DISTLIB_OUTLINE Pair<Real> BetaBinomial::slopes_up_to(Real k) const {
  Dual<2> a{alpha, {alpha, 0.0}}, b{beta, {0.0, beta}}, term = Dual<2>::constant(1.0),
                                                        sum = Dual<2>::constant(0.0);
  Mask active = k == k;
  for (double step = 0; step < 200000 && any(active); ++step) {
    Real failures = (n - k) + step, inverse = 1.0 / failures;
    Dual<2> shapes = a + b + step, addend = term * (shapes * inverse + 1.0);
    sum = select(active, sum + addend, sum);
    active = active && step < k && addend.value > 0x1p-60 * sum.value;
    term = term * (shapes * (shapes + (n + 1.0)).reciprocal()) *
           ((b + failures) * (a + (step + 1)).reciprocal()) * ((k - step) * inverse);
  }
  sum = sum * (a + b + n).reciprocal() * (a.reciprocal() * k + 1.0) * (n - k);
  Slopes<3> scores = score(k);
  return {fma(sum.value, scores.by[2], sum.slope[0] / alpha),
          fma(sum.value, scores.by[3], sum.slope[1] / beta)};
}

// The masses may have a pole beside either end.
inline Real smooth_reach(const BetaBinomial& law, Real x) {
  return max(floor(0.125 * min(x, law.n - x)), double(panel_size));
}

// The lesser of a beta variable and its complement, negated if it is the complement.
struct RarerShare {
  Real alpha, beta;

  Pair<Real> gamma_shapes() const { return {alpha, beta}; }
  static Real from_gammas(GammaVariate first, GammaVariate second) {
    Real other = times_factor(second.value, second.log_factor - first.log_factor);
    return negate_if(other < first.value, min(first.value, other) / (first.value + other));
  }
};

// A binomial variable whose probability is a beta variable. Both stages finish within the one proposal.
struct BetaThenBinomial {
  Real n;
  FromTwoGammas<RarerShare> shares;

  explicit BetaThenBinomial(const BetaBinomial& law) : n(law.n), shares(RarerShare{law.alpha, law.beta}) {}
  Proposal propose(const Stream& stream) const {
    Real share = draw_until_accepted(shares, stream, shares.law.alpha > 0.0);
    Binomial binomial{{}, n, abs(share)};
    Mask small = BinomialCounts::applies(binomial), large = binomial.is_valid() && !small;
    Real count = not_a_number;
    if (any(large)) count = draw_until_accepted(BinomialRejection(binomial), stream.sub_draw(3), large);
    if (any(small)) {
      Real u = only_if(small, uniforms_from(stream.sub_draw(2)).first);
      count = select(small, CountInversion<BinomialCounts>(binomial)(u), count);
    }
    return {select(top_bit(to_bits(share)), n - count, count), uniformly(true)};
  }
};

template <>
struct Sampling<BetaBinomial> : SamplingByRejection<BetaThenBinomial, 31> {};

inline Real beta_binomial_mode(Real n, Real alpha, Real beta) {
  // Start just below the quotient, which has been rounded, and go on while the masses rise.
  Real k = max(floor((n + 1.0) * ((alpha - 1.0) / ((alpha - 1.0) + (beta - 1.0)))) - 1.0, 0.0);
  for (int step = 0; step < 2; ++step) {
    Wide rise = exact_product(n - k, alpha) - exact_product(k + 1.0, beta) - (n - 2.0 * k - 1.0);
    k += select(k < n && rise.hi > 0.0, 1.0, 0.0);
  }
  return select(alpha > 1.0 && beta > 1.0, k, select(alpha > beta, n, 0.0));
}

DISTLIB_EXPORT_LAW(BetaBinomial, n, alpha, beta);
DISTLIB_EXPORT_FUNCTION(beta_binomial_mode);

}  // namespace distlib::DISTLIB_TARGET
