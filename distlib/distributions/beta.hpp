// The beta law.
#pragma once

#include "../kernels/family.hpp"
#include "../random/gammas.hpp"
#include "../special/inverses.hpp"
#include "../special/shape_velocities.hpp"

namespace distlib::DISTLIB_TARGET {

struct Beta : Continuous {
  Real alpha, beta;

  Mask is_valid() const { return is_shape(alpha) && is_shape(beta); }
  static Real lower() { return 0.0; }
  static Real upper() { return 1.0; }

  Scaled density(Real x) const {
    Scaled inside = beta_saddle(alpha, beta, Split::at(x)).value().over(x * (1.0 - x));
    Scaled at_end = density_at_end(select(x == 0.0, alpha, beta), Scaled::of(select(x == 0.0, beta, alpha)));
    return select(x == 0.0 || x == 1.0 || (alpha == 1.0 && beta == 1.0), at_end, inside);
  }
  Tail tail(Real x) const { return beta_tail(alpha, beta, Split::at(x)); }
  Real quantile(Level level) const {
    return split_at_odds(Magnitude::exp(beta_quantile(alpha, beta, level)) * alpha / beta).x.value.rounded();
  }

  Pair<Real> gamma_shapes() const { return {alpha, beta}; }
  Real from_gammas(GammaVariate first, GammaVariate second) const {
    return first.value / (first.value + times_factor(second.value, second.log_factor - first.log_factor));
  }

  Slopes<2> score(Real x) const {
    Pair<Real> scores = BetaPoint::at(alpha, beta, Split::at(x)).scores<false>();
    return {opposed_quotients(exact_sum(alpha, -1.0), x, exact_sum(beta, -1.0), exact_sum(1.0, -x)),
            scores.first / alpha, scores.second / beta};
  }
  Slopes<2> velocity(Real x) const {
    Real unit = x * (1.0 - x);
    Pair<Real> velocities =
        beta_velocities<false>(BetaPoint::at(alpha, beta, Split::at(only_if(unit > 0.0, x))));
    return {unit, velocities.first / alpha, velocities.second / beta};
  }
};

// The pole at one is approached in a mirror, where doubles are dense.
inline Scaled narrow_interval(const Beta& law, Real x0, Real x1) {
  return integrate_density(law, x0, min(0.5, x1)) +
         integrate_density(Beta{{}, law.beta, law.alpha}, 1.0 - x1, 1.0 - max(0.5, x0));
}

template <>
struct Sampling<Beta> : SamplingByRejection<FromTwoGammas<Beta>, 14> {};

DISTLIB_EXPORT_LAW(Beta, alpha, beta);

}  // namespace distlib::DISTLIB_TARGET
