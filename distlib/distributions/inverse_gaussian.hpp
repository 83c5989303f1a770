// The inverse Gaussian law. With s = sqrt(shape / x), a = s (x / mu - 1) and b = s (x / mu + 1),
//     P(X <= x) = e^(-a^2/2) (S(-a) + S(b))    and    P(X > x) = e^(-a^2/2) (S(a) - S(b)),
// where S is scaled_normal_tail. That leaves out the textbook's e^(2 shape / mu), which overflows.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"
#include "../special/chord.hpp"
#include "../special/distance.hpp"
#include "../special/normal_window.hpp"
#include "../special/root.hpp"

namespace distlib::DISTLIB_TARGET {

// S at two points from 0 to 1e12, and its mean rate of fall between them, however near they are.
struct NormalTailChord {
  Real first, second, fall;

  NormalTailChord(Real a, Real b) {
    Chord top(a, b, scaled_normal_tail_numerator), bottom(a, b, scaled_normal_tail_denominator);
    Real inverse = 1.0 / (bottom.first * bottom.second);
    first = top.first * bottom.second * inverse, second = top.second * bottom.first * inverse;
    fall = fma(top.first, bottom.slope, -top.slope * bottom.first) * inverse;
  }
};

struct InverseGaussianPoint {
  Scaled s;
  Wide exponent;  // -a^2/2
  Real ratio, gap;
  Mask is_below;

  // From shape / mu, x / mu, the distance of that from one, and whether it is less.
  InverseGaussianPoint(const Magnitude& narrowness, const Magnitude& quotient, const Magnitude& distance,
                       Mask below)
      : ratio(quotient.value().hi), gap(distance.value().hi), is_below(below) {
    Magnitude square = narrowness / quotient;
    exponent = -(square * distance * distance * Magnitude{Wide(1.0), -1.0}).value();
    Real half = floor(0.5 * square.exponent), kept = select(abs(half) < 150.0, half, 0.0);
    s = {sqrt(square.mantissa.hi * power_of_two(square.exponent - 2.0 * (half - kept))),
         times_ln2(half - kept)};
  }

  // Per unit of log x.
  Scaled density() const { return {s.factor * inverse_sqrt_two_pi, s.exponent + exponent}; }
  // |a|, and b less that. Past these bounds the exponent is infinite, or S(b) is lost.
  Real deviate() const { return min(1e155, sqrt(abs(exponent.hi)) * 1.4142135623730951); }
  Real width() const { return 2.0 * min(1e200, s.value()) * min(1.0, ratio); }

  Tail tail() const {
    Real a = deviate(), b = a + width();
    NormalTailChord chord(min(1e12, a), min(1e12, b));
    Scaled fall{2.0 * chord.fall * s.factor, s.exponent};  // S(a) - S(b) above the mean
    Mask remote = b > 1e12;
    if (any(remote)) {
      chord.first = select(remote, scaled_normal_tail(a), chord.first);
      chord.second = select(remote, inverse_sqrt_two_pi / b, chord.second);
      Scaled asymptote = s.times(2 * inverse_sqrt_two_pi / a).over(b);
      fall = select(remote, select(a > 1e9, asymptote, Scaled{chord.first - chord.second}), fall);
    }
    Mask is_lower = is_below && a > 0.6, between = is_below && !is_lower;
    Scaled small = select(is_lower, Scaled{chord.first + chord.second}, fall);
    small.exponent = small.exponent + exponent;
    if (any(between)) {
      // Below the mean the upper tail may still be tiny. It is P(|Z| < |a|) + e^(-a^2/2) (S(|a|) - S(b)).
      Real central = 2.0 * normal_mass_ratio(a), height = exp(exponent.hi);
      Scaled above{fma(central, gap, 2.0 * chord.fall * ratio * height) * s.factor, s.exponent};
      above = select(remote, Scaled{fma(central, a, (chord.first - chord.second) * height)}, above);
      small = select(between, above, small);
    }
    return {small, is_lower};
  }
};

struct InverseGaussian : OnHalfLine {
  Real mu, shape;

  Mask is_valid() const { return is_positive(mu) && is_positive(shape); }
  InverseGaussianPoint point(Real x) const {
    return {Magnitude::of(shape) / mu, Magnitude::of(x) / mu, exact_distance(x, mu) / mu, x < mu};
  }
  Scaled density(Real x) const { return select(x == 0.0, Scaled{0.0}, point(x).density().over(x)); }
  Tail tail(Real x) const { return point(x).tail(); }

  Real quantile(Level level) const {
    Magnitude narrowness = Magnitude::of(shape) / mu;
    // Every quantile of a narrower law rounds to mu.
    narrowness.exponent = min(200.0, narrowness.exponent);
    Real log_narrowness = narrowness.log().hi, spread = exp(-0.5 * max(0.0, log_narrowness));
    Wide log_ratio = find_root(level, guess(log_narrowness, level), spread, [&](Wide t) {
      Magnitude ratio = Magnitude::exp(t);
      Real gap = abs(fma(expm1(t.hi), 1.0 + t.lo, t.lo));
      InverseGaussianPoint at(narrowness, ratio, select(t.hi > 40.0, ratio, Magnitude::of(gap)), t.hi < 0.0);
      Real a = at.deviate();
      return Probe{at.tail(), at.density(), -0.5 * fma(negate_if(at.is_below, a), a + at.width(), 1.0)};
    });
    return times_exp(binade_of(mu), log_ratio);
  }

  // a and b.
  Pair<Real> deviates(Real x) const {
    Real s = sqrt(shape) / sqrt(x);
    return {s * ((x - mu) / mu), s * (x / mu + 1.0)};
  }
  Slopes<2> score(Real x) const {
    auto [a, b] = deviates(x);
    return {-0.5 * fma(a, b, 3.0) / x, shape / mu * ((x - mu) / mu) / mu, 0.5 * fma(-a, a, 1.0) / shape};
  }
  // The two parameters' shares of a change of scale. The second's would cancel in a narrow law.
  Slopes<2> velocity(Real x) const {
    auto [a, b] = deviates(x);
    Real mills = mills_ratio(b), of_mu = 2.0 * (sqrt(shape) * sqrt(x) / mu) * mills;
    return {x, of_mu / mu,
            select(b > 1e3, fma(-a, mills, (1.0 - 3.0 / (b * b)) / (b * b)), 1.0 - of_mu) / shape};
  }

  // Weighting by x gives the law of mu^2 / X.
  Losses losses(Real x, Real mean) const {
    InverseGaussianPoint inverted(Magnitude::of(shape) / mu, Magnitude::of(mu) / x, exact_distance(x, mu) / x,
                                  x > mu);
    return losses_from_size_bias(x, mean, tail(x), inverted.tail().mirrored());
  }

 private:
  // The lesser of two bounds on log(x / mu): where a is the normal quantile, and Levy's law for an infinite
  // mu.
  static Real guess(Real log_narrowness, Level level) {
    Real z = normal_quantile(level), log_size = log(abs(z)) - 0.5 * log_narrowness;
    Real sinh = 0.5 * exp(min(log_size, 20.0));
    Real half =
        select(log_size > 20.0, log_size, log1p(sinh + square(sinh) / (1.0 + sqrt(1.0 + square(sinh)))));
    Real levy = normal_deviate(max(0.5 * level.below(), 0x1p-1074), max(0.5 * level.above(), 0x1p-1074));
    return min(copysign(2.0 * half, z), log_narrowness - 2.0 * log(levy));
  }
};

// Michael, Schucany and Haas (1976): a^2 is the square of a normal, and a coin chooses between the two x that
// give it. They are mu times and over one factor, since the usual formula for the lesser cancels.
struct InverseGaussianRoots {
  Real mu, spread;

  // A greater mu would change one draw in 2^200.
  explicit InverseGaussianRoots(const InverseGaussian& law)
      : mu(min(law.mu, law.shape * 0x1p400)), spread(mu / law.shape) {}

  Proposal propose(const Stream& stream) const {
    Block block = stream.block();
    Real u = refined_uniform_from(block.first, [&] { return stream.sub_draw(1).rare_block().first; });
    Real y = -log_of_normal(u) * square(circle_point(Real(1.0), block.second).first) * spread;
    Real factor = 1.0 + (y + sqrt(y * (y + 2.0))), odds = 1.0 + factor;

    // The coin takes the 22 bits that the normal leaves. Where those do not decide it, it takes more.
    constexpr double cell = 0x1p-22;
    Real coin = uniform_from(block.first << 52 | (block.second >> 2 << 54) >> 12) - 0x1p-53;
    Mask undecided = coin * odds < 1.0 && (coin + cell) * odds > 1.0;
    if (__builtin_expect(any(undecided), 0))
      coin = select(undecided, fma(uniform_from(stream.sub_draw(2).rare_block().first), cell, coin), coin);
    return {select(coin * odds < 1.0, mu * factor, mu / factor), uniformly(true)};
  }
};

template <>
struct Sampling<InverseGaussian> : SamplingByRejection<InverseGaussianRoots, 37> {
  static constexpr Ends ends = Ends::excluded;
};

DISTLIB_EXPORT_LAW(InverseGaussian, mu, shape);
DISTLIB_EXPORT_LOSSES(InverseGaussian);

}  // namespace distlib::DISTLIB_TARGET
