// The laws of trials by the log odds of success, which keep both p and 1 - p however near one either is.
// Each draws from its namesake's stream, in the same way.
#pragma once

#include "../distributions/bernoulli.hpp"
#include "../distributions/binomial.hpp"
#include "../distributions/geometric.hpp"
#include "../distributions/negative_binomial.hpp"
#include "../special/beta.hpp"

// Makes the kernels of DISTLIB_EXPORT_LAW, but no family for Numba or for users' own programs.
#define DISTLIB_EXPORT_FORM DISTLIB_EXPORT_LAW

namespace distlib::DISTLIB_TARGET {

inline Real sigmoid(Real logits) {
  Real odds = exp(-abs(logits));
  return select(logits > 0.0, 1.0, odds) / (1.0 + odds);
}

inline Split split_at_logits(Real logits) {
  Wide odds = exp(-abs(logits)), rarer = odds / (odds + 1.0);
  return Split{{rarer, -abs(logits)}, {1.0 - rarer, Wide(0.0)}}.swapped_if(logits > 0.0);
}

struct BernoulliByLogits : Discrete {
  Real logits;

  Mask is_valid() const { return logits == logits; }
  Real lower() const { return select(logits == infinity, 1.0, 0.0); }
  Real upper() const { return select(logits == -infinity, 0.0, 1.0); }

  Scaled density(Real k) const { return tail(k).side(k == 0.0); }
  Tail tail(Real) const {
    Real size = abs(logits);
    return {select(size == infinity, Scaled{0.0}, Scaled{sigmoid(size), -size}), logits > 0.0};
  }
  static Real quantile(Level) { return 0.0; }

  Slopes<1> score(Real k) const { return {0.0, negate_if(k == 0.0, sigmoid(negate_if(k != 0.0, logits)))}; }
  // The rarer outcome's mass is the divisor, so that the velocity cannot underflow.
  Slopes<1> velocity(Real k) const {
    return {select(logits > 0.0, 0.0, 1.0), select(k == 0.0, sigmoid(abs(logits)), 0.0)};
  }
};

struct BernoulliByLogitsSampler : BernoulliSampler {
  explicit BernoulliByLogitsSampler(const BernoulliByLogits& law)
      : BernoulliSampler(Bernoulli{{}, sigmoid(law.logits)}) {}
};

template <>
struct Sampling<BernoulliByLogits> : Sampling<Bernoulli> {
  using Direct = BernoulliByLogitsSampler;
};

struct BinomialByLogits : Discrete {
  Real n, logits;

  Mask is_valid() const { return is_count(n) && logits == logits; }
  Real lower() const { return select(logits == infinity, n, 0.0); }
  Real upper() const { return select(logits == -infinity, 0.0, n); }

  Binomial of_rarer() const { return {{}, n, sigmoid(-abs(logits))}; }
  Scaled density(Real k) const { return binomial_mass(k, n, split_at_logits(logits)); }
  Tail tail(Real k) const { return beta_tail(k + 1.0, n - k, split_at_logits(logits)).mirrored(); }
  Real quantile(Level level) const { return Binomial{{}, n, sigmoid(logits)}.quantile(level); }

  Slopes<2> score(Real k) const {
    Split p = split_at_logits(logits);
    return {0.0, 0.0, (p.y.value * k - p.x.value * (n - k)).hi};
  }
  Slopes<2> velocity(Real k) const {
    Real count = select(logits > 0.0, n - k, k + 1.0);
    return {select(logits > 0.0, k, k + 1.0), 0.0, select(k < n, count * sigmoid(abs(logits)), 0.0)};
  }
};

template <class Sampler>
struct OfRarerOutcome : Sampler {
  static Mask applies(const BinomialByLogits& law) { return BinomialCounts::applies(law.of_rarer()); }
  explicit OfRarerOutcome(const BinomialByLogits& law) : Sampler(law.of_rarer()) {
    this->origin = select(law.logits > 0.0, law.n, 0.0),
    this->direction = select(law.logits > 0.0, -1.0, 1.0);
  }
};

template <>
struct Sampling<BinomialByLogits>
    : SamplingOfCounts<OfRarerOutcome<BinomialCounts>, OfRarerOutcome<BinomialRejection>,
                       Sampling<Binomial>::family_number> {};

struct NegativeBinomialByLogits : Discrete {
  Real r, logits;

  Mask is_valid() const { return is_shape(r) && logits > -infinity; }
  static Real lower() { return 0.0; }
  Real upper() const { return select(logits == infinity, 0.0, infinity); }

  NegativeBinomial rounded() const { return {{}, r, max(sigmoid(logits), least_normal)}; }
  Scaled density(Real k) const { return rounded().density(k, split_at_logits(logits)); }
  Tail tail(Real k) const { return rounded().tail(k, split_at_logits(logits)); }
  Real quantile(Level level) const { return rounded().quantile(level); }

  Slopes<2> score(Real k) const {
    Split p = split_at_logits(logits);
    Real excess = (p.x.value * k - p.y.value * r).hi;
    return {0.0, rounded().score_of_r(k, excess, p.x.log().hi), -excess};
  }
  Slopes<2> velocity(Real k) const {
    BetaPoint point = BetaPoint::at(r, only_if(k >= 0.0, k + 1.0), split_at_logits(logits));
    return {k + 1.0, (k + 1.0) / r * beta_velocities<false>(point).first, -(k + 1.0)};
  }
};

struct NegativeBinomialByLogitsSampler : GammaPoisson {
  explicit NegativeBinomialByLogitsSampler(const NegativeBinomialByLogits& law)
      : GammaPoisson(law.rounded()) {
    rates.law.scale = clamp(exp(-law.logits), 0x1p-1074, greatest_double);
  }
};

template <>
struct Sampling<NegativeBinomialByLogits>
    : SamplingByRejection<NegativeBinomialByLogitsSampler, Sampling<NegativeBinomial>::family_number> {};

struct GeometricByLogits : Discrete {
  Real logits;

  NegativeBinomialByLogits general() const { return {{}, 1.0, logits}; }
  Mask is_valid() const { return general().is_valid(); }
  static Real lower() { return 0.0; }
  Real upper() const { return general().upper(); }

  Real log_failure() const { return -(max(logits, 0.0) + log1p(exp(-abs(logits)))); }
  Scaled density(Real k) const { return general().density(k); }
  Tail tail(Real k) const { return general().tail(k); }
  Real quantile(Level level) const { return floor(level.log_above() / log_failure()); }

  Slopes<1> score(Real k) const { return {0.0, general().score(k).by[2]}; }
  static Slopes<1> velocity(Real k) { return {k + 1.0, -(k + 1.0)}; }
};

struct GeometricByLogitsSampler : GeometricSampler {
  explicit GeometricByLogitsSampler(const GeometricByLogits& law) : GeometricSampler(Geometric{{}, 0.5}) {
    scale = -1.0 / law.log_failure();
  }
};

template <>
struct Sampling<GeometricByLogits> : Sampling<Geometric> {
  using Direct = GeometricByLogitsSampler;
};

DISTLIB_EXPORT_FORM(BernoulliByLogits, logits);
DISTLIB_EXPORT_FORM(BinomialByLogits, n, logits);
DISTLIB_EXPORT_FORM(GeometricByLogits, logits);
DISTLIB_EXPORT_FORM(NegativeBinomialByLogits, r, logits);

}  // namespace distlib::DISTLIB_TARGET
