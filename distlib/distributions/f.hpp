// Fisher and Snedecor's F law: df1 F / df2 is the odds of a beta variable.
#pragma once

#include "../kernels/family.hpp"
#include "../random/gammas.hpp"
#include "../special/inverses.hpp"
#include "../special/shape_velocities.hpp"

namespace distlib::DISTLIB_TARGET {

struct FisherF : OnHalfLine {
  Real df1, df2;

  Mask is_valid() const { return is_shape(df1) && is_shape(df2); }
  Split point(Real x) const { return split_at_odds(Magnitude::of(x) * df1 / df2); }
  Scaled density(Real x) const {
    return select(x == 0.0, density_at_end(0.5 * df1, {1.0}),
                  beta_saddle(0.5 * df1, 0.5 * df2, point(x)).value().over(x));
  }
  Tail tail(Real x) const { return beta_tail(0.5 * df1, 0.5 * df2, point(x)); }
  Real quantile(Level level) const { return exp(beta_quantile(0.5 * df1, 0.5 * df2, level)); }

  Pair<Real> gamma_shapes() const { return {0.5 * df1, 0.5 * df2}; }
  Real from_gammas(GammaVariate first, GammaVariate second) const {
    // Each variate is paired with its own size, and the two quotients are kept in range.
    Real top = min(first.value / df1, 1e150), bottom = min(second.value / df2, 1e150);
    return times_factor(top / bottom, first.log_factor - second.log_factor);
  }

  // The slope in x, where the first shape may have been raised.
  Real slope(const BetaPoint& at, Real x) const {
    Mask flat = at.a < 2.0;
    return slope_from_zero(select(flat, (at.a - 1.0) * at.y, at.gap), select(flat, (at.b + 1.0) * at.x, 1.0),
                           x, (at.b + 1.0) * (df1 / df2));
  }
  Slopes<2> score(Real x) const {
    BetaPoint at = BetaPoint::at(0.5 * df1, 0.5 * df2, point(x));
    Pair<Real> scores = at.scores<true>();
    return {slope(at, x), scores.first / df1, scores.second / df2};
  }
  Slopes<2> velocity(Real x) const {
    Pair<Real> velocities = beta_velocities<true>(BetaPoint::at(0.5 * df1, 0.5 * df2, point(x)));
    return {x, velocities.first / df1, velocities.second / df2};
  }
};

template <>
struct Sampling<FisherF> : SamplingByRejection<FromTwoGammas<FisherF>, 16> {};

DISTLIB_EXPORT_LAW(FisherF, df1, df2);

}  // namespace distlib::DISTLIB_TARGET
