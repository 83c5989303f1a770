// Student's t law: T^2 / df is the odds of a beta variable with shapes 1/2 and df / 2.
#pragma once

#include "model/family.hpp"
#include "special/inverses.hpp"

namespace distlib::DISTLIB_TARGET {

struct StudentT : OnRealLine {
  Real df;

  Mask is_valid() const { return df >= 1e-300; }
  // A greater df changes nothing but the logarithms beyond 1e140, where `restored` puts it back.
  Real finite_df() const { return min(1e300, df); }
  // So near zero, the law is the same as at zero.
  static Real size(Real x) { return max(1e-200, abs(x)); }
  Split point(Real x) const { return split_at_odds(Magnitude::of(size(x)) * size(x) / finite_df()); }

  Scaled restored(const Scaled& capped, Real x) const {
    Mask differs = df > 1e300 && abs(x) > 1e140;
    if (!any(differs)) return capped;
    Real z = abs(x) / sqrt(df);
    Real drop = select(z < 1e100, 0.5 * x * log1p_ratio(z * z) * x, df * log(z));
    return select(differs, Scaled{1.0, -drop}, capped);
  }

  Scaled density(Real x) const {
    return restored(beta_saddle(0.5, 0.5 * finite_df(), point(x)).value().over(size(x)), x);
  }
  Tail tail(Real x) const {
    Tail both = beta_tail(0.5, 0.5 * finite_df(), point(x));
    return {select(both.is_lower, Scaled{0.5 - 0.5 * both.small_value()}, restored(both.small.times(0.5), x)),
            x < 0.0};
  }
  Real quantile(Level level) const {
    Wide log_square = beta_quantile(0.5, 0.5 * finite_df(), Level::of(2.0 * level.small, uniformly(false)));
    return select(level.small == 0.5, 0.0, negate_if(level.is_lower, exp(scaled(log_square, 0.5))));
  }
};

// The density has poles at plus and minus i sqrt(df).
inline Real smooth_reach(const StudentT& law, Real x) { return 0.5 * max(abs(x), sqrt(law.df)); }

// One coordinate of a spherical t pair (Bailey 1994), which is Box and Muller's method with another radius.
struct PolarT {
  Real df, inverse_df;

  explicit PolarT(const StudentT& law) : df(min(1e100, law.df)), inverse_df(1.0 / df) {}
  Proposal propose(const Stream& stream) const {
    Block block = stream.block();
    Real u = refined_uniform_from(block.first, [&] { return stream.sub_draw(1).rare_block().first; });
    // The squared radius, df (u^(-2 / df) - 1), is in two factors so that it overflows no sooner than its
    // root.
    Real excess = expm1(-log_of_normal(u) * inverse_df);
    return {circle_point(sqrt(df * excess) * sqrt(excess + 2.0), block.second).first, uniformly(true)};
  }
};

template <>
struct Sampling<StudentT> : SamplingByRejection<PolarT, 15> {};

DISTLIB_EXPORT_LAW(StudentT, df);

}  // namespace distlib::DISTLIB_TARGET
