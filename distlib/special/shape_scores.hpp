// The derivatives of x^a e^-x / Gamma(a) and x^a y^b / B(a, b) in their shapes.
//
// Differences of digammas would cancel. With h(a) = log a - digamma(a), each derivative is instead the
// logarithm of the point over its mean, plus a fall of h. Where the point moves with the shape so that this
// ratio is `held`, as in the t and F laws, the logarithm's linear term drops out exactly.
#pragma once

#include "../special/chord.hpp"
#include "../special/digamma.hpp"
#include "../special/growth.hpp"
#include "../special/saddle_point.hpp"

namespace distlib::DISTLIB_TARGET {

inline Real digamma_shortfall(Real a) { return 1.0 / a - digamma_excess(a); }

// (h(1 / u) - h(1 / v)) / (u - v) for u >= v >= 0. It runs from 1/2 to 1.
inline Real shortfall_chord(Real u, Real v) {
  // Shapes below one are raised by one.
  Mask small = u > 1.0;
  Real of_u = 1.0, of_v = 1.0, step = 0.0;
  if (any(small)) {
    of_u = select(small, 1.0 / (1.0 + u), 1.0), of_v = select(small, 1.0 / (1.0 + v), 1.0);
    step = select(small, fma(-of_v, log1p_ratio((u - v) * of_v), 1.0), 0.0);
    u *= of_u, v *= of_v;
  }
  Chord top(u, v, digamma_excess_numerator), bottom(u, v, digamma_excess_denominator);
  Real excess = fma(v, fma(top.slope, bottom.first, -top.first * bottom.slope), top.first * bottom.second);
  return fma(1.0 - excess / (bottom.first * bottom.second), of_u * of_v, step);
}

// a (h(a) - h(a + b)).
DISTLIB_OUTLINE Real shortfall_drop(Real a, Real b) {
  return shortfall_chord(1.0 / a, 1.0 / (a + b)) * (b / (a + b));
}

// log(x / bottom), to one double.
DISTLIB_OUTLINE Real log_over(const Argument& x, Real bottom) {
  return select(x.is_tiny(), x.log_if_tiny.hi, 0.0) + log_ratio(select(x.is_tiny(), 1.0, x.value.hi), bottom);
}

struct GammaPoint {
  Real a, x, gap;  // a - x
  Growth growth;   // x / a

  GammaPoint(Real shape, const Argument& point)
      : GammaPoint(shape, point.value.hi, (shape - point.value).hi, log_over(point, shape)) {}
  GammaPoint(Real shape, Real point, Real shortfall, Real rough_log)
      : a(shape), x(point), gap(shortfall), growth(-gap / a, rough_log) {}

  Real score() const { return growth.log + digamma_shortfall(a); }
  Real held_score() const { return digamma_shortfall(a) - growth.rise * growth.lag; }
};

struct BetaPoint {
  Real a, b, x, y, gap;  // a - (a + b) x
  Pair<Growth> growth;   // x and y over their means

  DISTLIB_OUTLINE static BetaPoint at(Real a, Real b, const Split& point) {
    Real gap = (point.y.value * a - point.x.value * b).hi;
    auto log_over_mean = [&](const Argument& share, Real shape) {
      return log_over(share, 1.0) + log_ratio(a + b, shape);
    };
    return {a,
            b,
            point.x.value.hi,
            point.y.value.hi,
            gap,
            {{-gap / a, log_over_mean(point.x, a)}, {gap / b, log_over_mean(point.y, b)}}};
  }

  // Per unit of log a and of log b.
  template <bool held>
  Pair<Real> scores() const {
    return {(held ? gap * growth.first.lag : a * growth.first.log) + shortfall_drop(a, b),
            (held ? -gap * growth.second.lag : b * growth.second.log) + shortfall_drop(b, a)};
  }
};

}  // namespace distlib::DISTLIB_TARGET
