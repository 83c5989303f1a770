// One call of a kernel, described the same way for both devices. The GPU takes it by value.
#pragma once

#include "core/target.hpp"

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
constexpr int max_operands = 6;

struct Operand {
  char* data;  // null for a scalar
  double scalar;
  Storage storage;
  i64 strides[max_rank];  // in bytes; zero along a broadcast axis
};

struct Key {
  u32 words[3];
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
};

}  // namespace distlib
