// The negative binomial law, of the failures before the r-th success.
#pragma once

#include "../distributions/gamma.hpp"
#include "../distributions/poisson.hpp"

namespace distlib::DISTLIB_TARGET {

struct NegativeBinomial : Discrete {
  Real r, p;

  Mask is_valid() const { return is_shape(r) && p > 0.0 && p <= 1.0; }
  static Real lower() { return 0.0; }
  Real upper() const { return select(p == 1.0, 0.0, infinity); }

  // The sum of the two shapes must be finite.
  Real summable(Real k) const { return select(k + r == infinity, k - 2.0 * r, k); }

  Scaled density(Real k) const { return density(k, Split::at(p)); }
  Tail tail(Real k) const { return tail(k, Split::at(p)); }
  // These take p with more digits than a double has.
  Scaled density(Real k, const Split& success) const {
    Real positive = select(k == 0.0, 1.0, summable(k));
    Scaled mass = beta_saddle(r, positive, success).value().over(positive);
    return any(k == 0.0) ? select(k == 0.0, Scaled{1.0, success.x.log() * r}, mass) : mass;
  }
  // P(X <= k) = I_p(r, k + 1).
  Tail tail(Real k, const Split& success) const { return beta_tail(r, summable(k) + 1.0, success); }
  Real quantile(Level level) const {
    // The gamma law with the same three cumulants, which stays close however skewed this one is.
    Real q = 1.0 - p, shape = 4.0 * r * q / square(1.0 + q);
    Real excess = expm1(guess_gamma_quantile(shape, level)) * (2.0 / (1.0 + q));
    return ceil(r * q / p * (1.0 + excess) - 0.5);
  }

  // `excess` is k p - r (1 - p).
  Real score_of_r(Real k, Real excess, Real log_p) const {
    return Growth(excess / r, log_p + log_ratio(r + k, r)).log + shortfall_drop(r, k) / r;
  }
  Slopes<2> score(Real k) const {
    Wide q = exact_sum(1.0, -p);
    return {0.0, score_of_r(k, (exact_product(k, p) - q * r).hi, log(p)), opposed_quotients(r, p, k, q)};
  }
  Slopes<2> velocity(Real k) const {
    Real of_r = beta_velocities<false>(BetaPoint::at(r, only_if(k >= 0.0, k + 1.0), Split::at(p))).first;
    return {k, times_or_zero(1.0 - p, (k + r) / r * of_r), -(k + r) / p};
  }
};

// A Poisson variable whose rate is a gamma variable. Both stages finish within the one proposal.
struct GammaPoisson {
  FromGamma<Gamma> rates;

  explicit GammaPoisson(const NegativeBinomial& law)
      : rates(Gamma{{}, law.r, max((1.0 - law.p) / law.p, 0x1p-1074)}) {}
  Proposal propose(const Stream& stream) const {
    Poisson poisson{{}, draw_until_accepted(rates, stream, rates.law.shape > 0.0)};
    Mask small = PoissonCounts::applies(poisson), large = poisson.is_valid() && !small;
    Real count = not_a_number;
    if (any(large)) count = draw_until_accepted(PoissonRejection(poisson), stream.sub_draw(3), large);
    if (any(small)) {
      Real u = only_if(small, uniforms_from(stream.sub_draw(2)).first);
      count = select(small, CountInversion<PoissonCounts>(poisson)(u), count);
    }
    return {count, uniformly(true)};
  }
};

template <>
struct Sampling<NegativeBinomial> : SamplingByRejection<GammaPoisson, 7> {};

DISTLIB_EXPORT_LAW(NegativeBinomial, r, p);

}  // namespace distlib::DISTLIB_TARGET
