// The terms of Kullback-Leibler divergences. Between nearly equal laws a divergence is of the second order
// in their difference, so each one is given that difference, and never subtracts terms of the first order.
#pragma once

#include "../special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

// x (ratio - 1 - log ratio): the deviance of x from the mean x ratio. `rise` is that mean less x.
DISTLIB_OUTLINE Real deviance_at_ratio(Real x, const Magnitude& ratio, Real rise) {
  Real growth = rise / x, inverse = 1.0 / (2.0 + growth), v = growth * inverse;
  Real result = rise * v * fma(-v * inverse, polynomial(v * v, log_remainder), 1.0);
  Mask near = abs(growth) < 0.29, far = !is_between(growth, -0.5, greatest_double);
  if (all(near)) return result;
  Real log_ratio = log1p(growth);
  if (any(far)) log_ratio = select(far, ratio.log().hi, log_ratio);
  return select(near, result, select(x == 0.0 || rise == infinity, rise, fma(-x, log_ratio, rise)));
}

inline Real deviance_by_rise(Real x, Real mean, Real rise) {
  return deviance_at_ratio(x, Magnitude::of(mean) / x, rise);
}

// A few shapes in this range can be multiplied as they are, at a fifth of the cost of Magnitudes.
inline Mask is_of_moderate_size(Real shape) { return is_between(shape, 0x1p-160, 0x1p160); }

// ratio - 1 - log ratio, for a ratio within 2^+-1000 and its `rise` above one. The logarithm is that of the
// nearest power of two, and twice an inverse hyperbolic tangent.
inline Real moderate_deviance(Real ratio, Real rise) {
  Binade binade = binade_of_normal(ratio);
  Mask near = binade.exponent == 0.0;
  Real step = select(near, rise, binade.mantissa - 1.0), v = step / (2.0 + step);
  Real shift = select(near, 0.0, fma(-binade.exponent, ln2, ratio - binade.mantissa));
  return fma(v, fma(-v * v, polynomial(v * v, log_remainder), step), shift);
}

// `of(true)` where the lanes are moderate, and `of(false)` elsewhere.
template <class Of>
inline Real by_size(Mask moderate, Of of) {
  Real result = not_a_number;
  if (any(moderate)) result = of(true);
  return all(moderate) ? result : select(moderate, result, of(false));
}

// `deviance_by_rise` where the ratio is that of two products.
inline Real deviance_of_products(Real x, Pair<Real> top, Pair<Real> bottom) {
  Mask moderate = is_of_moderate_size(top.first) && is_of_moderate_size(top.second) &&
                  is_of_moderate_size(bottom.first) && is_of_moderate_size(bottom.second);
  return by_size(moderate, [&](bool moderate) {
    if (moderate) {
      Wide above = exact_product(top.first, top.second), below = exact_product(bottom.first, bottom.second);
      return x * moderate_deviance(above.hi / below.hi, (above - below).hi / below.hi);
    }
    Magnitude above = Magnitude::of(top.first) * top.second,
              below = Magnitude::of(bottom.first) * bottom.second;
    return deviance_at_ratio(x, above / below, ((above - below) / below * x).value().hi);
  });
}

// The deviance of two counts from their total, shared out as `shares` is. `rise` is that of the first.
inline Real deviance_of_two(Pair<Real> counts, Pair<Real> shares, Real rise) {
  Magnitude unit = Magnitude::of(counts.first + counts.second) / (shares.first + shares.second);
  return deviance_at_ratio(counts.first, unit * shares.first / counts.first, rise) +
         deviance_at_ratio(counts.second, unit * shares.second / counts.second, -rise);
}

// The height of log Gamma at b above its tangent at a is the sum, over all n >= 0, of r - 1 - log r with
// r = (b + n) / (a + n). A few tapering terms and the deviance of b + shift from a + shift give that sum.
constexpr int taper_length = sizeof(taper_weights) / sizeof(double);

// `deviance_of_two`, for moderate numbers.
inline Real moderate_deviance_of_two(Pair<Real> counts, Pair<Real> shares, Real rise) {
  Real unit = (counts.first + counts.second) / (shares.first + shares.second);
  auto of_one = [&](Real count, Real share, Real own) {
    return count * moderate_deviance(unit * share / count, own / count);
  };
  return of_one(counts.first, shares.first, rise) + of_one(counts.second, shares.second, -rise);
}

template <class TermAt>
inline Real tapered_sum(TermAt term_at) {
  Real sum = 0.0;
  DISTLIB_KEEP_LOOP
  for (int i = taper_length - 1; i >= 0; --i) sum = fma(taper_weights[i], term_at(double(i)), sum);
  return sum;
}

// The divergence between gamma laws of shapes a and b that have the same mean.
DISTLIB_OUTLINE Real shape_divergence(Real a, Real b) {
  return by_size(is_of_moderate_size(a) && is_of_moderate_size(b), [&](bool moderate) {
    Real sum = tapered_sum([&](double n) {
      if (!moderate) return deviance_at_ratio(1.0, Magnitude::of(b + n) / (a + n), (b - a) / (a + n));
      Real inverse = 1.0 / (a + n);
      return moderate_deviance((b + n) * inverse, (b - a) * inverse);
    });
    Pair<Real> counts{b, taper_shift}, shares{a, taper_shift};
    Real rise = taper_shift * ((a - b) / (a + taper_shift));
    return sum - (moderate ? moderate_deviance_of_two(counts, shares, rise)
                           : deviance_of_two(counts, shares, rise));
  });
}

// From Beta(a, b) to Beta(c, d): those heights for each shape, less that for their total. Where a is far
// below b, the heights for b and for the total cancel, so their terms are subtracted in closed form. Each
// has the r for b over the r for the total as its `ratio`, and that quotient less one as its `rise`.
inline Real beta_divergence(Pair<Real> own, Pair<Real> other) {
  Mask swap = own.first > own.second;
  Real a = select(swap, own.second, own.first), b = select(swap, own.first, own.second);
  Real c = select(swap, other.second, other.first), d = select(swap, other.first, other.second);
  Real total = a + b, other_total = c + d, growth = (c - a) + (d - b);
  Pair<Real> counts{c, d + taper_shift}, shares{a, b + taper_shift};
  Real of_shift = taper_shift * ((a - c) / (total + taper_shift));
  Mask moderate =
      is_of_moderate_size(a) && is_of_moderate_size(b) && is_of_moderate_size(c) && is_of_moderate_size(d);
  Real sum = by_size(moderate, [&](bool moderate) {
    if (moderate) {
      Real cross = (exact_product(a, d) - exact_product(c, b)).hi;
      Real sum = tapered_sum([&](double n) {
        Real below = (b + n) * (other_total + n), both = 1.0 / (below * (total + n));
        Real inverse = both * (total + n), excess = fma(n, a - c, cross);
        Real deviance = moderate_deviance((d + n) * (total + n) * inverse, excess * inverse);
        return fma(excess * both, growth, deviance);
      });
      return sum + moderate_deviance_of_two(counts, shares, cross / (total + taper_shift) + of_shift);
    }
    Magnitude cross = Magnitude::of(a) * d - Magnitude::of(c) * b;
    Real sum = tapered_sum([&](double n) {
      Magnitude below = Magnitude::of(b + n) * (other_total + n),
                ratio = Magnitude::of(d + n) * (total + n) / below;
      Real rise = (cross / below).value().hi + n * (a - c) / (other_total + n) / (b + n);
      // Each order keeps its quotient in range.
      Real product = select(total < 1.0, rise / (total + n) * growth, rise * (growth / (total + n)));
      return deviance_at_ratio(1.0, ratio, rise) + product;
    });
    return sum + deviance_of_two(counts, shares, (cross / (total + taper_shift)).value().hi + of_shift);
  });
  Real of_smaller = shape_divergence(a, c);
  return select(of_smaller == infinity, of_smaller, max(0.0, of_smaller + sum));
}

DISTLIB_EXPORT_FUNCTION(deviance_by_rise);
DISTLIB_EXPORT_FUNCTION(deviance_of_products);
DISTLIB_EXPORT_FUNCTION(shape_divergence);
DISTLIB_EXPORT_FUNCTION(beta_divergence);

}  // namespace distlib::DISTLIB_TARGET
