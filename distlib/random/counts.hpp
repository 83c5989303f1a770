// Inversion, for laws of counts with a small mean.
#pragma once

#include "../random/sampler.hpp"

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

  // Moves from k to k + 1, and gives the uniform above which a draw exceeds k.
  Real next_sum(int k) {
    Real passed = sum;
    mass *= ratio(k);
    sum += mass;
    return passed;
  }
  // The running sum can stall just short of one, so the search ends where the masses fade. The mass at one
  // must not be that faint.
  Real next_threshold(int k) {
    Real passed = next_sum(k);
    return select(mass > 0x1p-56, passed, 1.0);
  }
};

// Sequential search from zero (Devroye 1986, III.2). `Counts` has the `masses`, says where it `applies`,
// and gives the `value` of a draw from its count.
template <class Counts>
struct CountInversion : Counts {
  using Source = UniformSource;
  using Counts::Counts;

  Real operator()(Real u) const {
    // Any lesser uniform is reached long before the masses fade.
    bool may_stall = __builtin_expect(any(u > 1 - 0x1p-32), 0);
    return this->value(may_stall ? search<true>(u) : search<false>(u));
  }

 private:
  template <bool may_stall>
  Real search(Real u) const {
    auto masses = this->masses;
    auto exceeds = [&](int k) { return u > (may_stall ? masses.next_threshold(k) : masses.next_sum(k)); };
#ifdef __CUDA_ARCH__
    // The first steps are unrolled, which puts their reciprocals in the instructions.
    constexpr int unrolled = may_stall ? 0 : 12;
    int count = 0;
    DISTLIB_UNROLL
    for (; count < unrolled; ++count) {
      if (!any(exceeds(count))) return double(count);
    }
    DISTLIB_KEEP_LOOP
    for (; count < step_limit; ++count) {
      if (!any(exceeds(count))) break;
    }
    return double(count);
#else
    // Several steps for each branch, whose last outcome is a misprediction. A single lane's steps are cheap.
    constexpr int steps = lane_count == 1 ? 8 : 2;
    static_assert(step_limit % steps == 0);
    Bits count = no_count();
    DISTLIB_KEEP_LOOP
    for (int k = 0; k < step_limit; k += steps) {
      DISTLIB_UNROLL
      for (int step = 0; step < steps - 1; ++step) count = incremented_if(exceeds(k + step), count);
      Mask beyond = exceeds(k + steps - 1);
      count = incremented_if(beyond, count);
      if (!any(beyond)) break;
    }
    return to_real(count);
#endif
  }
};

// The same search through stored thresholds, for lanes that share one law.
template <class Counts>
struct CachedCountInversion : Counts {
  static constexpr int capacity = 128;
  static_assert(step_limit < capacity);
  double thresholds[capacity];
  int usual = 0;  // how many are compared without asking whether any lane needs them
  int size = 0;

  template <class Law>
  explicit CachedCountInversion(const Law& law) : Counts(law) {
    auto masses = this->masses;
    DISTLIB_KEEP_LOOP
    for (; size < step_limit; ++size) {
      thresholds[size] = first_lane(masses.next_threshold(size));
      if (!(thresholds[size] < 1)) break;
      usual += thresholds[size] < 1 - 1.0 / 256;
    }
    int padded = size < 16 ? 16 : capacity;
    DISTLIB_KEEP_LOOP
    for (int k = size; k < padded; ++k) thresholds[k] = 1;
  }

  Real operator()(Real u) const { return this->value(lane_count == 1 ? bisect(first_lane(u)) : scan(u)); }

 private:
  Real scan(Real u) const {
    Bits count = no_count();
    int k = 0;
#ifdef DISTLIB_AVX512
    // Sixteen thresholds fit in two registers, so each lane can bisect among the first fifteen.
    if (usual > 4) {
      DISTLIB_UNROLL
      for (int step = 8; step; step /= 2)
        count = incremented_if(u > look_up(thresholds + step - 1, count), count, step);
      k = 15;
    }
#endif
    for (; k < usual; k += 2)
      count = incremented_if(u > thresholds[k + 1], incremented_if(u > thresholds[k], count));
    for (; k < size && any(u > thresholds[k]); ++k) count = incremented_if(u > thresholds[k], count);
    return to_real(count);
  }

  // A warp would wait for the longest scan of its threads.
  Real bisect(double u) const {
    int count = 0;
    auto halve = [&](int first_step, int last_step) {
      DISTLIB_UNROLL
      for (int step = first_step; step >= last_step; step /= 2)
        count += u > thresholds[count + step - 1] ? step : 0;
    };
    if (size >= 16) halve(capacity / 2, 16);
    halve(8, 1);
    return double(count);
  }
};

template <class Counts, class Sampler, u32 number>
struct SamplingOfCounts : SamplingDefaults {
  static constexpr u32 family_number = number;
  using Direct = CountInversion<Counts>;
  using DirectCached = CachedCountInversion<Counts>;
  using Rejection = Sampler;
};

}  // namespace distlib::DISTLIB_TARGET
