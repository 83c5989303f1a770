// The von Mises law, on the turn of the circle that is centred on its mode.
#pragma once

#include "../kernels/family.hpp"
#include "../special/angles.hpp"
#include "../special/bessel.hpp"
#include "../special/bessel_slopes.hpp"
#include "../special/root.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr int gauss_size = sizeof(gauss_nodes) / sizeof(double);

// The density at an angle from the mode, given the sine of its half.
inline Scaled von_mises_density(Real kappa, Wide half_sine) {
  return Scaled{1 / (2 * pi), half_sine * (-2.0 * kappa) * half_sine}.over(scaled_i0(kappa));
}

// The arc beyond an angle in which the density falls by e^40. `rest` is pi less the angle, and p and q are
// the sine and the cosine of its half.
inline Real falling_arc(Real kappa, Real p, Real q, Real rest) {
  Real fall = 20.0 / kappa, chord = fall / (sqrt(fma(p, p, fall)) * q + sqrt(fma(q, q, -fall)) * p);
  return select(fall < q * q, angle_of_half_sine(min(chord, 1.0)), rest);
}

// The means over an arc of the density relative to its start, and of that times the fall of the cosine.
//
// On a falling arc the integrand is between a half normal and an exponential whatever kappa is, which suits
// Gauss's rule, and its exponent is a sum of terms that do not cancel.
inline Pair<Real> means_over_arc(Real kappa, Real p, Real q, Real arc) {
  Real cosine = (q - p) * (q + p), sine = 2.0 * p * q, sum = 0.0, falls = 0.0;
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < gauss_size; ++j) {
    Pair<Real> half = half_angle(arc * gauss_nodes[j]);
    Real lean = fma(cosine, half.second, sine * half.first), height = exp(-2.0 * kappa * half.second * lean);
    sum = fma(gauss_weights[j], height, sum);
    falls = fma(2.0 * gauss_weights[j] * half.second * lean, height, falls);
  }
  return {sum, falls};
}

// The tail beyond an angle from 0 to pi, and the density there.
DISTLIB_OUTLINE Pair<Scaled> von_mises_beyond(Real kappa, Wide angle, Real rest) {
  Wide half_sine = sine_wide(scaled(angle, 0.5));
  Real p = half_sine.hi, q = half_angle(rest).second, arc = falling_arc(kappa, p, q, rest);
  Real sum = means_over_arc(kappa, p, q, arc).first;
  Scaled density = von_mises_density(kappa, half_sine);
  // The median must not depend on rounding.
  return {select(angle.hi == 0.0, Scaled{0.5}, density.times(arc * sum)), density};
}

struct VonMises : Continuous {
  Real mu, kappa;

  Mask is_valid() const { return is_finite(mu) && is_between(kappa, 0.0, 1e300); }
  Real lower() const { return mu - pi; }
  Real upper() const { return mu + pi; }

  // This holds for any finite x.
  Scaled density(Real x) const {
    return von_mises_density(kappa, sine_wide(scaled(angle_between(mu, x), 0.5)));
  }
  Tail tail(Real x) const {
    Wide angle = abs(exact_sum(x, -mu));
    return {von_mises_beyond(kappa, angle, max(0.0, (Wide(pi, pi_low) - angle).hi)).first, x < mu};
  }
  // The search is in t, where the angle is pi tanh(t / 2), since the tail is linear beside the antipode.
  Real quantile(Level level) const {
    auto angle_at = [](Real t) {
      return Pair<Real>{-pi * expm1(-t) / (1.0 + exp(-t)), 2 * pi / (1.0 + exp(t))};
    };
    Real spread = 1.0 / sqrt(1.0 + kappa);
    Wide t = find_root({level.small, uniformly(false)}, guess(level.small), spread, [&](Wide t) {
      auto [angle, rest] = angle_at(abs(t.hi));
      auto [beyond, density] = von_mises_beyond(kappa, angle, rest);
      Real jacobian = rest * fma(rest, -1 / (2 * pi), 1.0);
      Real sine = 2.0 * half_angle(angle).second * half_angle(rest).second;
      return Probe{{beyond, t.hi < 0.0},
                   density.times(jacobian),
                   negate_if(t.hi > 0.0, fma(kappa * sine, jacobian, angle * (1 / pi)))};
    });
    return mu + negate_if(level.is_lower, angle_at(max(0.0, t.hi)).first);
  }

  Real kappa_score(Real half_sine) const {
    return fma(-2.0 * half_sine, half_sine, bessel_ratio(kappa).second);
  }
  Slopes<2> score(Real x) const {
    Wide angle = angle_between(mu, x);
    Real p = half_angle(angle.hi).second,
         of_mu = 2.0 * kappa * p * half_angle((Wide(pi, pi_low) - abs(angle)).hi).second;
    return {-of_mu, of_mu, kappa_score(p)};
  }
  // The score's integral from the mode to the antipode is zero, so near the mode the arc back to it serves,
  // and does not cancel.
  Slopes<2> velocity(Real x) const {
    Wide angle = abs(exact_sum(x, -mu));
    Real rest = max(0.0, (Wide(pi, pi_low) - angle).hi), p = half_angle(angle.hi).second,
         q = half_angle(rest).second;
    Real start = kappa_score(p), arc = select(start > 0.0, -angle.hi, falling_arc(kappa, p, q, rest));
    Pair<Real> means = means_over_arc(kappa, p, q, arc);
    return {1.0, 1.0, negate_if(x < mu, arc * fma(start, means.first, -means.second))};
  }

 private:
  // For a large kappa, 2 sqrt(kappa) sin(angle / 2) is nearly normal. The uniform law bounds the angle from
  // above, and the antipode's density from below.
  Real guess(Real tail) const {
    Real half_sine = normal_deviate(tail, 0.5 - tail) * (0.5 + 0.0625 / (kappa + 0.125)) / sqrt(kappa);
    Real angle = min(angle_of_half_sine(min(half_sine, 1.0)), pi * fma(-2.0, tail, 1.0));
    angle = min(angle, pi - 0.5 / sqrt(1.0 + kappa));
    Real most_rest = times_exp(binade_of(tail), 2.0 * kappa) * (2 * pi * scaled_i0(kappa));
    Mask bounded = most_rest < pi - angle && kappa < 400.0 && tail < 0.5;
    return log1p(2.0 * select(bounded, (pi - most_rest) / most_rest, angle / (pi - angle)));
  }
};

template <>
inline constexpr bool is_periodic<VonMises> = true;

// A caller's density is periodic. Derived laws and integrals take it in planes, and get zero off the support.
template <>
inline Scaled DensityKernel<VonMises>::begin(const Real* operands, int variant) {
  VonMises law = law_from<VonMises>(operands + 1);
  Real x = operands[0];
  Mask inside = law.is_valid() && is_finite(x);
  if (variant & planes_variant) inside = inside && is_between(x, law.lower(), law.upper());
  return select(inside, law.density(only_if(inside, x)), Scaled{only_if(law.is_valid() && x == x, 0.0)});
}

// Rejection from a wrapped Cauchy law (Best and Fisher 1979), whose half angle's tangent is a Cauchy variable
// times `width`. In that tangent nothing cancels, as the paper's cosine does for a small or a large kappa.
struct WrappedCauchyHat {
  Real mu, least, width, lift;

  explicit WrappedCauchyHat(const VonMises& law) : mu(law.mu) {
    Real twice = 2.0 * law.kappa;
    least = 0.5 + 0.5 / (sqrt(1.0 + square(min(1e100, twice))) + twice);
    Real width2 = least / (least + twice);
    width = sqrt(width2), lift = twice * width2;
  }
  Proposal propose(const Stream& stream) const {
    Block block = stream.block();
    Pair<Real> point = circle_point(Real(1.0), block.first);
    Real run = point.first, rise = width * point.second;
    Real c = least + lift * square(point.second) / fma(run, run, rise * rise);
    Mask near = abs(rise) <= abs(run);
    Real tangent = select(near, rise, run) / select(near, run, rise),
         angle = 2.0 * tangent * atan_ratio(tangent);
    return {mu + select(near, angle, copysign(pi, tangent) - angle),
            uniform_from(block.second) <= c * exp(1.0 - c)};
  }
};

template <>
struct Sampling<VonMises> : SamplingByRejection<WrappedCauchyHat, 45> {
  static constexpr Ends ends = Ends::included;
};

struct VonMisesSummaries {
  Real variance, kurtosis, entropy;
};

// By Gauss's rule on two panels, out to where the density has fallen by e^50.
inline VonMisesSummaries von_mises_summaries(Real kappa) {
  Real arc = select(kappa > 25.0, angle_of_half_sine(5.0 / sqrt(kappa)), pi);
  Real mass = 0.0, second = 0.0, fourth = 0.0, depth = 0.0;
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < 2 * gauss_size; ++j) {
    Real u = 0.5 * (gauss_nodes[j / 2] + j % 2), u2 = u * u, half_sine = half_angle(arc * u).second;
    Real fall = 2.0 * kappa * half_sine * half_sine, weight = gauss_weights[j / 2] * exp(-fall);
    mass += weight, second += weight * u2, fourth += weight * u2 * u2, depth += weight * fall;
  }
  Real kurtosis = select(kappa < von_mises_quadrature_limit, fourth * mass / square(second) - 3.0,
                         polynomial(1.0 / kappa, von_mises_kurtosis) / kappa);
  return {arc * arc * (second / mass), kurtosis, log(arc * mass) + depth / mass};
}

DISTLIB_EXPORT_LAW(VonMises, mu, kappa);
DISTLIB_EXPORT_FUNCTION(von_mises_summaries);

}  // namespace distlib::DISTLIB_TARGET
