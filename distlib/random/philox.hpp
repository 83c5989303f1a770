// Philox4x32-10 (Salmon et al. 2011): a keyed bijection from a counter to random bits.
#pragma once

#include "../core/lanes.hpp"
#include "../core/launch.hpp"

namespace distlib::DISTLIB_TARGET {

// The output words w0 to w3, as w0 2^32 + w1 and w2 2^32 + w3: the last round's products are already so.
using Block = Pair<Bits>;

// A round at a time, so that a loop can interleave several.
struct Philox {
  Word a, b, c, d;
  Bits from_a = u64(0), from_c = u64(0);
  Bits earlier_from_a = u64(0), earlier_from_c = u64(0);

  // Packs multiply with their lanes crossed, so `c` and `d`, which start the same in every lane, stay
  // crossed.
  Philox(Word low, Word high, u32 tag, const Key& key) : a(low), b(high), c(tag), d(key.last_word) {}

  // `is_busy` says that other states keep the vector units busy, so that latency costs nothing.
  void run(int round, const Key& key, bool is_busy = false) {
    if (round > 0) {
      a = high_word(from_c) ^ b, b = low_word(from_c);
      c = high_word(from_a) ^ d, d = low_word(from_a);
    }
    earlier_from_a = from_a, from_a = crossed_products(a, 0xD2511F53, is_busy);
    earlier_from_c = from_c, from_c = crossed_products(c, 0xCD9E8D57, is_busy);
    b ^= Word(key.rounds[round][0]);
    d ^= Word(key.rounds[round][1]);
  }
  // The last round takes `b` and `d` from the products that hold them, whose lanes are in its own order.
  Block block(const Key& key) const {
    const auto& last = key.rounds[philox_rounds - 1];
    return {from_c ^ as_high_word(earlier_from_c, last[0]),
            crossed(from_a ^ as_high_word(earlier_from_a, last[1]))};
  }
};

inline Block philox(Word low, Word high, u32 tag, const Key& key) {
  Philox state(low, high, tag, key);
  DISTLIB_UNROLL
  for (int round = 0; round < philox_rounds; ++round) state.run(round, key);
  return state.block(key);
}

}  // namespace distlib::DISTLIB_TARGET
