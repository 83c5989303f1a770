// Quotients and logarithms of ratios, in the forms that derivatives need.
#pragma once

#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// A zero wins over a pole: these are the limits at the edge of a parameter's domain.
inline Real times_or_zero(Real a, Real b) { return select(a == 0.0, 0.0, a * b); }
inline Real over_or_zero(Real a, Real b) { return select(a == 0.0, 0.0, a / b); }

// a / x - b / y, the slope of a log x + b log y where x + y is fixed.
inline Real opposed_quotients(Wide a, Wide x, Wide b, Wide y) {
  return (select(a.hi == 0.0, a, a / x) - select(b.hi == 0.0, b, b / y)).hi;
}

// log(top / bottom) to one double, also where the quotient is near one or out of range.
inline Real log_ratio(Real top, Real bottom) {
  Real ratio = top / bottom, result = log_of_normal(ratio) + fma(-ratio, bottom, top) / top;
  Mask usual = is_between(ratio, least_normal, greatest_double) && top > 0x1p-960;
  return all(usual) ? result : select(usual, result, log(top) - log(bottom));
}

// A ratio 1 + rise. Its logarithm is given too, for where the rise has rounded it away.
struct Growth {
  Real rise, log;
  Real lag;    // 1 - log / rise
  Real curve;  // lag / rise, which is 1/2 at zero

  Growth(Real given_rise, Real rough_log) : rise(given_rise) {
    Mask near = abs(rise) < 0.29;
    // The logarithm is 2 atanh v, whose first term less the rise is -rise v.
    Real inverse = 1.0 / select(near, 2.0 + rise, rise), v = rise * inverse;
    Real series = inverse * fma(-v * inverse, polynomial(v * v, log_remainder), 1.0);
    lag = select(near, rise * series, fma(-rough_log, inverse, 1.0));
    curve = select(near, series, lag * inverse);
    log = select(near, fma(-rise, lag, rise), rough_log);
  }
};

// The integral of t e^(rate t) from zero to `span`, which may be infinite.
inline Real exponential_moment(Real rate, Real span) {
  Real power = rate * span, height = exp(power);
  return select(abs(power) < 0.34, span * span * height * polynomial(-power, exp_remainder),
                (1.0 + times_or_zero(height, power - 1.0)) / rate / rate);
}

}  // namespace distlib::DISTLIB_TARGET
