// The gaps digamma(x) - log x and trigamma(x) - 1 / x, and their rises between two points. Each rise takes
// the `step` between those, which callers know more exactly than their difference.
#pragma once

#include "../special/shape_scores.hpp"

namespace distlib::DISTLIB_TARGET {

inline Real rise_of_digamma_gap(Real start, Real end, Real step) {
  Real least = min(start, end), greatest = max(start, end);
  return shortfall_chord(1.0 / least, 1.0 / greatest) * (step / greatest) / least;
}

// The trigamma gap at 1 / u and 1 / v, for u, v <= 1. It is u^2 times a ratio of polynomials.
struct TrigammaGaps {
  Real first, slope;

  TrigammaGaps(Real u, Real v) {
    constexpr int count = sizeof(trigamma_ratio_numerator) / sizeof(double);
    static_assert(sizeof(trigamma_ratio_numerator) == sizeof(trigamma_ratio_denominator));
    // Both of trigamma's own begin with one, which drops out here.
    double terms[count - 1];
    DISTLIB_UNROLL
    for (int i = 1; i < count; ++i)
      terms[i - 1] = trigamma_ratio_numerator[i] - trigamma_ratio_denominator[i];
    Chord top(u, v, terms), bottom(u, v, trigamma_ratio_denominator);
    Real ratio = top.first / bottom.first;
    first = u * u * ratio;
    slope = fma(u + v, ratio, v * v * (fma(-ratio, bottom.slope, top.slope) / bottom.second));
  }
};

// Below one, the gap at x is that at x + 1, plus 1 / (x^2 (x + 1)).
inline Real trigamma_gap(Real x) {
  Mask small = x < 1.0;
  Real u = 1.0 / select(small, x + 1.0, x);
  return only_if(x >= 0.0, TrigammaGaps(u, u).first + select(small, u / x / x, 0.0));
}

inline Real rise_of_trigamma_gap(Real start, Real end, Real step) {
  Real least = min(start, end), greatest = max(start, end), u = 1.0 / least, v = 1.0 / greatest;
  Mask small = least < 1.0;
  Real of_u = select(small, 1.0 / (1.0 + u), 1.0), of_v = select(small, 1.0 / (1.0 + v), 1.0);
  Real a = u * of_u, b = v * of_v;
  Real slope = fma(TrigammaGaps(a, b).slope, of_u * of_v, select(small, fma(u, a, fma(v, b, a * b)), 0.0));
  return -(step * v) * u * slope;
}

DISTLIB_EXPORT_FUNCTION(rise_of_digamma_gap);
DISTLIB_EXPORT_FUNCTION(trigamma_gap);
DISTLIB_EXPORT_FUNCTION(rise_of_trigamma_gap);

}  // namespace distlib::DISTLIB_TARGET
