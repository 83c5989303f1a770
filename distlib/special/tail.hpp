// The forms in which formulas give and take probabilities. Each keeps what a plain double would lose,
// so that one formula serves a function, its complement and both their logarithms.
#pragma once

#include "../core/function.hpp"
#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// factor e^exponent.
struct Scaled {
  Real factor;
  Wide exponent = Wide(0.0);

  // Frozen: a sampler reads this.
  Real value() const {
    return all(exponent.hi == 0.0 && exponent.lo == 0.0) ? factor : times_exp(factor, exponent);
  }
  // The factor's powers of two may cancel against the exponent, so they meet it first.
  Real log() const {
    Binade binade = binade_of(factor);
    Real leading = fma(binade.exponent, ln2, exponent.hi);
    Real rest = fma(binade.exponent, ln2_low, DISTLIB_TARGET::log(Binade{binade.mantissa, 0.0}));
    Real result = leading + (rest + select(is_finite(exponent.lo), exponent.lo, 0.0));
    return select(is_positive(factor), result, exponent.hi + log_of_special(factor));
  }
  Wide wide_log() const {
    Binade binade = binade_of(factor);
    Real rest = Scaled{select(is_positive(factor), binade.mantissa, factor)}.log();
    return exponent + (times_ln2(binade.exponent) + rest);
  }
  Scaled times(Real x) const {
    Scaled moderate = of(x);
    return {factor * moderate.factor, shifted(moderate.exponent)};
  }
  Scaled over(Real x) const {
    Scaled moderate = of(x);
    return {factor / moderate.factor, shifted(-moderate.exponent)};
  }

  Mask is_zero() const { return factor == 0.0 || exponent.hi == -infinity; }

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

inline Scaled operator*(const Scaled& a, const Scaled& b) {
  return Scaled{1.0, a.exponent + b.exponent}.times(a.factor).times(b.factor);
}

// Equal exponents cancel exactly, however large they are.
inline Scaled operator/(const Scaled& a, const Scaled& b) {
  return Scaled{1.0, a.exponent - b.exponent}.times(a.factor).over(b.factor);
}

// For factors within 1e+-200.
inline Scaled sum_of_moderate(const Scaled& a, const Scaled& b) {
  Wide gap = a.exponent - b.exponent;
  Mask first_leads = b.is_zero() || (gap.hi >= 0.0 && !a.is_zero());
  Scaled lead = select(first_leads, a, b), rest = select(first_leads, b, a);
  return {lead.factor + select(rest.is_zero(), 0.0, times_exp(rest.factor, -abs(gap))), lead.exponent};
}

inline Scaled operator+(const Scaled& a, const Scaled& b) {
  return sum_of_moderate(Scaled{1.0, a.exponent}.times(a.factor), Scaled{1.0, b.exponent}.times(b.factor));
}

// 1 - small. Near one, the exponent keeps what rounding took, for the sake of the logarithm.
inline Scaled complement(Real small) {
  Real rounded = 1.0 - small;
  return {rounded, select(small < 0x1p-8, ((1.0 - rounded) - small) / rounded, 0.0)};
}

// P(X <= x) or P(X > x), whichever is safely below one. The other follows without cancellation.
struct Tail {
  Scaled small;
  Mask is_lower;

  Real small_value() const { return clamp(small.value(), 0.0, 1.0); }
  Real probability(Mask lower) const {
    Real value = small_value();
    return select(lower == is_lower, value, 1.0 - value);
  }
  Scaled side(Mask lower) const { return select(lower == is_lower, small, complement(small_value())); }
  template <class Number>
  Number log_probability(Mask lower) const {
    Mask direct = lower == is_lower;
    Number result = Real(0.0);
    if (any(direct)) {
      if constexpr (is_same<Number, Wide>)
        result = small.wide_log();
      else
        result = small.log();
    }
    if (!all(direct)) result = select(direct, result, Number(log1p(0.0 - small_value())));
    return result;
  }
  Real answer(int variant) const {
    Mask lower = uniformly(!(variant & upper_variant));
    return variant & log_variant ? min(0.0, log_probability<Real>(lower)) : probability(lower);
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

// A tail that knows log P(X > x), so that a caller who wants only that pays for nothing else.
struct TailWithLog : Tail {
  Real log_above;
};

// From the logarithm of the upper tail; `hazard` is its negative again, with any underflow undone.
inline TailWithLog tail_from_log_survival(Wide log_above, const Scaled& hazard) {
  Mask is_lower = log_above.hi > -ln2;
  Scaled below{hazard.factor * expm1_ratio(log_above.hi), hazard.exponent};
  return {{select(is_lower, below, Scaled{1.0, log_above}), is_lower}, log_above.rounded()};
}

// The probability whose quantile is wanted, as the smaller of its two tails.
struct Level {
  Real small;
  Mask is_lower;

  // Frozen: a sampler reads this.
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
