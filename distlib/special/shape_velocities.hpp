// How the quantiles of the gamma and beta laws move with their shapes: the derivative of log x, or of the log
// odds, in the logarithm of a shape. If `held`, it is that of the quantile over its value at the mean.
//
// Each is a tail's derivative over the density, taken with the density cancelled, so nothing underflows.
#pragma once

#include "../special/dual.hpp"
#include "../special/shape_scores.hpp"

namespace distlib::DISTLIB_TARGET {

// Where the other methods would take a number of steps that grows with the shapes.
inline Mask suits_central_velocity(Real harmonic, Real gap) {
  return harmonic >= 100.0 && abs(gap) < 0.35 * harmonic;
}

// The held velocity in a, by its Taylor series about the mean p = 1 - q, in t = -gap / harmonic. Mass is
// conserved, so
//     (1 + q t) (1 - p t) v' - harmonic t v = -a (log(1 + q t) - q t) - constant,
// and the solution that stays moderate in both tails is the one whose terms are found from the last.
template <bool is_gamma>
DISTLIB_OUTLINE Real central_velocity(Real harmonic, Real p, Real q, Real t) {
  constexpr int order = 32;
  Real next = 0.0, term = 0.0, sum = 0.0, inverse = 1.0 / harmonic, powers[order];
  powers[0] = harmonic;
  DISTLIB_KEEP_LOOP
  for (int k = 1; k < order; ++k) powers[k] = is_gamma ? (k % 2 ? -harmonic : harmonic) : powers[k - 1] * -q;
  powers[0] = 0.0;
  DISTLIB_KEEP_LOOP
  for (int k = order; k > 0; --k) {
    double n = k;
    if (!is_gamma) inverse = 1.0 / fma(p * q, n - 1, harmonic);
    Real sources = fma((q - p) * n, term, fma(next, n + 1, powers[k - 1] * (1 / n)));
    next = term, term = sources * inverse;
    sum = fma(sum, t, term);
  }
  return sum;
}

// `beta_fraction` with its derivatives. It takes 1 / a, in which its terms stay smooth as a grows.
template <int count>
DISTLIB_OUTLINE Dual<count> sloped_fraction(const Dual<count>& per_a, const Dual<count>& bx,
                                            const Dual<count>& x, const Dual<count>& y,
                                            const Dual<count>& gap, Mask active) {
  using Number = Dual<count>;
  constexpr double tolerance = 0x1p-44;
  Number inverse = (per_a + 1.0).reciprocal(), sum = (gap + 1.0) * inverse, lead = per_a * bx;
  Number difference = Number::constant(-1.0), quotient = Number::constant(0.0), share = inverse;
  for (double n = 1; n <= 400 && any(active); ++n) {
    Number spread = x.times_plus(-n, bx) * inverse * n;
    Number numerator = share * ((per_a * (n - 1) + 1.0) * x + lead) * spread;
    inverse = (per_a * (2 * n + 1) + 1.0).reciprocal(), share = (per_a * n + 1.0) * inverse;
    Number denominator = share * (y.times_plus(n, gap) + (n + 1)) + spread * per_a + n;
    Number carried = numerator * quotient;
    quotient = (carried + denominator).reciprocal();
    difference = difference * (n == 1 ? numerator : carried) * quotient * -1.0;
    sum = select(active, sum + difference, sum);
    // With a whole b the value ends early, but not its derivative.
    Mask moves = abs(difference.value) > tolerance * sum.value;
    DISTLIB_UNROLL
    for (int i = 0; i < count; ++i) moves = moves || abs(difference.slope[i]) > tolerance * abs(sum.slope[i]);
    active = active && moves;
  }
  return sum;
}

struct GammaVelocity {
  Real plain, held;
};

DISTLIB_OUTLINE GammaVelocity gamma_velocity(const GammaPoint& at) {
  Real a = at.a, x = at.x, plain = not_a_number;
  // The lower tail's series needs no division. It serves until the upper tail is so small that it would
  // cancel.
  Mask central = suits_central_velocity(a, at.gap), series = !central && x < a + fma(3.0, sqrt(a), 5.0);
  Mask fraction = !central && !series && x == x;
  if (any(series)) {
    // The sum of x^n / (a + 1)_n, over a common denominator.
    Real unit = 1.0 / (a + 5.0), ratio = x * unit, power = 1.0;
    Dual<1> top = Dual<1>::constant(1.0), bottom = top;
    Mask active = series;
    for (double n = 0; n < 200 && any(active); n += 6) {
      Dual<1> next_top = top, next_bottom = bottom;
      DISTLIB_UNROLL
      for (int i = 1; i <= 6; ++i) {
        Dual<1> factor{(a + (n + i)) * unit, {unit}};
        power *= ratio, next_top = next_top * factor + power, next_bottom = next_bottom * factor;
      }
      top = select(active, next_top, top), bottom = select(active, next_bottom, bottom);
      active = active && power > 0x1p-54 * top.value;
      power = select(active, power, 0.0);
    }
    plain = top.value / bottom.value *
            (digamma_excess(a) - at.growth.log + (bottom.log_slope(0) - top.log_slope(0)));
  }
  if (any(fraction)) {
    Dual<1> zero = Dual<1>::constant(0.0),
            sum = sloped_fraction<1>(zero, {a, {a}}, zero + 1.0, zero, {-at.gap, {-a}}, fraction);
    plain = select(fraction, (a * at.score() - sum.log_slope(0)) / sum.value, plain);
  }
  if (!any(central)) return {plain, plain - 1.0};
  Real held = central_velocity<true>(a, 0.0, 1.0, at.growth.rise);
  return {select(central, held + 1.0, plain), select(central, held, plain - 1.0)};
}

// In a and in b. Away from the mean, the methods are those of `beta_tail`.
template <bool held>
DISTLIB_OUTLINE Pair<Real> beta_velocities(const BetaPoint& at) {
  Real total = at.a + at.b, p = at.a / total, q = at.b / total, harmonic = min(at.a, at.b) * max(p, q);
  // The fraction is slow from the side of the greater shape, so the divide lies that way from the mean.
  Mask swap = at.gap < 3.0 * (at.x - at.y);
  auto seen = [&](Real first, Real second) {
    return Pair<Real>{select(swap, second, first), select(swap, first, second)};
  };
  Pair<Real> shapes = seen(at.a, at.b), point = seen(at.x, at.y), velocities{not_a_number, not_a_number};
  Real a = shapes.first, b = shapes.second, gap = negate_if(swap, at.gap),
       xy = held ? at.x * at.y : Real(0.0);
  Mask central = suits_central_velocity(harmonic, gap), series = a < 1.0 && gap == gap,
       fraction = !central && a >= 1.0 && gap == gap;

  // The derivatives of these are in closed form, or the held ones would cancel.
  Dual<2> x{point.first, {xy, -xy}}, y{point.second, {-xy, xy}};
  Dual<2> bx = Dual<2>{1.0, {held ? y.value : 0.0, held ? x.value : 1.0}} * (b * x.value);
  if (any(fraction)) {
    Dual<2> distance{gap, {y.value * (held ? gap : a), x.value * (held ? gap : -b)}};
    Dual<2> sum = sloped_fraction<2>({1.0 / a, {-1.0 / a, 0.0}}, bx, x, y, distance, fraction);
    Pair<Real> scores = at.scores<held>();
    scores = seen(scores.first, scores.second);
    velocities = {(sum.log_slope(0) - scores.first) / sum.value,
                  (sum.log_slope(1) - scores.second) / sum.value};
  }
  if (any(series)) {
    // The tail is x^a Gamma(a + b) / (Gamma(b) a!) times 1 + a sum. Every term's derivative has the factor a,
    // which is left out.
    Dual<2> term = Dual<2>::constant(1.0), sum = Dual<2>::constant(0.0), shape{a, {a, 0.0}};
    Mask active = series;
    for (double n = 1; n <= 200 && any(active); ++n) {
      term = term * bx.times_plus(-1 / n, x);
      sum = select(active, sum + term * (shape + n).reciprocal(), sum);
      active = active && (abs(term.value) > 0x1p-50 || abs(term.slope[1]) > 0x1p-50 * abs(sum.slope[1]));
    }
    Growth rise(a / b, log_ratio(total, b));
    Real log_total_x = select(swap, at.growth.second.log, at.growth.first.log) + log(a);
    Real of_a = log_total_x - digamma_shortfall(total) - digamma_after_small(a) + (held ? y.value : 0.0);
    Real of_b = shortfall_chord(1.0 / b, 1.0 / total) / total +
                (held ? x.value - rise.lag : select(a < b, 1.0 - rise.lag, rise.log / rise.rise));
    Real whole = fma(a, sum.value, 1.0), unit = -exp(-b * log1p(-x.value));
    velocities = {select(series, unit * fma(whole, of_a, sum.value + sum.slope[0]), velocities.first),
                  select(series, unit * fma(whole, of_b, sum.slope[1]), velocities.second)};
  }
  velocities = seen(negate_if(swap, velocities.first), negate_if(swap, velocities.second));
  if (!any(central)) return velocities;
  Real t = -at.gap / harmonic, moved = held ? 0.0 : 1.0;
  return {select(central, central_velocity<false>(harmonic, p, q, t) + moved, velocities.first),
          select(central, -central_velocity<false>(harmonic, q, p, -t) - moved, velocities.second)};
}

}  // namespace distlib::DISTLIB_TARGET
