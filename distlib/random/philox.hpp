// Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011): a keyed bijection from a counter to random bits.
#pragma once

#include "core/lanes.hpp"
#include "core/launch.hpp"

namespace distlib::DISTLIB_TARGET {

// The output words w0 to w3, as w0 2^32 + w1 and w2 2^32 + w3: the last round's products are already so.
using Block = Pair<Bits>;

inline Block philox(Word a, Word b, Word c, Word d, u32 key0, u32 key1) {
  Bits from_a, from_c;
  DISTLIB_UNROLL
  for (u32 round = 0; round < 10; ++round) {
    if (round > 0) {
      a = high_word(from_c) ^ b, b = low_word(from_c);
      c = high_word(from_a) ^ d, d = low_word(from_a);
    }
    from_a = multiply_words(a, 0xD2511F53);
    from_c = multiply_words(c, 0xCD9E8D57);
    b ^= Word(key0 + round * 0x9E3779B9);
    d ^= Word(key1 + round * 0xBB67AE85);
  }
  return {from_c ^ (Bits(b) << 32), from_a ^ (Bits(d) << 32)};
}

}  // namespace distlib::DISTLIB_TARGET
