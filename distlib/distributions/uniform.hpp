// The continuous uniform law.
#pragma once

#include "../kernels/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct Uniform : Continuous {
  Real low, high;

  Mask is_valid() const { return is_finite(low) && is_finite(high) && low < high; }
  Real lower() const { return low; }
  Real upper() const { return high; }

  Scaled density(Real) const {
    Ruler length(low, high);
    return Scaled{length.unit}.over(length(low, high));
  }
  Tail tail(Real x) const {
    Ruler length(low, high);
    Real below = length(low, x), above = length(x, high);
    return {Scaled::of(min(below, above)).over(length(low, high)), below < above};
  }
  Real quantile(Level level) const {
    Ruler length(low, high);
    Real step = negate_if(!level.is_lower, level.small / length.unit);
    return fma(step, length(low, high), select(level.is_lower, low, high));
  }

  Slopes<2> score(Real) const {
    Ruler length(low, high);
    Real height = length.unit / length(low, high);
    return {0.0, height, -height};
  }
  Slopes<2> velocity(Real x) const {
    Ruler length(low, high);
    return {1.0, length(x, high) / length(low, high), length(low, x) / length(low, high)};
  }
};

template <class V>
struct UniformSampler {
  using Source = UniformSource;
  V start, width, rescale;
  bool is_halved;

  explicit UniformSampler(const Uniform& law) {
    Real unit = select(law.high - law.low > (is_same<V, Real> ? greatest_double : 0x1p127), 0.5, 1.0);
    start = to_lanes<V>(law.low * unit);
    width = to_lanes<V>(law.high * unit - law.low * unit);
    rescale = to_lanes<V>(select(unit < 1.0, 2.0, 1.0));
    // A branch would cost a GPU thread more than the product.
    is_halved = lane_count == 1 || any(unit < 1.0);
  }
  V operator()(V u) const {
    V draw = fma(width, u, start);
    return __builtin_expect(is_halved, 0) ? draw * rescale : draw;
  }
};

template <>
struct Sampling<Uniform> : SamplingDefaults {
  static constexpr u32 family_number = 4;
  static constexpr bool direct_is_affine = true;
  static constexpr Ends ends = Ends::excluded;
  using Direct = UniformSampler<Real>;
  using DirectSingle = UniformSampler<Single>;
};

DISTLIB_EXPORT_LAW(Uniform, low, high);

}  // namespace distlib::DISTLIB_TARGET
