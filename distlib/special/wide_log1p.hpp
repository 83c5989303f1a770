// log(1 + x) from two doubles into two doubles.
#pragma once

#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// Adding one to a small x would push out its second double, so that takes the series.
inline Wide log1p_of_wide(Wide x) {
  Mask small = abs(x.hi) < 0x1p-24;
  Wide series = x + x.hi * x.hi * fma(x.hi, one_third, -0.5);
  return all(small) ? series : select(small, series, log_wide(x + 1.0));
}

}  // namespace distlib::DISTLIB_TARGET
