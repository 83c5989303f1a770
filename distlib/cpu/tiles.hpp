// Cuts any layout and element type into short contiguous tiles of doubles, so that kernels see nothing else.
#pragma once

#include "core/storage.hpp"

namespace distlib::DISTLIB_TARGET {

// Long enough that rejection samplers still fill their packs after a few rounds, short enough for the
// first-level cache.
constexpr int tile_size = 1024;
// The packs that go through one step of a formula before the next, where steps have loops of their own.
constexpr int batch = 32;

// Elements of a tile at consecutive positions, which all have the same high word.
struct Run {
  u64 position;
  int length;
};

class Tiles {
 public:
  int count = 0;
  // Readable to the end of the last pack.
  const double* operands[max_operands];

  // With `broadcast_scalars` off, scalar operands fill one pack only.
  Tiles(const Launch& launch, i64 begin, i64 end, bool broadcast_scalars = true);
  bool next();
  Run run_from(int offset) const;

  // Starts to fetch the output's memory for `length` elements, so that their stores need not wait for it.
  void prefetch(int offset, int length) const {
    DISTLIB_UNROLL
    for (int i = 0; i < length; i += 8) __builtin_prefetch(destination_ + (offset + i) * out_step_, 1);
  }

  // Room for the tile's results, to the end of the last pack: the output itself where that will do.
  template <class T>
  T* results() {
    constexpr Storage storage = is_same<T, double> ? Storage::float64 : Storage::float32;
    if (char* place = in_place(launch_.out, storage, sizeof(T))) return reinterpret_cast<T*>(place);
    if constexpr (is_same<T, double>)
      return doubles_;
    else
      return floats_;
  }
  // The tile's place in one plane of a contiguous float64 output.
  double* plane(int index) const {
    return reinterpret_cast<double*>(launch_.out.data) + index * launch_.size + start_;
  }
  void store(const double* results);
  void store(const float* results);

 private:
  char* in_place(const Operand& operand, Storage storage, i64 item_size) const;

  const Launch& launch_;
  i64 start_, end_;
  const char* destination_;
  i64 out_step_;
  alignas(64) double buffers_[max_operands][tile_size];
  alignas(64) double doubles_[tile_size];
  alignas(64) float floats_[tile_size];
};

}  // namespace distlib::DISTLIB_TARGET
