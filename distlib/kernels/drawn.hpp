// A sampler whose draws are already made. It writes them in any element type, and within their support.
#pragma once

#include "../kernels/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct Drawn : Continuous {
  Real draw, low, high;

  Mask is_valid() const { return draw == draw; }
  Real lower() const { return low; }
  Real upper() const { return high; }
};

struct DrawnSampler {
  using Source = UniformSource;
  Real draw;
  explicit DrawnSampler(const Drawn& law) : draw(law.draw) {}
  Real operator()(Real) const { return draw; }
};

template <>
struct Sampling<Drawn> : SamplingDefaults {
  static constexpr u32 family_number = 0;
  static constexpr Ends ends = Ends::included;
  using Direct = DrawnSampler;
};

DISTLIB_EXPORT_SAMPLER(Drawn, draw, low, high);

}  // namespace distlib::DISTLIB_TARGET
