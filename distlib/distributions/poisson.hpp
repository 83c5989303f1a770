// The Poisson law.
#pragma once

#include "../kernels/family.hpp"
#include "../random/counts.hpp"
#include "../random/transformed_hat.hpp"
#include "../special/gamma.hpp"

namespace distlib::DISTLIB_TARGET {

struct Poisson : Discrete {
  Real rate;

  Mask is_valid() const { return is_between(rate, 0.0, 1e300); }
  static Real lower() { return 0.0; }
  Real upper() const { return select(rate == 0.0, 0.0, infinity); }

  Scaled density(Real k) const {
    Real positive = select(k == 0.0, 1.0, k);
    return select(k == 0.0, Scaled{1.0, -rate},
                  gamma_saddle(positive, argument(rate)).value().over(positive));
  }
  // P(X > k) = P(k + 1, rate).
  Tail tail(Real k) const { return gamma_tail(k + 1.0, argument(rate)).mirrored(); }
  Real quantile(Level level) const { return guess_count(level, rate, rate, 1.0); }

  Slopes<1> score(Real k) const { return {0.0, select(k == 0.0, -1.0, (k - rate) / rate)}; }
  static Slopes<1> velocity(Real k) { return {k, 1.0}; }
};

struct PoissonCounts {
  MassRecurrence<LinearRatio> masses;

  static Mask applies(const Poisson& law) { return law.rate < inversion_mean_limit; }
  explicit PoissonCounts(const Poisson& law) : masses{exp(-law.rate), {law.rate, 0.0}} {}
  static Real value(Real count) { return count; }
};

// PTRS (Hormann 1993b).
struct PoissonRejection {
  Real rate, mode, sigma;
  TransformedHat hat;
  MassBounds bounds;

  explicit PoissonRejection(const Poisson& law)
      : rate(law.rate),
        mode(floor(rate)),
        sigma(sqrt(rate)),
        bounds(rate, 0.0, (mode - rate) + 0.5, 1.0 / 24) {
    Real b = fma(2.53, sigma, 0.931);
    // With the shift of 0.43 that is often used instead, the masses poke through the hat by up to 0.5%.
    hat = {fma(0.02483, b, -0.059), b, (rate - mode) + 0.445, 0.9277 - 3.6224 / (b - 2.0),
           1.1239 + 1.1328 / (b - 3.4)};
  }

  HatProposal propose(const Stream& stream) const {
    HatProposal proposal = hat.propose(stream);
    proposal.value += mode;
    return proposal;
  }

  Verdict screen(const HatProposal& proposal) const {
    return bounds.judge(proposal.memo.offset, proposal.memo.height * (sigma * (1 / inverse_sqrt_two_pi)));
  }

  Mask accepts(const HatProposal& proposal) const {
    Real k = proposal.value, penalty = poisson_penalty(k + 1.0, rate, (k - rate) + 1.0);
    return k >= 0.0 && 2 * pi * square(proposal.memo.height * rate) <= (k + 1.0) * exp(-2.0 * penalty);
  }
};

template <>
struct Sampling<Poisson> : SamplingOfCounts<PoissonCounts, PoissonRejection, 5> {};

DISTLIB_EXPORT_LAW(Poisson, rate);

}  // namespace distlib::DISTLIB_TARGET
