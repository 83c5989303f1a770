// The sums of a row of weights or logits, and the shares that follow from them.
#pragma once

#include "../finite/fold.hpp"
#include "../finite/lookup.hpp"
#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

// Weights are summed in units of 2^exponent, and logits in units of e^exponent, so that no sum overflows.
// Frozen: a sampler reads `exponent_of`, `unit` and `term`.
struct Units {
  bool are_logits;

  explicit Units(double is_log) : are_logits(is_log != 0) {}
  Real none() const { return are_logits ? -infinity : 0.0; }
  Real exponent_of(Real weight) const {
    return are_logits ? max(-greatest_double, weight)
                      : select(weight > 0.0, binade_of(weight).exponent, -1074.0);
  }
  // The unit of an exponent that lies this far above another, in the other's.
  Real unit(Real rise) const {
    if (!are_logits) return times_power_of_two(1.0, rise);
    // These are exp's own steps without its guards, which are a third of a long row's time.
    if (lane_count > 1 && __builtin_expect(all(abs(rise) < 700.0), 1)) {
      Real rounded = fma(rise, 1 / ln2, rounder), k = rounded - rounder;
      Real power = from_bits((to_bits(rounded) + u64(1023)) << 52);
      return (1.0 + expm1_reduced(fma(k, -ln2_low, fma(k, -ln2, rise)))) * power;
    }
    // Underflow is slow on some processors, and masked logits are common.
    Mask vanishes = rise < -746.0;
    return select(vanishes, 0.0, exp(select(vanishes, 0.0, rise)));
  }
  Real term(Real weight, Real exponent) const {
    return are_logits ? unit(weight - exponent) : times_power_of_two(weight, -exponent);
  }
  Wide log_unit(Real exponent, Real other) const {
    return are_logits ? exact_sum(exponent, -other) : times_ln2(exponent - other);
  }
};

struct WeightSum {
  Real exponent;
  Wide sum;

  static WeightSum empty(Units units) { return {units.exponent_of(units.none()), Real(0.0)}; }
  static WeightSum of(Units units, Real weight) {
    Real exponent = units.exponent_of(weight);
    return {exponent, units.term(weight, exponent)};
  }
  template <class Row>
  static WeightSum read(const Row& row) {
    return {row[0], {row[1], row[2]}};
  }
  void write(const Vectors& row) const { row.set(0, exponent), row.set(1, sum.hi), row.set(2, sum.lo); }

  // The exponent seldom moves, so that the difference of two running sums is exact to both doubles.
  void add(Units units, Real weight) {
    Real own = units.exponent_of(weight);
    Mask rises = own - exponent > 64.0 || (sum.hi == 0.0 && own > exponent);
    if (any(rises)) {
      sum = select(rises, sum * units.unit(select(rises, exponent - own, 0.0)), sum);
      exponent = select(rises, own, exponent);
    }
    sum = loose_sum(sum, units.term(weight, exponent));
  }

  // A share of weights is rounded once, so that k of n equal ones are exactly k / n.
  // Frozen: a sampler reads this.
  Scaled share_of(Units units, const WeightSum& whole) const {
    Wide ratio = sum / whole.sum;
    Real rounded = ratio.hi + ratio.lo;
    Scaled share{rounded, units.log_unit(exponent, whole.exponent)};
    if (!units.are_logits) {
      Real rise = exponent - whole.exponent;
      share = select(rise > -200.0, Scaled{rounded * power_of_two(max(rise, -200.0))}, share);
    }
    // Near one, the logarithm needs what rounding took.
    Mask is_most = exponent == whole.exponent && rounded > 1 - 0x1p-8;
    share = select(is_most, Scaled{rounded, (ratio.hi - rounded) + ratio.lo}, share);
    return select(sum.hi == 0.0 || share.exponent.hi == -infinity, Scaled{0.0}, share);
  }
  Wide log_share_of(Units units, const WeightSum& whole) const {
    return units.log_unit(exponent, whole.exponent) + log_wide(sum / whole.sum);
  }
};

inline WeightSum select(Mask which, const WeightSum& a, const WeightSum& b) {
  return {select(which, a.exponent, b.exponent), select(which, a.sum, b.sum)};
}

// The WeightSum of a block of a row, at its greatest weight's exponent. It is NaN if any weight is invalid.
// Frozen: a sampler reads this.
inline void sum_block(Vectors weights, double is_log, Vectors out) {
  const Units units(is_log);
  auto checked = [&](auto read) {
    Real weight = read(weights);
    return select(weight >= units.none(), weight, infinity);
  };
  Real greatest = fold(weights, units.none(), checked, [](Real a, Real b) { return max(a, b); });
  Real exponent = units.exponent_of(min(greatest, greatest_double));
  Wide sum = fold(
      weights, Wide(0.0), [&](auto read) { return Wide(units.term(read(weights), read(exponent))); },
      [](Wide a, Wide b) { return loose_sum(a, b); });
  WeightSum{exponent, renormalized(only_if(greatest < infinity, sum.hi), sum.lo)}.write(out);
}

// The running sums of those, all at the highest exponent.
// Frozen: a sampler reads this.
inline void join_blocks(Matrices blocks, double is_log, Matrices out) {
  Real exponent = -infinity;
  for (i64 b = 0; b < blocks.size; ++b) exponent = max(exponent, blocks[b][0]);
  Wide sum = Real(0.0);
  DISTLIB_KEEP_LOOP
  for (i64 b = 0; b < blocks.size; ++b) {
    WeightSum block = WeightSum::read(blocks[b]);
    sum = loose_sum(sum, block.sum * Units(is_log).unit(block.exponent - exponent));
    WeightSum{exponent, renormalized(sum.hi, sum.lo)}.write(out[b]);
  }
}

DISTLIB_EXPORT_ROWS(sum_block);
DISTLIB_EXPORT_ROWS(join_blocks);

}  // namespace distlib::DISTLIB_TARGET
