// The negative binomial law by its mean and its dispersion, which reaches the Poisson law at zero.
#pragma once

#include "../distributions/negative_binomial.hpp"

namespace distlib::DISTLIB_TARGET {

struct OverdispersedPoisson : Discrete {
  Real mu, dispersion;

  Mask is_valid() const { return is_between(mu, 0.0, 1e300) && is_between(dispersion, 0.0, 1e300); }
  static Real lower() { return 0.0; }
  Real upper() const { return select(mu == 0.0, 0.0, infinity); }

  // The dispersion changes the logarithm of a mass by at most about this share of itself.
  Mask is_poisson_at(Real k) const {
    return dispersion * max(k + 1.0, mu) < 0x1p-70 || dispersion < 1e-300 || mu == 0.0;
  }
  Real shape() const { return 1.0 / max(dispersion, 1e-300); }
  Real summable(Real k) const { return NegativeBinomial{{}, shape(), 0.5}.summable(k); }
  // The negative binomial's p. It comes from the rounded shape, so that the mean is not rounded.
  Split success() const { return split_at_odds(Magnitude::of(shape()) / mu); }
  BetaSaddle saddle(Wide count, const Split& p) const;

  Scaled density(Real k) const {
    Mask plain = is_poisson_at(k);
    Scaled mass{not_a_number};
    if (any(plain)) mass = Poisson{{}, mu}.density(k);
    if (all(plain)) return mass;
    Split p = success();
    Real r = shape(), positive = select(k == 0.0, 1.0, summable(k)), odds = mu * dispersion;
    Scaled mixed = saddle(positive, p).value().over(positive);
    if (any(k == 0.0)) {
      // Two doubles hold too little of a p that is this near to one.
      Wide series = exact_sum(-mu, mu * odds * fma(odds, -one_third, 0.5));
      mixed = select(k == 0.0, Scaled{1.0, select(odds < 0x1p-30, series, p.x.log() * r)}, mixed);
    }
    return select(plain, mass, mixed);
  }
  Tail tail(Real k) const {
    Mask plain = is_poisson_at(k);
    Tail tail{{not_a_number}, plain};
    if (any(plain)) tail = Poisson{{}, mu}.tail(only_if(plain, k));
    if (all(plain)) return tail;
    Split p = success();
    Wide next = exact_sum(only_if(!plain, summable(k)), 1.0);
    return select(plain, tail, beta_tail(shape(), next.hi, p, saddle(next, p)));
  }
  Real quantile(Level level) const {
    // The gamma law with the same three cumulants.
    Real p = 1.0 / fma(mu, dispersion, 1.0), spread = 2.0 / (2.0 - p);
    Real matched = select(p < 0.5, shape() * (1.0 - p), mu * p) * square(spread);
    return ceil(mu * fma(expm1(guess_gamma_quantile(matched, level)), spread, 1.0) - 0.5);
  }

  // The held score of shape_scores.hpp, written in the dispersion so that it holds at zero.
  Slopes<2> score(Real k) const {
    // At one, the two terms would cancel for a small mean. That mass is the one at zero times mu p.
    Real count = select(k == 1.0, 0.0, k), p = 1.0 / fma(mu, dispersion, 1.0), excess = (count - mu) * p;
    Real raised = fma(count, dispersion, 1.0), lowered = 1.0 / raised;
    Growth growth(dispersion * excess, log(raised * p));
    Real of_dispersion = excess * growth.curve * excess -
                         shortfall_chord(dispersion, dispersion * lowered) * (count * lowered);
    return {0.0, select(k == 0.0, -p, (k - mu) / mu * p), of_dispersion - select(k == 1.0, mu * p, 0.0)};
  }
  Slopes<2> velocity(Real k) const {
    Real r = min(shape(), 0x1p70 * max(k + 1.0, mu)), of_mu = (r + k) / (r + mu);
    Split p = split_at_odds(Magnitude::of(r) / mu);
    Real of_r = beta_velocities<true>(BetaPoint::at(r, only_if(k >= 0.0, k + 1.0), p)).first;
    return {k, of_mu, times_or_zero(mu, -of_mu * (r * of_r))};
  }
};

// beta_saddle(shape, count, p), with its gap taken from the mean. Two doubles of p cannot place a narrow law.
DISTLIB_OUTLINE BetaSaddle OverdispersedPoisson::saddle(Wide count, const Split& p) const {
  Real r = shape(), k = count.hi;
  Wide total = count + r;
  Wide gap = select(p.x.is_tiny(), r - p.x.value * count, p.x.value * (mu - count));
  return {gap, loose_sum(deviance(r, total, p.x, gap), deviance(k, total, p.y, -gap)),
          stirling_error(total.hi) - stirling_error(r) - stirling_error(k),
          min(r, k) * (max(r, k) / total.hi)};
}

// The negative binomial's sampler, with a scale that no probability has rounded.
struct OverdispersedPoissonSampler : GammaPoisson {
  // From a shape of 2^120 on, every gamma variate rounds to its mean.
  explicit OverdispersedPoissonSampler(const OverdispersedPoisson& law)
      : GammaPoisson(NegativeBinomial{{}, 1.0 / max(law.dispersion, 0x1p-120), 0.5}) {
    rates.law.scale = clamp(law.mu * max(law.dispersion, 0x1p-120), least_normal, greatest_double);
  }
};

template <>
struct Sampling<OverdispersedPoisson> : SamplingByRejection<OverdispersedPoissonSampler, 32> {};

DISTLIB_EXPORT_LAW(OverdispersedPoisson, mu, dispersion);

}  // namespace distlib::DISTLIB_TARGET
