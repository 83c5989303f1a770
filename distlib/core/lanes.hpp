// The number types that every formula is written in.
//
// A Real is one double on the GPU and a pack of doubles on the CPU; Single is its float32 twin. Comparing
// gives a Mask. Code chooses with select(), and branches only on any() or all() to skip work, so that a
// lane's result never depends on its neighbours. Every operation is correctly rounded on every target.
#pragma once

#include "../core/target.hpp"

#ifdef DISTLIB_PACKED
#include "../core/packed_lanes.hpp"
#else
#include "../core/scalar_lanes.hpp"
#endif

namespace distlib::DISTLIB_TARGET {

constexpr double infinity = __builtin_bit_cast(double, 0x7ff0000000000000);
constexpr double not_a_number = __builtin_bit_cast(double, 0x7ff8000000000000);
constexpr double greatest_double = 0x1.fffffffffffffp1023;
constexpr double least_normal = 0x1p-1022;
constexpr double greatest_count = 0x1p53;
constexpr u64 sign_bit = u64(1) << 63;

using SingleMask = decltype(Single() < Single());

template <class T>
struct Pair {
  T first, second;
};

inline Real abs(Real x) { return from_bits(to_bits(x) & ~sign_bit); }
inline Single abs(Single x) { return from_bits(to_bits(x) & 0x7fffffffu); }
inline Real copysign(Real x, Real sign) { return from_bits(to_bits(abs(x)) | (to_bits(sign) & sign_bit)); }
inline Real negate_if(Mask negate, Real x) { return select(negate, -x, x); }
inline Real ceil(Real x) { return -floor(-x); }
inline Real square(Real x) { return x * x; }
// NaN in x passes through.
inline Real clamp(Real x, Real low, Real high) { return min(high, max(low, x)); }
inline Real only_if(Mask wanted, Real x) { return select(wanted, x, not_a_number); }
// Processors disagree on the sign and payload of the NaNs that they make.
inline Real canonical(Real x) { return only_if(x == x, x); }
inline Single canonical(Single x) { return select(x == x, x, from_bits(SingleBits(0x7fc00000u))); }
inline Mask choose(Mask which, Mask a, Mask b) { return (which && a) || (!which && b); }

inline Mask uniformly(bool flag) { return Real(flag ? 1.0 : 0.0) != 0.0; }

inline Mask is_nan(Real x) { return x != x; }
inline Mask is_finite(Real x) { return abs(x) < infinity; }
inline Mask is_between(Real x, Real low, Real high) { return x >= low && x <= high; }
inline Mask is_positive(Real x) { return x > 0.0 && x < infinity; }
inline Mask is_whole(Real x) { return x == floor(x) && abs(x) <= greatest_count; }
inline Mask is_count(Real x) { return x >= 0.0 && is_whole(x); }

// Frozen: a sampler reads these two.
inline Real next_up(Real x) {
  x += 0.0;  // leaves no negative zero
  return select(x < 0.0, from_bits(to_bits(x) - u64(1)), from_bits(to_bits(x) + u64(1)));
}
inline Real next_down(Real x) { return -next_up(-x); }

// Rounds to the lanes V.
template <class V>
inline V to_lanes(Real x) {
  if constexpr (is_same<V, Real>) {
    return x;
  } else {
    return narrow(x);
  }
}

}  // namespace distlib::DISTLIB_TARGET
