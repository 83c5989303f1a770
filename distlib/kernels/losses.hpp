// The means of a law's parts on each side of a point, in the forms that families share. See model/losses.py.
//
// A law that is exported by DISTLIB_EXPORT_LOSSES has, for x within its support:
//     Losses losses(Real x, Real mean) const;
// or else an overload of `losses_of`.
#pragma once

#include "../kernels/law.hpp"

// The build looks for this at the start of a line.
#define DISTLIB_EXPORT_LOSSES(Law) static_assert(LossKernel<Law>::arity > 0)

namespace distlib::DISTLIB_TARGET {

// A number, and the size of the terms that it was summed from, to which its error is in proportion.
// flat/losses.py mirrors this, `better` and `most_cancellation`, for the laws that are written in Python.
struct Summed {
  Real value, size;

  static Summed of(Real x) { return {x, abs(x)}; }
  Summed operator+(Summed x) const { return {value + x.value, size + x.size}; }
  Summed operator-(Summed x) const { return {value - x.value, size + x.size}; }
  Summed operator+(Real x) const { return *this + of(x); }
  Summed operator-(Real x) const { return *this - of(x); }
  Summed operator*(Real x) const { return {value * x, size * abs(x)}; }
  Summed operator/(Real x) const { return {value / x, size / abs(x)}; }
};

inline Summed select(Mask which, Summed a, Summed b) {
  return {select(which, a.value, b.value), select(which, a.size, b.size)};
}

// Of two ways to one number, that which cancels less.
inline Summed better(Summed a, Summed b) {
  return select(is_nan(a.value) || (b.size < a.size && b.value == b.value), b, a);
}

// Terms that are good to a few ulps may cancel this far, and leave 1e-12.
constexpr double most_cancellation = 256;

struct Losses {
  Real limited;         // E min(X, x), or NaN if it has cancelled
  Summed below, above;  // E max(x - X, 0) and E max(X - x, 0)
};

inline Losses select(Mask which, const Losses& a, const Losses& b) {
  return {select(which, a.limited, b.limited), select(which, a.below, b.below),
          select(which, a.above, b.above)};
}

// Completes the losses within a support. The mean is NaN for an invalid law.
inline Losses on_whole_line(Real x, Real mean, Real lower, Real upper, const Losses& inside) {
  if (all(x > lower && x < upper && mean == mean)) return inside;
  Summed none = Summed::of(only_if(mean == mean, 0.0));
  Losses before{x + none.value, none, Summed::of(mean) - x}, after{mean, Summed::of(x) - mean, none};
  return select(x <= lower || is_nan(mean), before, select(x >= upper, after, inside));
}

// The shares of a positive whole that a tail and its complement are: the lower, and the upper.
inline Pair<Real> shares_of(Real whole, const Tail& tail) {
  Real small = only_if(is_positive(whole), tail.small.times(whole).value()), large = whole - small;
  return {select(tail.is_lower, small, large), select(tail.is_lower, large, small)};
}

// From the areas under the survival function: that from the support's start up to x, and the rest.
inline Losses losses_from_areas(Real x, Real start, Pair<Real> areas) {
  return {start + areas.first, Summed::of(x - start) - areas.first, Summed::of(areas.second)};
}

// For a positive law, from its tail and that of the law whose density is x / mean times its own.
inline Losses losses_from_size_bias(Real x, Real mean, const Tail& own, const Tail& biased) {
  Pair<Real> of_x = shares_of(x, own), of_mean = shares_of(mean, biased);
  return {of_mean.first + of_x.second, Summed::of(of_x.first) - of_mean.first,
          Summed::of(of_mean.second) - of_x.second};
}

// From the lesser of `below` and `above`, which is the one on the side of x away from the mean.
inline Losses losses_from_lesser(Real x, Real mean, Real lesser) {
  Real greater = lesser + abs(x - mean);
  return {min(x, mean) - lesser, Summed::of(select(x < mean, lesser, greater)),
          Summed::of(select(x < mean, greater, lesser))};
}

// The integrals of unit e^(-rate t) from zero to `span`, and from there on.
inline Pair<Real> exponential_areas(Real unit, Real rate, Real span) {
  Real fall = rate * span, whole = unit / rate;
  Real first = select(abs(fall) < 1e-100, unit * span, -whole * expm1(-fall));
  Real rest = only_if(whole < infinity, times_exp(binade_of(whole), -fall));
  return {only_if(is_finite(first) && (span > 1e-290 || span == 0.0), first),
          select(rate > 0.0, rest, infinity)};
}

// The score is E |X - y| less half the mean distance of two draws. Those cancel in a heavy tail, where the
// mean of the lesser of two draws serves instead.
inline Real score_from_losses(Real y, Losses at, Summed half_difference, Real mean_minimum) {
  Summed best =
      better(at.below + at.above - half_difference, Summed::of(y) - 2.0 * at.limited + mean_minimum);
  return select(is_finite(y) || is_nan(at.limited), only_if(best.size <= 0x1p15 * best.value, best.value),
                abs(y));
}

template <class Law>
inline Losses losses_of(const Law& law, Real x, Real mean) {
  return law.losses(x, mean);
}

constexpr int score_variant = upper_variant;

// Takes x, the mean, the last two arguments of `score_from_losses`, and the law. It gives the limited mean,
// the score, or the planes.
template <class Law>
struct LossKernel : InPlanes<Losses> {
  static constexpr int arity = 5 + parameter_count<Law>;
  static Losses begin(const Real* operands, int variant) {
    Law law = law_from<Law>(operands + 5);
    Real x = operands[0], mean = only_if(law.is_valid(), operands[1]);
    auto whole = [&] { return on_whole_line(x, mean, law.lower(), law.upper(), losses_of(law, x, mean)); };
    // In a branch of its own, the compiler drops what the limited mean does not need.
    if (!variant) return {whole().limited};
    Losses at = whole();
    if (variant & score_variant)
      at.limited = score_from_losses(x, at, {operands[2], operands[3]}, operands[4]);
    return at;
  }
};

}  // namespace distlib::DISTLIB_TARGET
