// The logarithmic law, whose masses are the terms of the series of -log(1 - p).
#pragma once

#include "../kernels/family.hpp"
#include "../random/counts.hpp"
#include "../special/beta.hpp"
#include "../special/digamma.hpp"

namespace distlib::DISTLIB_TARGET {

// (-log(1 - p) - p) / p^2: that series from its second term on.
inline Real log_series_rest(Real p) {
  // -log(1 - p) = 2 atanh v, whose first term less p is p v.
  Real inverse = 1.0 / (2.0 - p), v = p * inverse;
  Real rest = inverse * fma(v * inverse, polynomial(v * v, log_remainder), 1.0);
  Mask large = p > 0.29;
  return any(large) ? select(large, (-log1p(-p) - p) / square(p), rest) : rest;
}

struct Logarithmic : Discrete {
  Real p;

  Mask is_valid() const { return p > 0.0 && p < 1.0; }
  static Real lower() { return 1.0; }
  static Real upper() { return infinity; }

  Scaled density(Real k) const {
    return Scaled{1.0, log_wide(p) * exact_sum(k, -1.0) - log1p(p * log_series_rest(p))}.over(k);
  }
  // The terms past k sum to the incomplete beta function B_p(k + 1, 0). Like any with a small shape, it takes
  // a series in 1 - p where the continued fraction is slow.
  Tail tail(Real k) const {
    Real q = 1.0 - p, total_over_p = fma(p, log_series_rest(p), 1.0);
    Mask series = (k + 2.0) * q < 1.5, fraction = k == k && !series;
    Tail tail{{not_a_number}, uniformly(false)};
    if (any(fraction)) {
      Real divisor = beta_fraction(k + 1.0, 0.0, p, q, fma(k + 1.0, q, 1.0), fraction);
      tail.small = Scaled{1.0 / total_over_p, log_wide(p) * k}.over(divisor);
    }
    if (any(series)) {
      // The terms up to k sum to the harmonic number, plus that of C(k, n) (-q)^n / n from n = 1.
      Real term = 1.0, sum = 0.0;
      DISTLIB_KEEP_LOOP
      for (int n = 0; n < 22; ++n) {
        term *= (double(n) - k) * q * reciprocals[n];
        sum = fma(term, reciprocals[n], sum);
      }
      Real rest = sum + (digamma_excess(k) - digamma_after_small(0.0));
      Real below = log(k) + rest, above = -log(k * q) - rest;
      tail = select(series, Tail{{min(below, above) / (p * total_over_p)}, below < above}, tail);
    }
    return tail;
  }
  Real quantile(Level level) const;

  Slopes<1> score(Real k) const {
    Real q = 1.0 - p, rest = log_series_rest(p);
    return {0.0, (k - 1.0) / p - fma(-q, rest, 1.0) / (q * fma(p, rest, 1.0))};
  }
  Slopes<1> velocity(Real k) const {
    Scaled above = outlined_tail_at(*this, k).side(uniformly(false));
    return {k, k / (1.0 - p) * (1.0 - (above / Scaled{1.0, log_wide(p) * k}).value())};
  }
};

DISTLIB_OUTLINE Real Logarithmic::quantile(Level level) const {
  // The terms past k sum to about the exponential integral of -(k + 1/2) log p.
  Real log_above = level.log_above(), total = -log1p(-p), depth = -log_above - log(total);
  Real near = 0.56 * exp(-level.above() * total);
  Real k = select(depth > 1.5, depth - log(depth + 0.5), near / (1.0 - 1.15 * near)) / -log(p) - 0.5;
  // That is off by a tenth or so, which in a long tail is many counts. Newton's steps shorten the search.
  Mask active = k > 30.0;
  for (int step = 0; step < 6 && any(active); ++step) {
    Scaled above = tail(only_if(active, k)).side(uniformly(false));
    Real move = max((above.log() - log_above) * (above / density(k + 0.5)).value(), -0.5 * k);
    k = select(active, k + move, k);
    active = active && square(move) > k;
  }
  return ceil(k);
}

struct LogarithmicRatio {
  Real p;
  Real operator()(int k) const { return p * ((k + 1.0) / (k + 2.0)); }
};

struct LogarithmicCounts {
  MassRecurrence<LogarithmicRatio> masses;

  // With a greater p, the masses would outlast the search's steps.
  static Mask applies(const Logarithmic& law) { return law.p <= 0.625; }
  explicit LogarithmicCounts(const Logarithmic& law) : masses{1.0 / log1p_ratio(-law.p), {law.p}} {}
  static Real value(Real count) { return count + 1.0; }
};

// Kemp (1981): a geometric count of trials, whose probability of success is (1 - p)^U.
struct MixedGeometric {
  Real log_q;

  explicit MixedGeometric(const Logarithmic& law) : log_q(log_of_normal(1.0 - law.p)) {}
  Proposal propose(const Stream& stream) const {
    Block block = stream.block();
    Real u = refined_uniform_from(block.first, [&] { return stream.sub_draw(1).rare_block().first; });
    Real log_failure = log1p(-exp(log_q * uniform_from(block.second)));
    return {floor(log_of_normal(u) / log_failure) + 1.0, uniformly(true)};
  }
};

template <>
struct Sampling<Logarithmic> : SamplingOfCounts<LogarithmicCounts, MixedGeometric, 33> {};

DISTLIB_EXPORT_LAW(Logarithmic, p);
DISTLIB_EXPORT_FUNCTION(log_series_rest);

}  // namespace distlib::DISTLIB_TARGET
