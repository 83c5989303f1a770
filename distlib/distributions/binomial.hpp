// The binomial law.
#pragma once

#include "../kernels/family.hpp"
#include "../random/counts.hpp"
#include "../random/transformed_hat.hpp"
#include "../special/beta.hpp"

namespace distlib::DISTLIB_TARGET {

struct Binomial : Discrete {
  Real n, p;

  Mask is_valid() const { return is_count(n) && is_between(p, 0.0, 1.0); }
  Real lower() const { return select(p == 1.0, n, 0.0); }
  Real upper() const { return select(p == 0.0, 0.0, n); }

  Scaled density(Real k) const { return binomial_mass(k, n, Split::at(p)); }
  Tail tail(Real k) const {
    // P(X > k) = I_p(k + 1, n - k).
    return beta_tail(k + 1.0, n - k, Split::at(p)).mirrored();
  }
  Real quantile(Level level) const { return guess_count(level, n * p, n * p * (1.0 - p), 1.0 - 2.0 * p); }

  Slopes<2> score(Real k) const { return {0.0, 0.0, opposed_quotients(k, p, n - k, exact_sum(1.0, -p))}; }
  // Of the two masses, this is the one that is left at the nearer edge of p.
  Slopes<2> velocity(Real k) const {
    return {select(p > 0.5, k + 1.0, k), 0.0,
            select(k < n, select(p > 0.5, (k + 1.0) / p, (n - k) / (1.0 - p)), 0.0)};
  }
};

// Both samplers count the rarer outcome, and subtract from n if that is failure.
struct RarerOutcome {
  Real n, p;
  Real origin, direction;

  explicit RarerOutcome(const Binomial& law)
      : n(law.n),
        p(min(law.p, 1.0 - law.p)),
        origin(select(law.p > 0.5, n, 0.0)),
        direction(select(law.p > 0.5, -1.0, 1.0)) {}
  Real successes(Real count) const { return fma(direction, count, origin); }
  Real count(Real successes) const { return direction * (successes - origin); }
};

struct BinomialCounts : RarerOutcome {
  MassRecurrence<LinearRatio> masses;

  static Mask applies(const Binomial& law) { return law.n * RarerOutcome(law).p < inversion_mean_limit; }
  explicit BinomialCounts(const Binomial& law) : RarerOutcome(law), masses(first_mass()) {}
  Real value(Real count) const { return successes(min(count, n)); }

 private:
  MassRecurrence<LinearRatio> first_mass() const {
    // The second term restores what rounding 1 - p lost, which for a tiny p is everything.
    Real q = 1.0 - p, inverse = 1.0 / q;
    return {exp(n * fma((1.0 - q) - p, inverse, log_of_normal(q))), {(n + 1.0) * (p * inverse), p * inverse}};
  }
};

// BTRS (Hormann 1993a).
struct BinomialRejection : RarerOutcome {
  Real mode;
  TransformedHat hat;
  MassBounds bounds;

  explicit BinomialRejection(const Binomial& law)
      : RarerOutcome(law),
        mode(floor(fma(n, p, p))),
        bounds((n + 1.0) * p * (1.0 - p), p, deviation(mode), 0.5 * square(deviation(mode))) {
    Real sigma = sqrt(n * p * (1.0 - p)), b = fma(2.53, sigma, 1.15), inverse = 1.0 / b;
    hat = {fma(0.0248, b, fma(0.01, p, -0.0873)), b, fma(n, p, -mode) + 0.5, fma(-4.2, inverse, 0.92),
           fma(5.1, inverse, 2.83) * sigma};
  }

  HatProposal propose(const Stream& stream) const {
    HatProposal proposal = hat.propose(stream);
    proposal.value = successes(mode + proposal.value);
    return proposal;
  }

  Verdict screen(const HatProposal& proposal) const {
    return bounds.judge(proposal.memo.offset, proposal.memo.height);
  }

  // The mass is proportional to a product of two Poisson masses.
  Mask accepts(const HatProposal& proposal) const {
    Real k = count(proposal.value);
    Real ratio = exp(2.0 * (penalty(mode) - penalty(k)));
    return is_between(k, 0.0, n) && square(proposal.memo.height) * product(mode) <= ratio * product(k);
  }

 private:
  Real deviation(Real k) const { return fma(-n, p, k) + (0.5 - p); }
  Real product(Real k) const { return (k + 1.0) * (n - k + 1.0); }
  Real penalty(Real k) const {
    Real gap = fma(-n, p, k) + fma(-2.0, p, 1.0);
    return poisson_penalty(k + 1.0, (n + 2.0) * p, gap) +
           poisson_penalty(n - k + 1.0, (n + 2.0) * (1.0 - p), -gap);
  }
};

template <>
struct Sampling<Binomial> : SamplingOfCounts<BinomialCounts, BinomialRejection, 1> {};

DISTLIB_EXPORT_LAW(Binomial, n, p);

}  // namespace distlib::DISTLIB_TARGET
