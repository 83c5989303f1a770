// Carries a level of a truncated law over to its base.
#pragma once

#include "../kernels/law.hpp"

namespace distlib::DISTLIB_TARGET {

struct OuterLevel {
  SignedTail level;
  Real share;  // of its smaller side that the given level makes up
};

// `before` and `after` are the base's probabilities outside the window, in units of its `mass`.
inline OuterLevel outer_level(SignedTail inner, Scaled mass, Real before, Real after) {
  Tail level = inner.tail();
  Real small = level.small_value(), rest = select(level.is_lower, after, before) + (1.0 - small);
  Real passed = select(level.is_lower, before, after), own = passed + small;
  // Where doubles cannot tell the two parts apart, the level's own is a guess, and a low share says so.
  Mask is_faint = own < 1e-280, is_own = own <= rest;
  Scaled side = select(is_faint, level.small, Scaled{min(own, rest)});
  Real share = small / min(own, rest);
  return {SignedTail::of({side * mass, level.is_lower == is_own}), select(is_faint, 1e-3, share)};
}

DISTLIB_EXPORT_FUNCTION(outer_level);

}  // namespace distlib::DISTLIB_TARGET
