// Laws whose cumulative hazard, -log P(X > x), is an exponential: Weibull's, and Gumbel's in a mirror.
#pragma once

#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

struct Hazard {
  Wide log, value;

  explicit Hazard(Wide logarithm) : log(logarithm), value(exp_wide(logarithm)) {}
  TailWithLog tail() const { return tail_from_log_survival(-value, {1.0, log}); }
  // Per unit of the logarithm.
  Scaled density() const { return {1.0, select(value.hi == infinity, -value, log - value)}; }
};

}  // namespace distlib::DISTLIB_TARGET
