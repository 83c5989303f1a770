// h coth h - 1, which cancels for a small h.
#pragma once

#include "special/elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// By Lambert's continued fraction, the value is h^2 / (3 + rest), with rest = h^2 / (5 + h^2 / (7 + ...)).
struct CothExcess {
  Real value, rest;

  explicit CothExcess(Real h) {
    Real fraction = 21.0;
    for (double odd = 19; odd > 3; odd -= 2) fraction = odd + h * h / fraction;
    rest = h * h / fraction;
    value = select(h < 1.0, h * h / (3.0 + rest), h * (1.0 + 2.0 / expm1(h + h)) - 1.0);
    rest = select(h < 1.0, rest, h * h / value - 3.0);
  }
};

}  // namespace distlib::DISTLIB_TARGET
