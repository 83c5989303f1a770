// The noncentral F law: df1 F / df2 is the odds of a Poisson mixture of beta variables.
#pragma once

#include "../distributions/f.hpp"
#include "../kernels/count_mixture.hpp"
#include "../random/noncentral.hpp"
#include "../special/noncentral_beta.hpp"
#include "../special/power_law.hpp"

namespace distlib::DISTLIB_TARGET {

struct NoncentralF : OnHalfLine {
  Real df1, df2, noncentrality;

  Mask is_valid() const {
    return is_mixed_df(df1) && is_mixed_df(df2) && is_between(noncentrality, 0.0, 1e15);
  }
  NoncentralBeta mixture(const Magnitude& x) const {
    return {0.5 * df1, 0.5 * df2, 0.5 * noncentrality, x * df1 / df2};
  }
  Real numerator_mean() const { return 1.0 + noncentrality / df1; }
  DISTLIB_OUTLINE Probe probe(const Magnitude& x) const {
    Mask lower = x.value().hi < numerator_mean();
    MixtureSums sums =
        on_smaller_side(lower, [&](Mask side) { return mixture(x).sums(0, side, Wanted::tail); });
    return {{sums.tail, lower}, sums.density, sums.bend};
  }

  Scaled density(Real x) const {
    MixtureSums sums = mixture(Magnitude::of(only_if(x > 0.0, x))).sums(0, uniformly(true), Wanted::density);
    return select(x == 0.0, density_at_end(0.5 * df1, {1.0, -0.5 * noncentrality}), sums.density.over(x));
  }
  Tail tail(Real x) const { return probe(Magnitude::of(x)).tail; }
  Real quantile(Level level) const {
    // The guess takes the numerator for the gamma variable with its mean and variance (Patnaik 1949).
    Real total = df1 + noncentrality, a = 0.5 * total * (total / (total + noncentrality)), b = 0.5 * df2;
    Real guess = negate_if(a > b, guess_beta_quantile(min(a, b), max(a, b), level.mirrored_if(a > b)));
    auto point = [&](Wide t) { return Magnitude::exp(t) * numerator_mean(); };
    // The lower tail can be much wider than that gamma variable's.
    Real spread = log_spread(min(a, b)) + select(level.is_lower, noncentrality / total, 0.0);
    return point(find_root(level, guess, spread, [&](Wide t) { return probe(point(t)); })).value().hi;
  }

  // `slopes_at` takes a component's point and its j.
  template <class SlopesAt>
  Slopes<3> mean_slopes(Real x, SlopesAt slopes_at) const {
    NoncentralBeta laws = mixture(Magnitude::of(x));
    Split point = split_at_odds(laws.odds);
    Real peak = laws.peak_at(point.x.value.hi, point.x.value.hi * laws.b);
    return mean_over_counts<3>(
        laws.rate.hi, peak, [&](Real j) { return beta_saddle(laws.a + j, laws.b, point).value(); },
        [&](Real j) { return slopes_at(BetaPoint::at(laws.a + j, laws.b, point), j); });
  }
  Slopes<3> score(Real x) const {
    Slopes<3> slopes = mean_slopes(x, [&](const BetaPoint& at, Real j) {
      Pair<Real> scores = at.scores<true>();
      return Slopes<3>{FisherF{{}, df1, df2}.slope(at, x), fma(0.5, scores.first, at.gap * j / df1) / at.a,
                       scores.second / df2, -0.5 * at.gap / at.a};
    });
    // At zero only the first component is left, but the second still adds to the slope in x.
    slopes.by[0] += select(x == 0.0, 0.5 * noncentrality * (1.0 + df1 / df2), 0.0);
    return slopes;
  }
  Slopes<3> velocity(Real x) const {
    Slopes<3> slopes = mean_slopes(only_if(x > 0.0, x), [&](const BetaPoint& at, Real j) {
      Pair<Real> velocities = beta_velocities<true>(at);
      return Slopes<3>{0.0, fma(0.5, velocities.first, -j / df1) / at.a, velocities.second / df2, 0.5 / at.a};
    });
    slopes.by[0] = x;
    return slopes;
  }
};

// With small degrees of freedom, the density can rise steeply where the tail hardly moves.
inline Real smooth_reach(const NoncentralF&, Real x) { return 0.25 * x; }

inline Scaled narrow_interval(const NoncentralF& law, Real x0, Real x1) {
  // Beyond these, each tail is a power to 1e-18.
  Real total = law.df1 + law.df2, low = 1e-18 * (law.df2 / total) / (1.0 + law.df1 + law.noncentrality);
  Real high = 1e18 * law.df2 * ((1.0 + total + law.noncentrality) / law.df1);
  return power_law_mass(law, min(low, x1), max(0.0, x0), 0.5 * law.df1, x0 < low) +
         integrate_density(law, max(low, x0), min(high, x1)) +
         power_law_mass(law, max(high, x0), x1, 0.5 * law.df2, x1 > high && x0 == x0);
}

// The central law's two gamma variates, with the noncentrality's excess added to the first.
struct RaisedGammaRatio : FromTwoGammas<FisherF> {
  Real noncentrality;

  explicit RaisedGammaRatio(const NoncentralF& raised)
      : FromTwoGammas(FisherF{{}, raised.df1, raised.df2}), noncentrality(raised.noncentrality) {}
  auto propose(const Stream& stream, const GammaTrial& trial) const {
    return propose_gammas(stream, trial, [&](const GammaVariate* gammas) {
      Real excess = noncentral_excess(noncentrality, normals_from(stream.sub_draw(2)), stream.sub_draw(2));
      auto [value, log_factor] = gammas[0];
      GammaVariate raised{
          select(excess > 0.0, fma(value, times_factor(1.0, log_factor), 0.5 * excess), value),
          select(excess > 0.0, 0.0, log_factor)};
      return law.from_gammas(raised, gammas[1]);
    });
  }
};

template <>
struct Sampling<NoncentralF> : SamplingByRejection<RaisedGammaRatio, 48> {};

// By bisection in log x, for where the density of log x rises as fast as x does.
inline Real noncentral_f_mode(Real df1, Real df2, Real noncentrality) {
  NoncentralF law{{}, df1, df2, noncentrality};
  Mask at_zero = df1 < 2.0 || (df1 == 2.0 && noncentrality <= 2.0);
  Real high = only_if(law.is_valid() && !at_zero, law.numerator_mean()), low = 1e-30 * high;
  DISTLIB_KEEP_LOOP
  for (int round = 0; round < 60; ++round) {
    Real x = sqrt(low * high);
    Mask rises = law.mixture(Magnitude::of(x)).sums(0, uniformly(true), Wanted::density).bend > 1.0;
    low = select(rises, x, low), high = select(rises, high, x);
  }
  return select(at_zero, 0.0, high);
}

DISTLIB_EXPORT_LAW(NoncentralF, df1, df2, noncentrality);
DISTLIB_EXPORT_FUNCTION(noncentral_f_mode);

}  // namespace distlib::DISTLIB_TARGET
