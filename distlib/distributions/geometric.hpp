// The geometric law, of the failures before the first success.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"

namespace distlib::DISTLIB_TARGET {

struct Geometric : Discrete {
  Real p;

  Mask is_valid() const { return p > 0.0 && p <= 1.0; }
  static Real lower() { return 0.0; }
  Real upper() const { return select(p == 1.0, 0.0, infinity); }

  Scaled density(Real k) const {
    return Scaled{1.0, select(k == 0.0, Wide(0.0), log1p_wide(-p) * k)}.times(p);
  }
  TailWithLog tail(Real k) const {
    Wide log_failure = log1p_wide(-p);
    TailWithLog tail =
        tail_from_log_survival(log_failure * exact_sum(k, 1.0), Scaled::of(-log_failure.hi).times(k + 1.0));
    // The first step is p itself, so that the quantile at p is zero.
    return {select(k == 0.0 && p <= 0.5, Tail{Scaled::of(p), uniformly(true)}, tail), tail.log_above};
  }
  Real quantile(Level level) const { return floor(level.log_above() / log1p(-p)); }

  Slopes<1> score(Real k) const { return {0.0, opposed_quotients(Real(1.0), p, k, exact_sum(1.0, -p))}; }
  Slopes<1> velocity(Real k) const { return {k, -(k + 1.0) / p}; }

  Losses losses(Real x, Real mean) const {
    Real k = floor(x), failure = 1.0 - p;
    Real fall = -log1p(-p) * k, above = failure * exp(-fall);
    Pair<Real> areas{fma(x - k, above, -mean * expm1(-fall)), above * (1.0 / p - (x - k))};
    return losses_from_areas(x, 0.0, {only_if(mean < infinity, areas.first), areas.second});
  }
};

struct GeometricSampler {
  using Source = ExponentialSource;
  Real scale;
  explicit GeometricSampler(const Geometric& law) : scale(-1.0 / log1p(-law.p)) {}
  Real operator()(Real exponential) const { return floor(scale * exponential); }
};

template <>
struct Sampling<Geometric> : SamplingDefaults {
  static constexpr u32 family_number = 6;
  using Direct = GeometricSampler;
};

DISTLIB_EXPORT_LAW(Geometric, p);
DISTLIB_EXPORT_LOSSES(Geometric);

}  // namespace distlib::DISTLIB_TARGET
