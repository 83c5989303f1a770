// The steps of blend.py that array operations would round, or take long over.
#pragma once

#include "model/law.hpp"

namespace distlib::DISTLIB_TARGET {

inline Real later_choice(Real uniform, Real threshold, Real later, Real earlier) {
  return select(uniform >= threshold, later, earlier);
}

inline Wide weight_sum(Wide total, Real weight) { return total + weight; }

// part - total * level, exactly enough to show its sign.
inline Real weight_gap(Wide part, Wide total, Real level) {
  Wide leading = exact_product(total.hi, level);
  return ((part - leading.hi) - leading.lo - exact_product(total.lo, level)).hi;
}

DISTLIB_EXPORT_FUNCTION(later_choice);
DISTLIB_EXPORT_FUNCTION(weight_sum);
DISTLIB_EXPORT_FUNCTION(weight_gap);

}  // namespace distlib::DISTLIB_TARGET
