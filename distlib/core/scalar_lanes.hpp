// Lanes of one element, for GPU threads and for processors without vector fma. See lanes.hpp.
#pragma once

#include "../core/target.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr int lane_count = 1;

using Real = double;
using Mask = bool;
using Bits = u64;
using Single = float;
using SingleBits = u32;
using Word = u32;  // a quarter of a Philox block

#ifdef __CUDA_ARCH__
inline Real fma(Real a, Real b, Real c) { return ::fma(a, b, c); }
inline Single fma(Single a, Single b, Single c) { return ::fmaf(a, b, c); }
inline Real sqrt(Real x) { return ::sqrt(x); }
inline Single sqrt(Single x) { return ::sqrtf(x); }
inline Real floor(Real x) { return ::floor(x); }
#else
inline Real fma(Real a, Real b, Real c) { return __builtin_fma(a, b, c); }
inline Single fma(Single a, Single b, Single c) { return __builtin_fmaf(a, b, c); }
inline Real sqrt(Real x) { return __builtin_sqrt(x); }
inline Single sqrt(Single x) { return __builtin_sqrtf(x); }
inline Real floor(Real x) { return __builtin_floor(x); }
#endif

inline Real select(Mask which, Real a, Real b) { return which ? a : b; }
inline Single select(Mask which, Single a, Single b) { return which ? a : b; }
inline Bits incremented_if(Mask which, Bits count) { return count + which; }
inline double first_lane(Real x) { return x; }
inline bool any(Mask mask) { return mask; }
inline bool all(Mask mask) { return mask; }

// With a NaN on either side these give b, as x86's instructions do.
inline Real min(Real a, Real b) { return a < b ? a : b; }
inline Real max(Real a, Real b) { return a > b ? a : b; }
inline Single min(Single a, Single b) { return a < b ? a : b; }
inline Single max(Single a, Single b) { return a > b ? a : b; }

inline Bits to_bits(Real x) { return __builtin_bit_cast(Bits, x); }
inline SingleBits to_bits(Single x) { return __builtin_bit_cast(SingleBits, x); }
inline Real from_bits(Bits bits) { return __builtin_bit_cast(Real, bits); }
inline Single from_bits(SingleBits bits) { return __builtin_bit_cast(Single, bits); }
inline Mask top_bit(Bits bits) { return i64(bits) < 0; }
inline Mask top_bit(SingleBits bits) { return int(bits) < 0; }

inline Single narrow(Real x) { return static_cast<Single>(x); }
inline Real widen(Single x) { return static_cast<Real>(x); }
inline Mask widen(Mask mask) { return mask; }
inline Single from_signed(SingleBits bits) { return static_cast<Single>(int(bits)); }

// One lane has none to cross; see packed_lanes.hpp.
inline Bits crossed(Bits bits) { return bits; }
inline Bits crossed_products(Word a, u32 b, bool) { return Bits(a) * b; }
inline Bits as_high_word(Bits bits, u32 key) { return Bits(Word(bits) ^ key) << 32; }
inline Word low_word(Bits bits) { return Word(bits); }
inline Word high_word(Bits bits) { return Word(bits >> 32); }

// Bits laid out in memory, low words first, fill two SingleBits; this is the first or the second of them.
inline SingleBits half_of(Bits bits, int half) { return half ? high_word(bits) : low_word(bits); }

}  // namespace distlib::DISTLIB_TARGET
