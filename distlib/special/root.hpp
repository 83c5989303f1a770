// The one root finder behind every continuous quantile that has no closed form.
//
// It solves log tail(t) = log level, in a variable t that is the logarithm of a distance or of odds. There
// power-law tails are straight lines, and an absolute error in t is a relative error in the quantile.
#pragma once

#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

struct Probe {
  Tail tail;
  Scaled density;  // per unit of t
  Real bend;       // the derivative of its logarithm
};

// Halley's method, which costs no more than Newton's: the second derivative of log tail(t) is
// slope (bend - slope). `spread` is about t's standard deviation. Three guards cover a poor guess:
// - Halley's correction may only halve or double Newton's step, since far from the root it can change sign.
// - A step is at most `reach`, which doubles each round, since the slope vanishes where the tail is near one.
// - A step that leaves the bracket of the points so far gives way to bisection.
// t has two doubles because it may run into the hundreds, where one would cost the quantile nine bits.
template <class ProbeAt>
inline Wide find_root(Level level, Real guess, Real spread, ProbeAt probe_at) {
  // e^limit is out of range whatever it is scaled by.
  constexpr double limit = 3000;
  Wide target = log_wide(level.small), t = clamp(select(is_nan(guess), 0.0, guess), -limit, limit);
  Real left = -infinity, right = infinity, reach = 4.0 * spread;
  Mask active = level.small > 0.0;
  // Two or three rounds are usual; the bound leaves room for bisection alone.
  for (int round = 0; round < 200 && any(active); ++round, reach += reach) {
    Probe probe = probe_at(Wide(only_if(active, t.hi), t.lo));
    Wide log_tail = probe.tail.log_probability<Wide>(level.is_lower);
    Real excess = (log_tail - target).hi;
    Real slope = negate_if(!level.is_lower, exp((probe.density.wide_log() - log_tail).hi));
    Mask rightwards = (excess < 0.0) == level.is_lower;
    left = select(rightwards, t.hi, left);
    right = select(rightwards, right, t.hi);

    Real newton = select(excess == 0.0, 0.0, -excess / slope);
    Real step = newton / min(max(fma(0.5 * newton, probe.bend - slope, 1.0), 0.5), 2.0);
    step = negate_if(!rightwards, min(abs(step), min(reach, limit)));
    // The error left by a step is of the order of its cube.
    Mask settled =
        abs(newton) * (1.0 + abs(slope) + abs(probe.bend)) < 2e-5 || abs(step) < 0x1p-50 * (1.0 + abs(t.hi));
    Wide next = t + step;
    next = select(settled || (next.hi > left && next.hi < right), next, Wide(0.5 * (left + right)));
    next = select(abs(next.hi) > limit, Wide(copysign(limit, next.hi)), next);
    Mask moved = next.hi != t.hi;
    t = select(active, next, t);
    active = active && !settled && moved;
  }
  return t;
}

}  // namespace distlib::DISTLIB_TARGET
