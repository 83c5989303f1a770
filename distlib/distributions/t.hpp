// Student's t law: T^2 / df is the odds of a beta variable with shapes 1/2 and df / 2.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/heavy_tails.hpp"
#include "../special/distance.hpp"
#include "../special/inverses.hpp"
#include "../special/shape_velocities.hpp"

namespace distlib::DISTLIB_TARGET {

struct StudentT : OnRealLine {
  Real df, location, scale;

  Mask is_valid() const { return df >= 1e-300 && is_finite(location) && is_positive(scale); }
  // A greater df changes nothing but the logarithms beyond 1e140, where `restored` puts it back.
  Real finite_df() const { return min(1e300, df); }
  // |x - location| / scale. Below the bound, the law is the same as at zero.
  Magnitude size(Real x) const {
    Magnitude z = exact_distance(x, location) / scale;
    return select(z.value().hi < 1e-200, Magnitude::of(1e-200), z);
  }
  Split point(const Magnitude& z) const { return split_at_odds(z * z / finite_df()); }

  Scaled restored(const Scaled& capped, const Magnitude& z) const {
    if (!any(df > 1e300)) return capped;
    Magnitude root_odds = z / sqrt(df);
    Real size = z.value().hi, root = root_odds.value().hi;
    Real drop = select(root < 1e100, 0.5 * size * log1p_ratio(root * root) * size, df * root_odds.log().hi);
    return select(df > 1e300 && size > 1e140, Scaled{1.0, -drop}, capped);
  }

  Scaled density(Real x) const {
    Magnitude z = size(x);
    Real rounded = z.value().rounded();
    // Where z overflows, the distance is taken in halves.
    Mask overflows = rounded == infinity;
    Scaled per_log = beta_saddle(0.5, 0.5 * finite_df(), point(z)).value();
    return restored(per_log.over(select(overflows, abs(0.5 * x - 0.5 * location), rounded))
                        .over(select(overflows, 2.0, scale)),
                    z);
  }
  Tail tail(Real x) const {
    Magnitude z = size(x);
    Tail both = beta_tail(0.5, 0.5 * finite_df(), point(z));
    return {select(both.is_lower, Scaled{0.5 - 0.5 * both.small_value()}, restored(both.small.times(0.5), z)),
            x < location};
  }
  Real quantile(Level level) const {
    Wide log_square = beta_quantile(0.5, 0.5 * finite_df(), Level::of(2.0 * level.small, uniformly(false)));
    Wide log_size = scaled(log_square, 0.5);
    Real sign = select(level.is_lower, -1.0, 1.0), z = select(level.small == 0.5, 0.0, sign * exp(log_size));
    Mask overflows = abs(z) == infinity;
    Real x = fma(scale, z, location);
    return any(overflows) ? select(overflows, far(sign, log_size), x) : x;
  }

  // location + scale factor e^power, which may be finite where e^power is not.
  // Frozen: a sampler reads this.
  DISTLIB_OUTLINE Real far(Real factor, Wide power) const {
    Binade size = binade_of(scale);
    return fma(2.0, times_exp(Binade{size.mantissa * factor, size.exponent - 1.0}, power), location);
  }

  // The held score of shape_scores.hpp, in 1 / df and in plain doubles for speed.
  Slopes<3> score(Real x) const {
    Real z = standardized(x, location, scale).hi, per_df = 1.0 / df, per_total = 1.0 / (df + 1.0);
    Real inverse = 1.0 / fma(per_df * z, z, 1.0), weight = (1.0 + per_df) * inverse, log_weight = log(weight);
    Real of_location = weight * z / scale, of_scale = (z - 1.0) * ((z + 1.0) * inverse);
    Mask far = !(inverse > 1e-280) && x == x;
    if (any(far)) {
      // The same with z^2 divided out, since even z may overflow.
      Real distance = 0.5 * x - 0.5 * location, per_square = square(0.5 * scale / distance);
      Real pull = (1.0 + per_df) / (per_df + per_square);
      log_weight = select(far, log(pull) - 2.0 * (log_ratio(abs(distance), scale) + ln2), log_weight);
      of_location = select(far, 0.5 * pull / distance, of_location);
      of_scale = select(far, (1.0 - per_square) / (per_df + per_square), of_scale);
    }
    Growth growth(-per_df * of_scale, log_weight);
    Real of_df = fma(shortfall_chord(2.0 * per_df, 2.0 * per_total), per_df * per_total,
                     -0.5 * growth.rise * growth.lag);
    return {-of_location, select(df == infinity, 0.0, of_df), of_location, of_scale / scale};
  }
  Slopes<3> velocity(Real x) const {
    Real of_size = beta_velocities<true>(BetaPoint::at(0.5, 0.5 * finite_df(), point(size(x)))).second;
    auto [unit, of_location, of_scale] = heavy_tailed_velocity(x, location, scale).by;
    return {unit, 0.5 * of_size / df * (of_scale * scale), of_location, of_scale};
  }
};

// The density has poles at the location plus and minus i scale sqrt(df).
inline Real smooth_reach(const StudentT& law, Real x) {
  return 0.5 * max(abs(x - law.location), law.scale * sqrt(law.df));
}

// Those may be nearer than an ulp of the location. So an interval that reaches towards it is moved to zero.
inline Scaled narrow_interval(const StudentT& law, Real x0, Real x1) {
  Real from = x0 - law.location, to = x1 - law.location;
  Real shift = select(8.0 * (x1 - x0) > abs(from) && is_finite(to), law.location, 0.0);
  return integrate_density(StudentT{{}, law.df, law.location - shift, law.scale}, x0 - shift, x1 - shift);
}

// One coordinate of a spherical t pair (Bailey 1994), which is Box and Muller's method with another radius.
struct PolarT {
  StudentT law;
  Real df, inverse_df;

  explicit PolarT(const StudentT& parameters)
      : law(parameters), df(min(1e100, law.df)), inverse_df(1.0 / df) {}
  Proposal propose(const Stream& stream) const {
    Block block = stream.block();
    Real u = refined_uniform_from(block.first, [&] { return stream.sub_draw(1).rare_block().first; });
    // The squared radius, df (u^(-2 / df) - 1), is in two factors so that it overflows no sooner than its
    // root.
    Real power = -log_of_normal(u) * inverse_df, excess = expm1(power);
    Real radius = sqrt(df * excess) * sqrt(excess + 2.0),
         cosine = circle_point(Real(1.0), block.second).first;
    Real x = fma(law.scale, radius * cosine, law.location);
    Mask shrinks_back = radius == infinity && law.scale < 1.0;
    if (__builtin_expect(any(shrinks_back), 0))
      x = select(shrinks_back, law.far(sqrt(df) * cosine, power), x);
    return {x, uniformly(true)};
  }
};

template <>
struct Sampling<StudentT> : SamplingByRejection<PolarT, 15> {};

DISTLIB_EXPORT_LAW(StudentT, df, location, scale);

}  // namespace distlib::DISTLIB_TARGET
