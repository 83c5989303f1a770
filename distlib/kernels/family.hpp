// The one include of a family's header, and the kernels that DISTLIB_EXPORT_LAW stands for.
#pragma once

#include "../kernels/interval.hpp"
#include "../kernels/quantile.hpp"
#include "../kernels/slopes.hpp"

namespace distlib::DISTLIB_TARGET {

#define DISTLIB_LAW_KERNELS(FUNCTION, SAMPLER, Law, ...) \
  FUNCTION(DensityKernel<Law>)                           \
  FUNCTION(TailKernel<Law>)                              \
  FUNCTION(SlopeKernel<Law>)                             \
  FUNCTION(IntervalKernel<Law>) FUNCTION(QuantileKernel<Law>) SAMPLER(Law, __VA_ARGS__)

// Sampling by a closed form in one variate: `law.quantile` of a uniform one, else `law.from_variate`.
template <class Law, class From>
struct Transformation {
  using Source = From;
  Law law;
  explicit Transformation(const Law& parameters) : law(parameters) {}
  Real operator()(Real variate) const {
    if constexpr (is_same<Source, UniformSource>)
      return law.quantile({min(variate, 1.0 - variate), variate < 0.5});
    else
      return law.from_variate(variate);
  }
};

template <class Law, u32 number, class Source, Ends kind = Ends::ignored>
struct SamplingByTransformation : SamplingDefaults {
  static constexpr u32 family_number = number;
  static constexpr Ends ends = kind;
  using Direct = Transformation<Law, Source>;
};

template <class Sampler, u32 number>
struct SamplingByRejection : SamplingDefaults {
  static constexpr u32 family_number = number;
  using Rejection = Sampler;
};

struct OnRealLine : Continuous {
  static Real lower() { return -infinity; }
  static Real upper() { return infinity; }
};

struct OnHalfLine : Continuous {
  static Real lower() { return 0.0; }
  static Real upper() { return infinity; }
};

// Skips the division for a standard law.
inline Wide standardized(Real x, Real location, Real scale) {
  return all(location == 0.0 && scale == 1.0) ? Wide(x) : standardize(x, location, scale);
}

// The law of location + scale Z. `Standard` gives Z's density, tail, quantile and the slope of its
// log-density, as static functions.
template <class Standard>
struct LocationScale : OnRealLine {
  Real location, scale;

  Mask is_valid() const { return is_finite(location) && is_positive(scale); }
  Wide z(Real x) const { return standardized(x, location, scale); }
  Scaled density(Real x) const { return Standard::density(z(x)).over(scale); }
  Tail tail(Real x) const { return Standard::tail(z(x)); }
  // Frozen: a sampler reads this.
  Real quantile(Level level) const { return fma(scale, Standard::quantile(level), location); }

  Slopes<2> score(Real x) const { return located_score(z(x).hi, Standard::slope(z(x).hi), scale); }
  Slopes<2> velocity(Real x) const { return {1.0, 1.0, z(x).hi}; }
};

// Measures lengths within an interval, in halves if its own length overflows.
// Frozen: a sampler reads this.
struct Ruler {
  Real unit;
  Ruler(Real low, Real high) : unit(select(abs(high - low) == infinity, 0.5, 1.0)) {}
  Real operator()(Real from, Real to) const { return to * unit - from * unit; }
};

// The density at the end of the support, where it goes as the distance to the power `shape` - 1.
inline Scaled density_at_end(Real shape, const Scaled& if_flat) {
  return select(shape == 1.0, if_flat, Scaled{select(shape < 1.0, infinity, 0.0)});
}

}  // namespace distlib::DISTLIB_TARGET
