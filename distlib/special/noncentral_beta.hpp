// Poisson mixtures of beta laws, whose first shape is a + j with the weight e^-rate rate^j / j!.
//
// Either tail is a sum of positive terms. Those form a bell in j with a variance from j/2 to j, whose peak
// is far from the rate in a far tail. A narrow bell is summed by recurrences, and a wide one from a fixed
// number of its terms, so the cost is bounded.
#pragma once

#include "../special/beta.hpp"

namespace distlib::DISTLIB_TARGET {

// Below this range, the term of j = 0 could be a second peak far from the bell.
inline Mask is_mixed_df(Real df) { return is_between(df, 1e-10, 1e300); }

enum class Wanted { density, tail };

struct MixtureSums {
  Scaled tail;
  Scaled density;  // per unit of the log odds
  Real bend;       // the derivative of its logarithm
};

inline MixtureSums select(Mask which, const MixtureSums& a, const MixtureSums& b) {
  return {select(which, a.tail, b.tail), select(which, a.density, b.density), select(which, a.bend, b.bend)};
}

struct NoncentralBeta {
  Real a, b;
  Wide rate;
  Magnitude odds;

  // Where neighbouring terms are equal: j (a + j) = rate x (a + b + j - 1). The unit prevents overflow.
  Real peak_at(Real x, Real bx) const {
    Real unit = 1.0 / max(1.0, max(a, sqrt(rate.hi) * sqrt(bx))), half = 0.5 * fma(-rate.hi, x, a) * unit;
    Real product = rate.hi * (max(0.0, fma(a - 1.0, x, bx)) * unit),
         root = sqrt(fma(half, half, product * unit));
    return select(half > 0.0, product / (root + half), (root - half) / unit);
  }

  // Over j = first, first + 1, ..., where `first` is 0 or 1/2. The tail must not be near one.
  DISTLIB_OUTLINE MixtureSums sums(double first, Mask lower, Wanted wanted) const {
    Split point = split_at_odds(odds);
    Wide wide_bx = select(point.x.is_tiny(), (odds * b).value(), point.x.value * b);
    Real x = point.x.value.hi, bx = wide_bx.hi;
    Real peak = peak_at(x, bx);
    Mask narrow = peak < 1000.0, wide = peak >= 1000.0;
    MixtureSums result{{not_a_number}, {not_a_number}, not_a_number};
    if (any(narrow)) {
      Real start = only_if(narrow, max(0.0, floor(peak - 9.5 * sqrt(peak))) + first);
      result = by_recurrence(start, point, wide_bx, lower, wanted);
    }
    if (any(wide)) result = select(wide, by_strides(only_if(wide, floor(peak)), lower, wanted), result);
    return result;
  }

 private:
  DISTLIB_OUTLINE Scaled weight(Real j) const {
    Scaled mass{1.0, -rate};
    if (any(j > 0.0)) mass = select(j > 0.0, gamma_saddle(j, argument(rate)).value().over(j), mass);
    return mass;
  }

  // The beta law's own values. Rounding a + j would move a narrow one, so the odds are moved with it.
  DISTLIB_OUTLINE MixtureSums component(Real j, Mask lower, Mask needs_tail) const {
    Wide shape = exact_sum(a, j);
    Split point = split_at_odds({odds.mantissa * Wide(1.0, -shape.lo / shape.hi), odds.exponent});
    BetaSaddle saddle = beta_saddle(shape.hi, b, point);
    if (any(abs(shape.lo) > 0.0)) {
      // That leaves an error in proportion to the first shape's part of the deviance.
      Real excess = max(-saddle.gap.hi / shape.hi, 0x1p-53 - 1);
      saddle.deviance.lo += select(shape.lo == 0.0, 0.0, shape.lo * (excess - log1p(excess)));
    }
    MixtureSums result{{not_a_number}, saddle.value(), saddle.gap.hi};
    if (any(needs_tail)) {
      saddle.gap.hi = only_if(needs_tail, saddle.gap.hi);
      result.tail = beta_tail(shape.hi, b, point, saddle).side(lower);
    }
    return result;
  }

  // A component's lower tail exceeds the next one's by a step, which is its density over a + j. Upwards,
  // an upper tail gains those steps. The lower tails would lose them, so there each step is instead
  // multiplied by all the weights so far, and the last lower tail stands for the steps not taken.
  MixtureSums by_recurrence(Real j, const Split& point, Wide bx, Mask lower, Wanted wanted) const {
    Mask active = j == j, has_tail = active && uniformly(wanted == Wanted::tail);
    Mask upper = has_tail && !lower;
    MixtureSums start = component(j, lower, upper);
    Scaled first_weight = weight(j), first_step = start.density.over(a + j), unit = first_step;
    Real step = 1.0, term = 1.0;
    if (any(upper)) {
      unit = select(upper, first_step + start.tail, unit);
      step = select(upper, min((first_step / unit).value(), 1.0), step);
      term = select(upper, min((start.tail / unit).value(), 1.0), term);
    }

    // Each ratio has two doubles, since an error that every one shared would grow with their number.
    // `height` is the step in a unit of its own, which a great upper tail cannot push out of range.
    Wide x = point.x.value, first_growth = x * a + bx;
    Real tail = 0.0, height = 1.0, density = 0.0, moment = 0.0;
    Real first_inverse = 1.0 / (a + j), addend = 1.0;
    for (int count = 0; count < 1000 && any(active); ++count) {
      tail = select(active, tail + term, tail);
      density = select(active, density + addend, density);
      moment = select(active, fma(addend, double(count), moment), moment);
      Wide growth = loose_sum(x * j, first_growth);
      j = select(active, j + 1.0, j);
      Wide shape = exact_sum(a, j);
      Real inverse = 1.0 / shape.hi, of_step = growth.hi * inverse;
      Real rest = fma(-of_step, shape.lo, fma(-of_step, shape.hi, growth.hi) + growth.lo) * inverse;
      Real per_j = 1.0 / j, of_weight = fma(rate.hi, per_j, rate.lo * per_j);
      Real ratio = fma(of_step, of_weight, rest * of_weight);
      Real next = select(lower, fma(term, of_step, fma(term, rest, step * ratio)), (term + step) * of_weight);
      term = select(active, next, term);
      step *= ratio, height *= ratio;
      addend = height * (shape.hi * first_inverse);
      active = active && (addend > 0x1p-56 * density || (upper && term > 0x1p-56 * tail));
    }
    Scaled total = Scaled::of(tail);
    if (any(has_tail && lower)) {
      MixtureSums end = component(j, lower, has_tail && lower);
      total = select(lower, total + (end.tail / end.density).times(a + j).times(term), total);
    }
    return {unit * first_weight * total, (start.density * first_weight).times(density),
            fma(moment / density, point.y.value.hi, start.bend)};
  }

  // By Poisson's summation formula, strides of 0.7 deviations or less give a smooth bell's sum to 1e-17.
  MixtureSums by_strides(Real peak, Mask lower, Wanted wanted) const {
    Real stride = floor(0.5 * sqrt(peak)), tail = 0.0, density = 0.0, bend = 0.0;
    Mask has_tail = peak == peak && uniformly(wanted == Wanted::tail);
    MixtureSums middle{{1.0}, {1.0}, 0.0};
    // Where exponents are too large to be subtracted, the sum no longer shows in the logarithm.
    auto share = [](const Scaled& term, const Scaled& whole) { return min((term / whole).value(), 1e10); };
    DISTLIB_KEEP_LOOP
    for (int i = 0; i <= 40; ++i) {
      Real j = fma(stride, double(i % 2 ? (i + 1) / 2 : -i / 2), peak);
      MixtureSums term = component(j, lower, has_tail);
      Scaled mass = weight(j);
      term.tail = term.tail * mass, term.density = term.density * mass;
      if (i == 0) middle = term;
      Real height = share(term.density, middle.density);
      if (any(has_tail)) tail += share(term.tail, middle.tail);
      density += height;
      bend = fma(height, term.bend, bend);
    }
    return {middle.tail.times(tail * stride), middle.density.times(density * stride), bend / density};
  }
};

// `sums_on(lower)` gives a law's sums. A guess at the smaller side can fail where a shape is small.
template <class SumsOn>
inline MixtureSums on_smaller_side(Mask& lower, SumsOn sums_on) {
  MixtureSums sums = sums_on(lower);
  Mask wrong = sums.tail.value() > 0.8;
  lower = lower != wrong;
  return any(wrong) ? select(wrong, sums_on(lower), sums) : sums;
}

}  // namespace distlib::DISTLIB_TARGET
