// Samplers that the binomial and the Poisson law share.
#pragma once

#include "random/sampler.hpp"
#include "special/saddle_point.hpp"

namespace distlib::DISTLIB_TARGET {

// Below this mean a count is found by inversion, whose cost grows with the mean. Transformed rejection
// is valid from 10, but its squeeze is poor there; on AVX2 the two cost the same at about 20.
constexpr double inversion_mean_limit = 20;

// Masses that follow f(k + 1) = f(k) (rise / (k + 1) - fall), and their running sum.
struct MassRecurrence {
  Real mass, rise, fall;
  Real sum = mass;

  // With a mean under the limit, no mass beyond this many steps is worth a cell of the uniform.
  static constexpr int step_limit = sizeof(reciprocals) / sizeof(double);

  // Moves from k to k + 1, and gives the uniform above which a draw exceeds k. The running sum can stall
  // just short of one, so the search ends where the masses fade.
  Real next_threshold(int k) {
    mass *= fma(rise, reciprocals[k], -fall);
    Real threshold = select(mass > 0x1p-56, sum, 1.0);
    sum += mass;
    return threshold;
  }
};

// Sequential search from zero (Devroye 1986, III.2).
inline Real count_by_inversion(MassRecurrence masses, Real u) {
  Real count = 0.0;
  // Two steps for each branch, whose last outcome is a misprediction.
  DISTLIB_KEEP_LOOP
  for (int k = 0; k < MassRecurrence::step_limit; k += 2) {
    count += select(u > masses.next_threshold(k), 1.0, 0.0);
    Mask beyond = u > masses.next_threshold(k + 1);
    count += select(beyond, 1.0, 0.0);
    if (!any(beyond)) break;
  }
  return count;
}

// The same search through stored thresholds.
struct CountThresholds {
  Real thresholds[MassRecurrence::step_limit];
  int usual = 0;  // how many are compared without asking whether any lane needs them
  int size = 0;

  explicit CountThresholds(MassRecurrence masses) {
    for (; size < MassRecurrence::step_limit; ++size) {
      thresholds[size] = masses.next_threshold(size);
      if (!any(thresholds[size] < 1.0)) break;
      usual += any(thresholds[size] < 1 - 1.0 / 256);
    }
  }

  Real operator()(Real u) const {
    // The sign bits of the differences are summed as integers, on top of 2^52.
    Bits count = to_bits(Real(0x1p52));
    int k = 0;
    for (; k < usual; ++k) count += to_bits(thresholds[k] - u) >> 63;
    for (; k < size && any(u > thresholds[k]); ++k) count += to_bits(thresholds[k] - u) >> 63;
    return from_bits(count) - 0x1p52;
  }
};

// The hat of Hormann's transformed rejection with squeeze (1993): BTRS and PTRS differ in its constants.
struct TransformedHat {
  Real a, b;
  Real centre;   // relative to the mode, so that counts near 2^53 keep their last bit
  Real squeeze;  // the height under which the middle of the hat is under the masses too
  Real height;   // the hat's area, in the units of the masses that it is tested against

  // The value is the offset from the mode, and the memo is the point's height.
  Proposal propose(const Stream& stream) const {
    Pair<Real> uniforms = uniforms_from(stream);
    Real u = uniforms.first - 0.5, margin = 0.5 - abs(u), steepness = a / margin;
    Real offset = floor(fma(fma(2.0, steepness, b), u, centre));
    return {offset, margin >= 0.07 && uniforms.second <= squeeze,
            uniforms.second * height * margin / fma(b, margin, steepness)};
  }
};

}  // namespace distlib::DISTLIB_TARGET
