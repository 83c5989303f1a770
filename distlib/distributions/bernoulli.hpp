// The Bernoulli law.
#pragma once

#include "../kernels/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct Bernoulli : Discrete {
  Real p;

  Mask is_valid() const { return is_between(p, 0.0, 1.0); }
  Real lower() const { return select(p == 1.0, 1.0, 0.0); }
  Real upper() const { return select(p == 0.0, 0.0, 1.0); }

  Scaled density(Real k) const { return tail(k).side(k == 0.0); }
  // Only zero has two tails. From one half on, 1 - p is exact.
  Tail tail(Real) const { return {{min(p, 1.0 - p)}, p > 0.5}; }
  static Real quantile(Level) { return 0.0; }

  Slopes<1> score(Real k) const { return {0.0, 1.0 / select(k == 0.0, p - 1.0, p)}; }
  Slopes<1> velocity(Real k) const {
    return {select(p > 0.5, 1.0, 0.0), select(k == 0.0, 1.0 / max(p, 1.0 - p), 0.0)};
  }
};

struct BernoulliSampler {
  using Source = UniformSource;
  Real p;
  explicit BernoulliSampler(const Bernoulli& law) : p(law.p) {}
  Real operator()(Real u) const { return select(u < p, 1.0, 0.0); }
};

template <>
struct Sampling<Bernoulli> : SamplingDefaults {
  static constexpr u32 family_number = 30;
  using Direct = BernoulliSampler;
};

DISTLIB_EXPORT_LAW(Bernoulli, p);

}  // namespace distlib::DISTLIB_TARGET
