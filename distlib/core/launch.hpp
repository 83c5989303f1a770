// One call of a kernel, described the same way for both devices. The GPU takes it by value.
#pragma once

#include "../core/target.hpp"

namespace distlib {

// In the order of STORAGES in storage.py.
enum class Storage : int {
  float64,
  float32,
  float16,
  bfloat16,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean
};

constexpr int max_rank = 32;
constexpr int max_operands = 9;
// A sampler's last two operands, if it has them: a u64 to add to each element's position, and the three
// words of each element's key.
constexpr int positions_operand = max_operands - 2, keys_operand = max_operands - 1;

struct Operand {
  char* data;  // null for a scalar
  double scalar;
  Storage storage;
  i64 strides[max_rank];  // in bytes; zero along a broadcast axis
};

constexpr int philox_rounds = 10;

// Philox's key for each of its rounds, worked out once for all threads, and the counter's last word.
struct Key {
  u32 rounds[philox_rounds][2];
  u32 last_word;

  static Key of(u32 k0, u32 k1, u32 k2) {
    Key key;
    for (u32 round = 0; round < philox_rounds; ++round)
      key.rounds[round][0] = k0 + round * 0x9E3779B9, key.rounds[round][1] = k1 + round * 0xBB67AE85;
    key.last_word = k2;
    return key;
  }
};

struct Launch {
  i64 size;
  int rank;  // at least one; axes that can be walked as one have been merged
  i64 shape[max_rank];
  Operand out;
  int operand_count;
  Operand operands[max_operands];
  bool all_scalar;
  int variant;  // the flags of a function kernel

  Key key;
  u64 position;
  i64 position_strides[max_rank];
  bool consecutive;  // positions count up by one in C order
  bool has_positions, has_keys;

  // These take an element's index in C order.
  u64 listed_position(i64 index) const {
    return has_positions ? *reinterpret_cast<const u64*>(address(operands[positions_operand], index)) : 0;
  }
  Key key_of(i64 index) const {
    const u32* words = reinterpret_cast<const u32*>(address(operands[keys_operand], index));
    return Key::of(words[0], words[1], words[2]);
  }
  const char* address(const Operand& operand, i64 index) const {
    const char* at = operand.data;
    DISTLIB_KEEP_LOOP
    for (int axis = rank - 1; axis > 0; --axis) {
      const i64 outer = i64(u64(index) / u64(shape[axis]));
      at += (index - outer * shape[axis]) * operand.strides[axis];
      index = outer;
    }
    return at + index * operand.strides[0];
  }
};

}  // namespace distlib
