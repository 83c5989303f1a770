// The one include of a family's header, and the kernels that DISTLIB_EXPORT_LAW stands for.
#pragma once

#include "distributions/interval.hpp"
#include "distributions/quantile.hpp"

namespace distlib::DISTLIB_TARGET {

#define DISTLIB_LAW_KERNELS(FUNCTION, SAMPLER, Law) \
  FUNCTION(DensityKernel<Law>)                      \
  FUNCTION(TailKernel<Law>) FUNCTION(IntervalKernel<Law>) FUNCTION(QuantileKernel<Law>) SAMPLER(Law)

// Sampling by inversion, for a law whose quantile is a closed form.
template <class Law>
struct Inversion {
  using Source = UniformSource;
  Law law;
  explicit Inversion(const Law& parameters) : law(parameters) {}
  Real operator()(Real u) const { return law.quantile({min(u, 1.0 - u), u < 0.5}); }
};

template <class Law, u32 number, Ends kind = Ends::ignored>
struct SamplingByInversion : SamplingDefaults {
  static constexpr u32 family = number;
  static constexpr Ends ends = kind;
  using Direct = Inversion<Law>;
};

// A law on the whole line, with a location and a scale.
struct OnRealLine : Continuous {
  static Real lower() { return -infinity; }
  static Real upper() { return infinity; }
};

struct OnHalfLine : Continuous {
  static Real lower() { return 0.0; }
  static Real upper() { return infinity; }
};

// One half where high - low overflows, else one: the factor that makes lengths on [low, high] finite.
inline Real length_unit(Real low, Real high) { return select(high - low == infinity, 0.5, 1.0); }

}  // namespace distlib::DISTLIB_TARGET
