// The uniform law on a range of integers.
#pragma once

#include "../kernels/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct UniformDiscrete : Discrete {
  Real low, high;

  Mask is_valid() const { return is_whole(low) && is_whole(high) && low <= high; }
  Real lower() const { return low; }
  Real upper() const { return high; }

  // Rounded once, though it may pass 2^53.
  // Frozen: a sampler reads this.
  static Real count(Real from, Real to) {
    return select(to < greatest_count, (to + 1.0) - from, to - (from - 1.0));
  }
  Real count() const { return count(low, high); }
  Scaled density(Real) const { return {1.0 / count()}; }
  Tail tail(Real k) const {
    Real below = count(low, k), above = high - k;
    return {{min(below, above) / count()}, below <= above};
  }
  Real quantile(Level level) const {
    Real inset = floor(level.small * count());
    return select(level.is_lower, low + inset, high - inset);
  }

  static Slopes<2> score(Real) { return {0.0, 0.0, 0.0}; }
  static Slopes<2> velocity(Real k) { return {k, 0.0, 0.0}; }
};

// Lemire's multiplication (2019) on the uniform's 52 bits. It declines the few cells that would give some
// values one more than the others.
struct UniformByProduct {
  using Source = UniformSource;
  Real low, count, surplus;

  // At most one draw in sixteen is declined.
  static Mask applies(const UniformDiscrete& law) { return law.count() <= 0x1p48; }
  explicit UniformByProduct(const UniformDiscrete& law) : low(law.low), count(law.count()) {
    surplus = fma(-floor(0x1p52 / count), count, 0x1p52) * 0x1p-52;
  }
  Real operator()(Real u) const {
    Real cell = u - 0x1p-53, whole = floor(cell * count), fraction = fma(cell, count, -whole);
    Real rounded_up = select(fraction < 0.0, 1.0, 0.0);
    return only_if(fraction + rounded_up >= surplus, low + (whole - rounded_up));
  }
};

// Draws below the next power of two, in two digits, since an offset of up to 2^55 does not fit a double.
struct UniformByDigits {
  Real low, high, base, leading;

  explicit UniformByDigits(const UniformDiscrete& law) : low(law.low), high(law.high) {
    Real power = 2.0 * from_bits(to_bits(max(high - low, 0.5)) & u64(0x7ff0000000000000));
    base = min(power, 0x1p27);
    leading = power / base;
  }
  Proposal propose(const Stream& stream) const {
    Pair<Real> uniforms = uniforms_from(stream);
    Wide start = exact_sum(low, floor(uniforms.first * leading) * base);
    Real digit = floor(uniforms.second * base);
    return {start.hi + digit, (start.hi - high) + (start.lo + digit) <= 0.0};
  }
};

template <>
struct Sampling<UniformDiscrete> : SamplingByRejection<UniformByDigits, 9> {
  static constexpr bool direct_may_decline = true;
  using Direct = UniformByProduct;
};

DISTLIB_EXPORT_LAW(UniformDiscrete, low, high);

}  // namespace distlib::DISTLIB_TARGET
