// Johnson's (1949) unbounded law: gamma + delta asinh((X - location) / scale) is standard normal.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/heavy_tails.hpp"
#include "../kernels/losses.hpp"
#include "../special/distance.hpp"
#include "../special/normal_window.hpp"
#include "../special/signed_root.hpp"
#include "../special/wide_log1p.hpp"

namespace distlib::DISTLIB_TARGET {

// u = (x - location) / scale, as the hyperbolic sine of an angle.
struct HyperbolicPoint {
  Wide angle;
  Scaled cosh;
  Real tanh;

  HyperbolicPoint(Real x, Real location, Real scale) {
    Wide u = standardized(x, location, scale), size = abs(u), square = size * size, root = sqrt(square + 1.0);
    angle = log1p_of_wide(size + square / (root + 1.0)), cosh = {root.hi}, tanh = u.hi / root.hi;
    Mask far = size.hi > 1e30;
    if (any(far)) {
      angle = select(far, (exact_distance(x, location) / scale).log() + times_ln2(1.0), angle);
      cosh = select(far, Scaled{0.5, angle}, cosh), tanh = select(far, copysign(1.0, u.hi), tanh);
    }
    angle = negate_if(u.hi < 0.0, angle);
  }
};

struct JohnsonSU : OnRealLine {
  Real location, scale, gamma, delta;

  Mask is_valid() const {
    return is_finite(location) && is_positive(scale) && abs(gamma) <= 1e100 &&
           is_between(delta, 1e-100, 1e100);
  }
  HyperbolicPoint point(Real x) const { return {x, location, scale}; }
  Wide z(const HyperbolicPoint& at) const { return at.angle * delta + gamma; }
  Scaled density(Real x) const {
    HyperbolicPoint at = point(x);
    return (normal_density(z(at)) / at.cosh).times(delta).over(scale);
  }
  Tail tail(Real x) const { return normal_tail(z(point(x))); }
  Real quantile(Level level) const {
    SignedMagnitude u = hyperbolic_sine(exact_sum(normal_quantile(level), -gamma) / delta);
    Real x = location + SignedMagnitude{u.size * scale, u.is_negative}.value();
    if (all(is_finite(x))) return x;
    return select(is_finite(x), x,
                  2.0 * (0.5 * location + SignedMagnitude{u.size * scale * 0.5, u.is_negative}.value()));
  }

  Slopes<4> score(Real x) const {
    HyperbolicPoint at = point(x);
    Real normal = z(at).hi, pull = fma(normal, delta, at.tanh), sech = (Scaled{1.0} / at.cosh).value();
    Real of_location = copysign((Scaled::of(abs(pull)).over(scale) / at.cosh).value(), pull);
    return {-of_location, of_location, fma(normal * delta, at.tanh, -sech * sech) / scale, -normal,
            fma(-normal, at.angle.hi, 1.0 / delta)};
  }
  Slopes<4> velocity(Real x) const {
    HyperbolicPoint at = point(x);
    auto [unit, of_location, of_scale] = heavy_tailed_velocity(x, location, scale).by;
    Real of_gamma = -at.cosh.times(scale).over(unit).over(delta).value();
    return {unit, of_location, of_scale, of_gamma, times_or_zero(at.angle.hi, of_gamma)};
  }

  // X is a difference of two log-normal variables, each of which tilts the normal by 1 / delta.
  Losses losses(Real x, Real mean) const {
    Wide normal = z(point(x)), tilt = Wide(1.0) / delta;
    auto part = [&](double sign) {
      Real whole = Scaled{0.5, -normal_exponent(tilt) - tilt * (sign * gamma)}.times(scale).value();
      return shares_of(whole, normal_tail(normal - scaled(tilt, sign)));
    };
    Pair<Real> rising = part(1), falling = part(-1);
    Real offset = x - location, passed = normal_tail(normal).probability(uniformly(true));
    Pair<Real> own = shares_of(max(abs(offset), 0x1p-1074), normal_tail(normal));
    Summed below = Summed::of(copysign(own.first, offset)) - rising.first + falling.first;
    Summed above = Summed::of(rising.second) - falling.second - copysign(own.second, offset);
    Summed limited = Summed::of(rising.first) - falling.first + copysign(own.second, offset) + location;
    limited = better(better(limited, Summed::of(x) - below), Summed::of(mean) - above);
    Real size =
        abs(limited.value) + min(below.value, above.value) + passed * abs(rising.first - falling.first);
    return {only_if(limited.size <= most_cancellation * size, limited.value), below, above};
  }
};

// The density has poles at location +- i scale.
inline Real smooth_reach(const JohnsonSU& law, Real x) {
  return max(0.25 * law.scale, abs(0.2 * x - 0.2 * law.location));
}

struct JohnsonSUSampler {
  using Source = NormalSource;
  Real location, scale, gamma, inverse_delta;

  explicit JohnsonSUSampler(const JohnsonSU& law)
      : location(law.location), scale(law.scale), gamma(law.gamma), inverse_delta(1.0 / law.delta) {}
  Real operator()(Real z) const {
    Real angle = (z - gamma) * inverse_delta, rise = expm1(abs(angle));
    Real x = fma(scale, copysign(0.5 * (rise + rise / (rise + 1.0)), angle), location);
    // The sine may overflow where the draw does not.
    Mask far = abs(angle) > 700.0;
    if (!any(far)) return x;
    Binade size = binade_of(scale);
    Real half = times_exp(Binade{copysign(size.mantissa, angle), size.exponent - 2.0}, abs(angle));
    return select(far, fma(2.0, half, location), x);
  }
};

template <>
struct Sampling<JohnsonSU> : SamplingDefaults {
  static constexpr u32 family_number = 52;
  using Direct = JohnsonSUSampler;
};

// The angle of the mode, where delta (gamma + delta angle) + tanh(angle) is zero.
inline Real johnson_su_mode_angle(Real gamma, Real delta) {
  // The function is concave, so Newton's method rises to the root from this lower bound.
  Real target = abs(gamma) * delta, beyond = fma(abs(gamma), delta, -1.0), slope = delta * delta;
  Real angle = max(target / (slope + 1.0), beyond / slope);
  Mask active = angle < infinity;
  for (int round = 0; round < 600 && any(active); ++round) {
    Real fall = expm1(-2.0 * angle), decay = exp(-2.0 * angle), inverse = 1.0 / (1.0 + decay);
    Real missing = select(angle < 1.0, fma(fall, inverse, target), fma(2.0 * decay, inverse, beyond));
    Real step = fma(-slope, angle, missing) / fma(4.0 * decay, inverse * inverse, slope);
    angle = select(active, angle + step, angle);
    active = active && abs(step) > 1e-10 * angle;
  }
  return copysign(angle, -gamma);
}

// The mean of log cosh T, for T = (Z - gamma) / delta. That is |T| - log 2 + log(1 + e^(-2 |T|)), and the
// last is an alternating series of moments, summed by algorithm 1 of Cohen, Rodriguez Villegas and Zagier
// (2000).
inline Real johnson_su_mean_log_cosh(Real gamma, Real delta) {
  constexpr int count = 22;
  Real size = abs(gamma), height = normal_density(size).value(), sum = 0.0;
  double coefficient = 1, weight = 0;
  // The weights are the sums from the top of the coefficients of a shifted Chebyshev polynomial.
  DISTLIB_KEEP_LOOP
  for (int n = count; n > 0; --n) {
    weight += coefficient;
    coefficient *= n * (n - 0.5) / ((count + n - 1) * (count - n + 1));
    Real rate = 2.0 * n / delta, near = height * mills_ratio(abs(rate - size));
    near = select(rate < size, exp(rate * fma(0.5, rate, -size)) - near, near);
    sum = fma(fma(height, mills_ratio(rate + size), near), (n % 2 ? weight : -weight) / n, sum);
  }
  Real mean_size = fma(2.0, height * fma(-size, mills_ratio(size), 1.0), size);
  return mean_size / delta - ln2 + sum / (weight + coefficient);
}

DISTLIB_EXPORT_LAW(JohnsonSU, location, scale, gamma, delta);
DISTLIB_EXPORT_LOSSES(JohnsonSU);
DISTLIB_EXPORT_FUNCTION(johnson_su_mode_angle);
DISTLIB_EXPORT_FUNCTION(johnson_su_mean_log_cosh);

}  // namespace distlib::DISTLIB_TARGET
