// Which Philox block a draw reads. docs/stream.md states the layout, which is frozen.
#pragma once

#include "../random/philox.hpp"

namespace distlib::DISTLIB_TARGET {

enum class Precision : u32 { float64, float32, discrete };

// Sub-draws 0 and 1 belong to direct samplers, whose blocks are shared between neighbours.
constexpr u32 direct_sub_draw = 0, refinement_sub_draw = 1, first_own_sub_draw = 2;
constexpr u32 attempt_limit = 1 << 16;

// A counter for each lane. Shared routines take their caller's, so that no two uses read one block.
struct Stream {
  Word low, high;  // of the block index
  u32 tag;         // family (8 bits), precision (2), sub-draw (6), attempt (16), from the top
  const Key* key;
  const Block* known = nullptr;  // this counter's block, if a loop of the CPU has computed it ahead

  static Stream of(const Key& key, u32 family_number, Precision precision) {
    return {0u, 0u, family_number << 24 | u32(precision) << 22, &key};
  }
  Stream at(Bits block) const { return {low_word(block), high_word(block), tag, key}; }
  // For blocks with the same high word as `near`. In a loop, part of Philox's first rounds is then constant.
  Stream at(Bits block, u64 near) const { return {low_word(block), u32(near >> 32), tag, key}; }
  // Both count on from this stream's own.
  Stream sub_draw(u32 count) const { return {low, high, tag + (count << 16), key}; }
  Stream attempt(u32 count) const { return {low, high, tag + count, key, count ? nullptr : known}; }

  // For rare paths, whose code should not crowd the common one.
  DISTLIB_RARE Block rare_block() const { return block(); }
  Block block() const { return known ? *known : philox(low, high, tag, *key); }
};

// The lanes V, and how they take their fields of random bits from a block. Neighbours come in pairs:
// a block holds one pair of 64-bit fields or two pairs of 32-bit fields.
template <class V>
struct Width;

template <>
struct Width<Real> {
  using Element = double;
  using Field = Bits;
  static constexpr int pairs_per_block = 1;
  static Pair<Bits> fields(const Block& block, int) { return block; }
};

template <>
struct Width<Single> {
  using Element = float;
  using Field = SingleBits;
  static constexpr int pairs_per_block = 2;
  static Pair<SingleBits> fields(const Block& block, int half) {
    return {half_of(block.first, half), half_of(block.second, half)};
  }
};

}  // namespace distlib::DISTLIB_TARGET
