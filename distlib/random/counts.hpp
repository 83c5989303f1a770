// The samplers that laws of counts share.
#pragma once

#include "random/sampler.hpp"
#include "special/saddle_point.hpp"

namespace distlib::DISTLIB_TARGET {

// Below this mean a count is found by inversion, whose cost grows with the mean. Transformed rejection
// is valid from 10, but its squeeze is poor there; on AVX2 the two cost the same at about 20.
constexpr double inversion_mean_limit = 20;

// With a mean under the limit, no mass beyond this many steps is worth a cell of the uniform.
constexpr int step_limit = sizeof(reciprocals) / sizeof(double);

// Searches count in the low bits of 2^52, where an increment is one integer instruction.
inline Bits no_count() { return to_bits(Real(0x1p52)); }
inline Real to_real(Bits count) { return from_bits(count) - 0x1p52; }

// f(k + 1) / f(k) for the binomial and the Poisson law.
struct LinearRatio {
  Real rise, fall;
  Real operator()(int k) const { return fma(rise, reciprocals[k], -fall); }
};

// The masses from zero on, and their running sum.
template <class Ratio>
struct MassRecurrence {
  Real mass;
  Ratio ratio;
  Real sum = mass;

  // Moves from k to k + 1, and gives the uniform above which a draw exceeds k. The running sum can stall
  // just short of one, so the search ends where the masses fade. The mass at one must not be that faint.
  Real next_threshold(int k) {
    mass *= ratio(k);
    Real threshold = select(mass > 0x1p-56, sum, 1.0);
    sum += mass;
    return threshold;
  }
};

// Sequential search from zero (Devroye 1986, III.2). `Counts` has the `masses`, says where it `applies`,
// and gives the `value` of a draw from its count.
template <class Counts>
struct CountInversion : Counts {
  using Source = UniformSource;
  using Counts::Counts;

  Real operator()(Real u) const {
    auto masses = this->masses;
    Bits count = no_count();
    // Two steps for each branch, whose last outcome is a misprediction.
    DISTLIB_KEEP_LOOP
    for (int k = 0; k < step_limit; k += 2) {
      count = incremented_if(u > masses.next_threshold(k), count);
      Mask beyond = u > masses.next_threshold(k + 1);
      count = incremented_if(beyond, count);
      if (!any(beyond)) break;
    }
    return this->value(to_real(count));
  }
};

// The same search through stored thresholds.
template <class Counts>
struct CachedCountInversion : Counts {
  Real thresholds[step_limit];
  int usual = 0;  // how many are compared without asking whether any lane needs them
  int size = 0;

  template <class Law>
  explicit CachedCountInversion(const Law& law) : Counts(law) {
    for (; size < step_limit; ++size) {
      thresholds[size] = this->masses.next_threshold(size);
      if (!any(thresholds[size] < 1.0)) break;
      usual += any(thresholds[size] < 1 - 1.0 / 256);
    }
  }

  Real operator()(Real u) const {
    Bits count = no_count();
    int k = 0;
    for (; k < usual; k += 2)
      count = incremented_if(u > thresholds[k + 1], incremented_if(u > thresholds[k], count));
    for (; k < size && any(u > thresholds[k]); ++k) count = incremented_if(u > thresholds[k], count);
    return this->value(to_real(count));
  }
};

template <class Counts, class Sampler, u32 number>
struct SamplingOfCounts : SamplingDefaults {
  static constexpr u32 family = number;
  using Direct = CountInversion<Counts>;
  using DirectCached = CachedCountInversion<Counts>;
  using Rejection = Sampler;
};

// By Stirling's formula, mean^(count - 1) e^-mean / (count - 1)! is sqrt(count / 2 pi) e^-penalty / mean.
// Unlike differences of log-gammas, this keeps the ratio of two masses accurate at any size.
inline Real poisson_penalty(Real count, Real mean, Real gap) {
  return rough_deviance(count, mean, gap) + stirling_error_from_one(count);
}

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
