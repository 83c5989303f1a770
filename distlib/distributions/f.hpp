// Fisher and Snedecor's F law: df1 F / df2 is the odds of a beta variable.
#pragma once

#include "model/family.hpp"
#include "random/gammas.hpp"
#include "special/inverses.hpp"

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
};

template <>
struct Sampling<FisherF> : SamplingByRejection<FromTwoGammas<FisherF>, 16> {};

DISTLIB_EXPORT_LAW(FisherF, df1, df2);

}  // namespace distlib::DISTLIB_TARGET
