// Gathers the flagged lanes of a pack at its front.
#pragma once

#include "../core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

// Copies those of a pack's numbers whose flags are set, and returns how many. It may write a whole pack.
#if defined(DISTLIB_AVX512)
inline int copy_flagged(int* to, const int* from, u32 flags) {
  __m512i numbers = _mm512_loadu_si512(from);
  _mm512_storeu_si512(to, _mm512_mask_compress_epi32(numbers, flags, numbers));
  return __builtin_popcount(flags);
}
#elif defined(DISTLIB_PACKED)
// Row f lists the set bits of the byte f.
struct SetBits {
  int lanes[256][8] = {};
  constexpr SetBits() {
    for (int flags = 0; flags < 256; ++flags) {
      for (int lane = 0, size = 0; lane < 8; ++lane) {
        if (flags >> lane & 1) lanes[flags][size++] = lane;
      }
    }
  }
};
inline constexpr SetBits set_bits;

inline int copy_flagged(int* to, const int* from, u32 flags) {
  static_assert(lane_count == 8);
#ifdef __AVX2__
  auto row = [](const int* numbers) { return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(numbers)); };
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                      _mm256_permutevar8x32_epi32(row(from), row(set_bits.lanes[flags])));
#else
  for (int i = 0; i < lane_count; ++i) to[i] = from[set_bits.lanes[flags][i]];
#endif
  return __builtin_popcount(flags);
}
#else
inline int copy_flagged(int* to, const int* from, u32 flags) {
  *to = *from;
  return flags;
}
#endif

}  // namespace distlib::DISTLIB_TARGET
