// Philox4x32-10 (Salmon et al. 2011): a keyed bijection from a counter to random bits.
#pragma once

#include "core/lanes.hpp"
#include "core/launch.hpp"

namespace distlib::DISTLIB_TARGET {

// The output words w0 to w3, as w0 2^32 + w1 and w2 2^32 + w3: the last round's products are already so.
using Block = Pair<Bits>;

// A round at a time, so that a loop can interleave several.
struct Philox {
  Word a, b, c, d;
  Bits from_a = u64(0), from_c = u64(0);

  // Packs multiply with their lanes crossed, so `c` and `d`, which start the same in every lane, stay
  // crossed.
  Philox(Word low, Word high, u32 tag, const Key& key) : a(low), b(high), c(tag), d(key.last_word) {}

  void run(int round, const Key& key) {
    if (round > 0) {
      a = high_word(from_c) ^ b, b = low_word(from_c);
      c = high_word(from_a) ^ d, d = low_word(from_a);
    }
    from_a = crossed_products(a, 0xD2511F53);
    from_c = crossed_products(c, 0xCD9E8D57);
    b ^= Word(key.rounds[round][0]);
    d ^= Word(key.rounds[round][1]);
  }
  Block block() const { return {from_c ^ as_high_word(b), crossed(from_a ^ as_high_word(d))}; }
};

inline Block philox(Word low, Word high, u32 tag, const Key& key) {
  Philox state(low, high, tag, key);
  DISTLIB_UNROLL
  for (int round = 0; round < philox_rounds; ++round) state.run(round, key);
  return state.block();
}

}  // namespace distlib::DISTLIB_TARGET
