// The key of the child whose label is a number. docs/stream.md states the derivation, which is
// frozen.
#pragma once

#include "../random/philox.hpp"

namespace distlib::DISTLIB_TARGET {

// The family number 255, which no sampler may take.
constexpr u32 child_tag = 255u << 24;

// It is one block, so that a kernel can make a child for the price of a draw. For lanes of one element.
inline Key child_key(const Key& key, u64 magnitude, bool is_negative) {
  Block block = philox(low_word(magnitude), high_word(magnitude), child_tag | is_negative, key);
  return Key::of(high_word(block.first), low_word(block.first), high_word(block.second));
}

}  // namespace distlib::DISTLIB_TARGET
