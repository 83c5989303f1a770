// h coth h - 1, which cancels for a small h.
#pragma once

#include "../special/elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// By Lambert's continued fraction, the value is h^2 / (3 + rest), with rest = h^2 / fraction and
// fraction = 5 + h^2 / (7 + ...).
template <class Number>
struct CothExcess {
  Number value, rest, fraction;

  explicit CothExcess(Number h) {
    fraction = 19.0 + h * h / 21.0;
    for (double odd = 17; odd > 3; odd -= 2) fraction = odd + h * h / fraction;
    rest = h * h / fraction;
    value = select(h < 1.0, h * h / (3.0 + rest), h * (1.0 + 2.0 / expm1(h + h)) - 1.0);
    rest = select(h < 1.0, rest, h * h / value - 3.0);
    fraction = select(h < 1.0, fraction, h * h / rest);
  }
};

}  // namespace distlib::DISTLIB_TARGET
