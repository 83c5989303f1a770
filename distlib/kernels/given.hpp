// A sampler whose draws are already made. It writes them in any element type, and within their support.
#pragma once

#include "kernels/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct Given : Continuous {
  Real draw, low, high;

  Mask is_valid() const { return draw == draw; }
  Real lower() const { return low; }
  Real upper() const { return high; }
};

struct GivenSampler {
  using Source = UniformSource;
  Real draw;
  explicit GivenSampler(const Given& law) : draw(law.draw) {}
  Real operator()(Real) const { return draw; }
};

template <>
struct Sampling<Given> : SamplingDefaults {
  static constexpr u32 family = 0;
  static constexpr Ends ends = Ends::included;
  using Direct = GivenSampler;
};

DISTLIB_EXPORT_SAMPLER(Given, draw, low, high);

}  // namespace distlib::DISTLIB_TARGET
