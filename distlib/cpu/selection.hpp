// Subsets of a tile, so that a step which few elements need still runs on full packs.
#pragma once

#include "cpu/memory.hpp"
#include "cpu/tiles.hpp"

namespace distlib::DISTLIB_TARGET {

// Row f lists the set bits of the byte f.
struct SetBits {
  unsigned char lanes[256][8] = {};
  constexpr SetBits() {
    for (int flags = 0; flags < 256; ++flags) {
      for (int lane = 0, size = 0; lane < 8; ++lane) {
        if (flags >> lane & 1) lanes[flags][size++] = static_cast<unsigned char>(lane);
      }
    }
  }
};
inline constexpr SetBits set_bits;

class Selection {
 public:
  int count;

  // The first `size` elements.
  explicit Selection(int size = 0) : count(size) {}

  // Selects the elements of `parent` for which wanted(slot) is set, calling it once for each pack.
  template <class Wanted>
  void select_from(const Selection& parent, Wanted wanted) {
    int size = 0;
    for (int slot = 0; slot < parent.count; slot += lane_count) {
      u32 flags = lane_flags(wanted(slot));
      if (parent.count - slot < lane_count) flags &= (1u << (parent.count - slot)) - 1;
      DISTLIB_UNROLL
      for (int lane = 0; lane < lane_count; lane += 8, flags >>= 8) {
        unsigned char row[8];
        __builtin_memcpy(row, set_bits.lanes[flags & 255], 8);
        for (int i = 0; i < (lane_count < 8 ? lane_count : 8); ++i) at_[size + i] = slot + lane + row[i];
        size += __builtin_popcount(flags & 255);
      }
    }
    count = size;
    dense_ = parent.dense_ && size == parent.count;
    if (!parent.dense_)
      for (int i = 0; i < size; ++i) at_[i] = parent.at_[at_[i]];
    // The last pack repeats an element, whose result is then written twice.
    for (int i = size; i % lane_count; ++i) at_[i] = at_[size - 1];
  }

  template <class V, class T>
  V read(const T* tile, int slot) const {
    V lanes;
    if (dense_)
      load_into(lanes, tile + slot);
    else
      gather_into(lanes, tile, at_ + slot);
    return lanes;
  }

  template <class V, class T>
  void write(T* tile, int slot, V lanes) const {
    if (dense_) return store(tile + slot, lanes);
    T values[lane_count];
    store(values, lanes);
    DISTLIB_UNROLL
    for (int i = 0; i < lane_count; ++i) tile[at_[slot + i]] = values[i];
  }

 private:
  bool dense_ = true;
  int at_[tile_size + lane_count];
};

}  // namespace distlib::DISTLIB_TARGET
