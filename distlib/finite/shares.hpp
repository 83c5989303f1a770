// The probabilities of categories and of runs of them.
#pragma once

#include "../finite/weights.hpp"
#include "../special/divergence.hpp"

namespace distlib::DISTLIB_TARGET {

inline Scaled weight_share(Real weight, WeightSum total, Real is_log) {
  auto share = [&](Units units) { return WeightSum::of(units, weight).share_of(units, total); };
  Scaled result{0.0};
  if (any(is_log == 0.0)) result = share(Units(0));
  if (any(is_log != 0.0)) result = select(is_log == 0.0, result, share(Units(1)));
  return select(is_nan(weight + total.sum.hi), Scaled{not_a_number}, result);
}

// To two doubles, for the divergence of nearly equal laws.
inline Wide weight_log_share(Real weight, WeightSum total, Real is_log) {
  auto log_share = [&](Units units) { return WeightSum::of(units, weight).log_share_of(units, total); };
  Wide result = select(is_log == 0.0, log_share(Units(0)), log_share(Units(1)));
  return select(is_nan(weight + total.sum.hi), Wide(not_a_number), result);
}

// p log(p / q) - p + q, which is never negative, from both logarithms.
inline Real category_divergence(Wide log_p, Wide log_q) {
  Real p = exp(log_p), q = exp(log_q), log_ratio = (log_q - log_p).hi;
  Mask is_near = abs(log_ratio) < 0.25;
  Real near = deviance_at_ratio(1.0, Magnitude::of(1.0), expm1(select(is_near, log_ratio, 0.0)));
  Real result = select(is_near, p * near, fma(-p, 1.0 + log_ratio, q));
  return select(log_p.hi == -infinity, q, select(log_q.hi == -infinity && p == p, infinity, result));
}

// What a block of a row adds to its entropy.
inline Real block_entropy(Vectors weights, Vectors total, double is_log) {
  const Units units(is_log);
  const WeightSum whole = WeightSum::read(total);
  const Real log_sum = log_wide(whole.sum).rounded(), inverse = 1.0 / whole.sum.hi;
  auto term = [&](auto read) {
    Real weight = read(weights), exponent = read(whole.exponent),
         p = units.term(weight, exponent) * read(inverse);
    // No logit is above the exponent, and no sum of theirs below one, so these terms do not cancel.
    Real surprise = units.are_logits
                        ? read(log_sum) + (exponent - weight)
                        : -WeightSum::of(units, weight)
                               .share_of(units, {exponent, {read(whole.sum.hi), read(whole.sum.lo)}})
                               .log();
    return select(p > 0.0, p * surprise, 0.0);
  };
  return fold(weights, Real(0.0), term, [](Real a, Real b) { return a + b; });
}

// The WeightSum of the first 0, 1, 2, ... weights.
inline void running_sums(Vectors weights, double is_log, Matrices out) {
  const Units units(is_log);
  WeightSum sum = WeightSum::empty(units);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j <= weights.size; ++j) {
    sum.write(out[j]);
    if (j < weights.size) sum.add(units, weights[j]);
  }
}

// The Scaled share of the categories from `first` to before `end`. Each row of `sums` is `running_sums`,
// flat.
inline void run_share(Real row, Real first, Real end, Matrices weights, Matrices sums, double is_log,
                      Vectors out) {
  const Units units(is_log);
  auto before = [&](Real j) {
    return WeightSum::read(Picked(sums, row, 3.0 * index_below(j, weights.first.size + 1)));
  };
  WeightSum run = before(end);
  if (any(first > 0.0)) {
    WeightSum earlier = before(first);
    Real enough = run.sum.hi * select(earlier.exponent == run.exponent, 0x1p-40, 0x1p-6);
    run.sum =
        select(first > 0.0, run.sum - earlier.sum * units.unit(earlier.exponent - run.exponent), run.sum);
    // Where the difference has cancelled, the run is summed afresh.
    Mask pending = first < end && run.sum.hi < enough;
    run = select(pending, WeightSum::empty(units), run);
    DISTLIB_KEEP_LOOP
    for (i64 j = 0; j < weights.first.size; ++j) {
      if (!any(pending)) break;
      run.add(units, select(pending, Picked(weights, row, first + double(j))[0], units.none()));
      pending = pending && first + double(j + 1) < end;
    }
  }
  Scaled share = run.share_of(units, before(double(weights.first.size)));
  out.set(0, only_if(!is_nan(row + first + end), share.factor));
  out.set(1, share.exponent.hi), out.set(2, share.exponent.lo);
}

// Gives the last of each run of equal values the weight of them all, in a unit that keeps it finite.
inline void merge_ties(Vectors values, Vectors weights, Real exponent, double is_log, Vectors out) {
  const Units units(is_log);
  WeightSum run = WeightSum::empty(units);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < values.size; ++j) {
    run.add(units, weights[j]);
    Mask is_last = j + 1 < values.size ? values[j] != values[j + 1] : uniformly(true);
    Real sum = run.sum.hi + run.sum.lo;
    // Large logits are moved to zero first, where they have room for the logarithm's digits.
    Real merged = units.are_logits
                      ? (run.exponent - select(abs(exponent) > 1024.0, exponent, 0.0)) + log(sum)
                      : times_power_of_two(sum, run.exponent - select(exponent > 960.0, 64.0, 0.0));
    out.set(j, select(is_last, merged, units.none()));
    run = select(is_last, WeightSum::empty(units), run);
  }
}

DISTLIB_EXPORT_FUNCTION(weight_share);
DISTLIB_EXPORT_FUNCTION(weight_log_share);
DISTLIB_EXPORT_FUNCTION(category_divergence);
DISTLIB_EXPORT_ROWS(block_entropy);
DISTLIB_EXPORT_ROWS(running_sums);
DISTLIB_EXPORT_ROWS(run_share);
DISTLIB_EXPORT_ROWS(merge_ties);

}  // namespace distlib::DISTLIB_TARGET
