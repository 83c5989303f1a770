// The chi-squared law.
#pragma once

#include "../distributions/gamma.hpp"

namespace distlib::DISTLIB_TARGET {

struct ChiSquared : OnHalfLine {
  Real df;

  // Frozen: a sampler reads this.
  Gamma gamma() const { return {{}, 0.5 * df, 2.0}; }
  Mask is_valid() const { return is_shape(df); }
  Scaled density(Real x) const { return gamma().density(x); }
  Tail tail(Real x) const { return gamma().tail(x); }
  Real quantile(Level level) const { return gamma().quantile(level); }

  Real gamma_shape() const { return gamma().shape; }
  Real from_gamma(GammaVariate variate) const { return gamma().from_gamma(variate); }

  static Slopes<1> per_df(const Slopes<2>& slopes) { return {slopes.by[0], 0.5 * slopes.by[1]}; }
  Slopes<1> score(Real x) const { return per_df(gamma().score(x)); }
  Slopes<1> velocity(Real x) const { return per_df(gamma().velocity(x)); }
};

template <>
struct Sampling<ChiSquared> : SamplingByRejection<FromGamma<ChiSquared>, 12> {};

DISTLIB_EXPORT_LAW(ChiSquared, df);

}  // namespace distlib::DISTLIB_TARGET
