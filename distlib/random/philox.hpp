// Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011): a keyed bijection from a counter to random bits.
#pragma once

#include "core/lanes.hpp"
#include "core/launch.hpp"

namespace distlib::DISTLIB_TARGET {

struct Block {
  Word words[4];
};

inline Block philox(Block counter, u32 key0, u32 key1) {
  Word a = counter.words[0], b = counter.words[1], c = counter.words[2], d = counter.words[3];
  DISTLIB_UNROLL
  for (u32 round = 0; round < 10; ++round) {
    Bits from_a = multiply_words(a, 0xD2511F53), from_c = multiply_words(c, 0xCD9E8D57);
    a = high_word(from_c) ^ (b ^ Word(key0 + round * 0x9E3779B9));
    c = high_word(from_a) ^ (d ^ Word(key1 + round * 0xBB67AE85));
    b = low_word(from_c);
    d = low_word(from_a);
  }
  return {{a, b, c, d}};
}

}  // namespace distlib::DISTLIB_TARGET
