// The skew normal law (Azzalini 1985). A negative shape mirrors the law of the positive one.
#pragma once

#include "../kernels/family.hpp"
#include "../random/normals.hpp"
#include "../special/owens_t.hpp"
#include "../special/signed_root.hpp"

namespace distlib::DISTLIB_TARGET {

// sqrt(1 + shape^2).
// Frozen: a sampler reads this.
inline Real slant(Real shape) { return select(abs(shape) < 1e100, sqrt(fma(shape, shape, 1.0)), abs(shape)); }

inline Scaled skew_normal_density(Wide z, Real shape) {
  Scaled weight = normal_tail(corner_height(z, shape)).side(uniformly(true));
  return {2 * inverse_sqrt_two_pi * weight.factor, normal_exponent(z) + weight.exponent};
}

// For a shape of zero or more. The short side is twice a wedge, which is at most half of what it is taken
// from on the long side.
DISTLIB_OUTLINE Tail skew_normal_tail(Wide z, Real shape) {
  Scaled wedge = normal_wedge(abs(z), shape);
  Tail tail{{2.0 * wedge.factor, wedge.exponent}, uniformly(true)};
  if (any(z.hi > 0.0)) {
    Wide exponent = normal_exponent(z);
    Real below = 2.0 * (normal_mass_from_zero(z) + wedge.value()), whole = scaled_normal_tail(z.hi);
    Real cut = select(wedge.is_zero(), 0.0, times_exp(wedge.factor, wedge.exponent - exponent));
    tail = select(z.hi > 0.0, smaller_tail({below}, {2.0 * (whole - min(cut, 0.5 * whole)), exponent}), tail);
  }
  tail.small = select(shape == 0.0 && z.hi == 0.0, Scaled{0.5}, tail.small);
  return tail;
}

// The normal's density at k over its lower tail there.
inline Real reversed_normal_hazard(Real k) {
  Real tail = scaled_normal_tail(abs(k)), bell = exp(-0.5 * k * k);
  return select(k < -1e20, -k,
                inverse_sqrt_two_pi * select(k < 0.0, 1.0 / tail, bell / fma(-tail, bell, 1.0)));
}

// For a shape of zero or more.
inline Real skew_normal_quantile(Level level, Real shape) {
  // The guess takes each side of zero for half a normal, which is exact for the shapes zero and infinity.
  Real steepness = slant(shape), slope = min(shape, 1.0 / shape),
       angle = slope * atan_ratio(slope) * (1 / pi);
  Real negative = select(shape > 1.0, angle, 0.5 - angle), excess = level.below() - negative;
  Real side = 2.0 * select(excess < 0.0, negative, 1.0 - negative);
  Real beyond = max(select(excess < 0.0, level.below(), level.above()) / side, 0x1p-1074);
  Real guess = normal_deviate(beyond, abs(excess) / side) * select(excess < 0.0, -1.0, steepness);
  // The unknown is z times the steepness, which measures the short side in its own width.
  SignedMagnitude root = find_signed_root(level, guess, 4.0, [&](const SignedMagnitude& x) {
    Real z = SignedMagnitude{x.size / steepness, x.is_negative}.value();
    Real bend = fma(shape, reversed_normal_hazard(shape * z), -z) * max(1.0 / steepness, abs(z));
    return Probe{skew_normal_tail(z, shape), skew_normal_density(z, shape).over(steepness), bend};
  });
  return SignedMagnitude{root.size / steepness, root.is_negative}.value();
}

struct SkewNormal : OnRealLine {
  Real location, scale, shape;

  Mask is_valid() const { return is_finite(location) && is_positive(scale) && is_finite(shape); }
  Scaled density(Real x) const {
    return skew_normal_density(standardized(x, location, scale), shape).over(scale);
  }
  Tail tail(Real x) const {
    Wide z = negate_if(shape < 0.0, standardized(x, location, scale));
    return skew_normal_tail(z, abs(shape)).mirrored_if(shape < 0.0);
  }
  Real quantile(Level level) const {
    Real z = skew_normal_quantile(level.mirrored_if(shape < 0.0), abs(shape));
    return fma(scale, negate_if(shape < 0.0, z), location);
  }

  Slopes<3> score(Real x) const {
    Real z = standardized(x, location, scale).hi, hazard = reversed_normal_hazard(shape * z);
    Slopes<2> located = located_score(z, fma(shape, hazard, -z), scale);
    return {located.by[0], located.by[1], located.by[2], z * hazard};
  }
  Slopes<3> velocity(Real x) const {
    Real z = standardized(x, location, scale).hi;
    return {1.0, 1.0, z, reversed_normal_hazard(shape * z) / slant(shape) * (scale / slant(shape))};
  }
};

// A weighted sum of a half-normal and a normal variate (Henze 1986).
struct FoldedPlusNormal {
  Real location, scale, of_normal, of_folded;

  explicit FoldedPlusNormal(const SkewNormal& law)
      : location(law.location),
        scale(law.scale),
        of_normal(1.0 / slant(law.shape)),
        of_folded(law.shape * of_normal) {}
  Proposal propose(const Stream& stream) const {
    Pair<Real> z = normals_from(stream);
    return {fma(scale, fma(of_folded, abs(z.first), of_normal * z.second), location), uniformly(true)};
  }
};

template <>
struct Sampling<SkewNormal> : SamplingByRejection<FoldedPlusNormal, 46> {};

// For a unit scale. With k = shape z, the mode is where k is shape^2 times the reversed hazard of k.
inline Real skew_normal_mode(Real shape) {
  // Newton's method in log k, where the equation's logarithm is convex, from above the root.
  Real size = max(1e-10, abs(shape)), target = 2.0 * log(size) - half_log_two_pi;
  Real k = min(0.8 * size * size, sqrt(max(1.0, 2.0 * target) + 1.0));
  DISTLIB_KEEP_LOOP
  for (int round = 0; round < 7; ++round) {
    Real excess = log(k * normal_tail(k).probability(uniformly(true))) + fma(0.5 * k, k, -target);
    k *= exp(-excess / fma(k, k + reversed_normal_hazard(k), 1.0));
  }
  return select(size < 1.0, shape * reversed_normal_hazard(k), k / shape);
}

// For a unit scale. Only the mean of log Phi(shape Z) has no formula. Its integrand is a smooth bell, for
// which the trapezoid rule converges exponentially.
inline Real skew_normal_entropy(Real shape) {
  Real step = 0.25 / slant(shape), sum = 0.0;
  DISTLIB_KEEP_LOOP
  for (double i = -38; i <= 38; ++i) {
    Real z = i * step, log_weight = normal_tail(shape * z).log_probability<Real>(uniformly(true));
    sum = fma(log_weight, exp(fma(-0.5 * z, z, log_weight)), sum);
  }
  return fma(-2 * inverse_sqrt_two_pi * step, sum, half_log_two_pi + 0.5 - ln2);
}

DISTLIB_EXPORT_LAW(SkewNormal, location, scale, shape);
DISTLIB_EXPORT_FUNCTION(skew_normal_mode);
DISTLIB_EXPORT_FUNCTION(skew_normal_entropy);

}  // namespace distlib::DISTLIB_TARGET
