// Rejection for laws of counts with a large mean: a hat over their masses, and bounds on those masses.
#pragma once

#include "../random/sampler.hpp"
#include "../special/saddle_point.hpp"

namespace distlib::DISTLIB_TARGET {

// By Stirling's formula, mean^(count - 1) e^-mean / (count - 1)! is sqrt(count / 2 pi) e^-penalty / mean.
// Unlike differences of log-gammas, this keeps the ratio of two masses accurate at any size.
inline Real poisson_penalty(Real count, Real mean, Real gap) {
  return rough_deviance(count, mean, gap) + stirling_error_from_one(count);
}

// A point under a hat: its offset from the mode, and its height.
struct HatPoint {
  Real offset, height;
};
using HatProposal = Squeezed<HatPoint>;

// The hat of Hormann's transformed rejection with squeeze (1993a, b). BTRS and PTRS differ in its constants.
struct TransformedHat {
  Real a, b;
  Real centre;   // relative to the mode, so that counts near 2^53 keep their last bit
  Real squeeze;  // the height under which the middle of the hat is under the masses too
  Real height;   // the hat's area, in the units of the masses that it is tested against

  // The value is still the offset from the mode.
  HatProposal propose(const Stream& stream) const {
    Pair<Real> uniforms = uniforms_from(stream);
    Real u = uniforms.first - 0.5, margin = 0.5 - abs(u), steepness = a / margin;
    Real offset = floor(fma(fma(2.0, steepness, b), u, centre));
    return {{offset, margin >= 0.07 && uniforms.second <= squeeze},
            {offset, uniforms.second * height * margin / fma(b, margin, steepness)}};
  }
};

// Bounds on the binomial and Poisson masses, tight enough to spare all but a few proposals the exact test.
// They decide only what that test would decide the same way, so they are no part of the stream.
//
// Let x = k + 1/2 - (n + 1) p, V = (n + 1) p q and y = x / V; the Poisson law is p = 0. By Stirling's series
// about k + 1/2, the logarithm of the mass falls from x = 0 by
//     x y (1/2 - (q - p) y / 6 + (q^3 + p^3) y^2 / 12 - ...).
// For |y| <= 0.8 the later terms come to less than x y |y|^3 / 8, and Stirling's error changes by less than
// |y| / 4V. Further out the mass only falls.
struct MassBounds {
  Single variance, inverse, cubic, quartic, peak, at_mode;

  // `mode_x` is the mode's x. The logarithm of the mass at x = 0, in the units of the heights, is `lift` / V.
  MassBounds(Real spread, Real p, Real mode_x, Real lift)
      : variance(narrow(spread)), inverse(1.0f / variance), at_mode(narrow(mode_x) * inverse) {
    Single share = narrow(p);
    cubic = fma(share, Single(1.0f / 3), Single(-1.0f / 6));
    quartic = fma(fma(share, share, -share), Single(0.25f), Single(1.0f / 12));
    peak = narrow(lift) * inverse;
  }

  Verdict judge(Real offset, Real height) const {
    Single far = fma(narrow(offset), inverse, at_mode), y = min(Single(0.8f), max(Single(-0.8f), far)),
           size = abs(y);
    Single leading = variance * (y * y);
    Single excess =
        fma(leading, fma(fma(quartic, y, cubic), y, Single(0.5f)), log_of_normal(narrow(height)) - peak);
    // The last terms cover the mode's own offset, and rounding.
    Single error = fma(leading, fma(y * y, 0.125f * size, Single(0x1p-18f)),
                       fma(0.25f * inverse, size, fma(0.0625f * inverse, inverse, Single(0x1p-15f))));
    return {excess < -error && y == far, excess > error};
  }
};

}  // namespace distlib::DISTLIB_TARGET
