// The forms in which formulas give and take probabilities. Each keeps what a plain double would lose,
// so that one formula serves a function, its complement and both their logarithms.
#pragma once

#include "special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// factor e^exponent.
struct Scaled {
  Real factor;
  Wide exponent = Wide(0.0);

  Real value() const { return times_exp(factor, exponent); }
  Wide wide_log() const {
    // The factor's powers of two may cancel against the exponent, so they are taken in two doubles.
    Binade binade = binade_of(factor);
    Wide of_factor = times_ln2(binade.exponent) + DISTLIB_TARGET::log(Binade{binade.mantissa, 0.0});
    return exponent + select(is_positive(factor), of_factor, Wide(log_of_special(factor)));
  }
  Real log() const { return wide_log().hi; }
  Scaled times(Real x) const {
    Scaled moderate = of(x);
    return {factor * moderate.factor, shifted(moderate.exponent)};
  }
  Scaled over(Real x) const {
    Scaled moderate = of(x);
    return {factor / moderate.factor, shifted(-moderate.exponent)};
  }

  // Moves an extreme magnitude into the exponent, so that a few factors can be multiplied safely.
  static Scaled of(Real x) {
    Mask extreme = is_positive(x) && !is_between(x, 0x1p-150, 0x1p150);
    if (!any(extreme)) return {x};
    Binade binade = binade_of(x);
    return {select(extreme, binade.mantissa, x), times_ln2(select(extreme, binade.exponent, 0.0))};
  }

 private:
  Wide shifted(Wide shift) const {
    Mask moves = shift.hi != 0.0;
    return any(moves) ? select(moves, exponent + shift, exponent) : exponent;
  }
};

inline Scaled select(Mask which, const Scaled& a, const Scaled& b) {
  return {select(which, a.factor, b.factor), select(which, a.exponent, b.exponent)};
}

// The bits of a function kernel's variant; mirrored in core/kernels.py.
constexpr int upper_variant = 1, log_variant = 2;

// P(X <= x) or P(X > x), whichever is safely below one. The other follows without cancellation.
struct Tail {
  Scaled small;
  Mask is_lower;

  Real small_value() const { return clamp(small.value(), 0.0, 1.0); }
  Real probability(Mask lower) const {
    Real value = small_value();
    return select(lower == is_lower, value, 1.0 - value);
  }
  Wide log_probability(Mask lower) const {
    Mask direct = lower == is_lower;
    Wide result = Wide(0.0);
    if (any(direct)) result = small.wide_log();
    if (!all(direct)) result = select(direct, result, Wide(log1p(0.0 - small_value())));
    return result;
  }
  Real answer(int variant) const {
    Mask lower = uniformly(!(variant & upper_variant));
    return variant & log_variant ? min(0.0, log_probability(lower).hi) : probability(lower);
  }
  Tail mirrored() const { return {small, !is_lower}; }
  Tail mirrored_if(Mask mirror) const { return {small, is_lower != mirror}; }
};

inline Tail select(Mask which, const Tail& a, const Tail& b) {
  return {select(which, a.small, b.small), choose(which, a.is_lower, b.is_lower)};
}

inline Tail smaller_tail(const Scaled& below, const Scaled& above) {
  Mask is_lower = below.value() <= 0.5;
  return {select(is_lower, below, above), is_lower};
}

// From the logarithm of the upper tail; `hazard` is its negative again, with any underflow undone.
inline Tail tail_from_log_survival(Wide log_above, const Scaled& hazard) {
  Mask is_lower = log_above.hi > -ln2;
  Scaled below{hazard.factor * expm1_ratio(log_above.hi), hazard.exponent};
  return {select(is_lower, below, Scaled{1.0, log_above}), is_lower};
}

// The probability whose quantile is wanted, as the smaller of its two tails.
struct Level {
  Real small;
  Mask is_lower;

  static Level of(Real q, Mask lower) { return {min(1.0 - q, q), (q <= 0.5) == lower}; }
  Real below() const { return select(is_lower, small, 1.0 - small); }
  Real above() const { return mirrored().below(); }
  Real log_below() const {
    // One logarithm serves both sides: the second term restores what rounding 1 - small lost.
    Real rounded = below();
    return log(rounded) + select(is_lower, 0.0, ((1.0 - rounded) - small) / rounded);
  }
  Real log_above() const { return mirrored().log_below(); }
  Wide wide_log_above() const { return log_wide(select(is_lower, exact_sum(1.0, -small), Wide(small))); }
  Level mirrored() const { return {small, !is_lower}; }
  Level mirrored_if(Mask mirror) const { return {small, is_lower != mirror}; }
};

}  // namespace distlib::DISTLIB_TARGET
