// Subsets of a tile, so that a step which few elements need still runs on full packs.
#pragma once

#include "cpu/memory.hpp"
#include "cpu/tiles.hpp"

namespace distlib::DISTLIB_TARGET {

// Row f lists the set bits of the byte f.
struct SetBits {
  int lanes[256][8] = {};
  constexpr SetBits() {
    for (int flags = 0; flags < 256; ++flags) {
      for (int lane = 0, size = 0; lane < 8; ++lane) {
        if (flags >> lane & 1) lanes[flags][size++] = lane;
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
    u32 flags[tile_size / lane_count];
    for (int slot = 0; slot < parent.count; slot += lane_count)
      flags[slot / lane_count] = lane_flags(wanted(slot));
    select_flagged(parent, flags);
  }

  // The same, from the lane_flags of each pack.
  DISTLIB_OUTLINE void select_flagged(const Selection& parent, u32* flags) {
    int size = 0, packs = (parent.count + lane_count - 1) / lane_count;
    u32 in_all = ~0u, in_any = 0, full = (u64(1) << lane_count) - 1;
    u32 spare = parent.count % lane_count ? full << parent.count % lane_count & full : 0;
    if (packs) flags[packs - 1] &= ~spare;
    for (int pack = 0; pack < packs; ++pack)
      in_any |= flags[pack], in_all &= flags[pack] | (pack == packs - 1 ? spare : 0);
    dense_ = !in_any || (parent.dense_ && in_all == full);
    count = in_any ? parent.count : 0;
    if (dense_) return;
    for (int pack = 0; pack < packs; ++pack) {
      DISTLIB_UNROLL
      for (int lane = 0; lane < lane_count; lane += 8) {
        u32 byte = flags[pack] >> lane & 255;
        int row[8];
        __builtin_memcpy(row, set_bits.lanes[byte], sizeof row);
        for (int i = 0; i < (lane_count < 8 ? lane_count : 8); ++i)
          at_[size + i] = pack * lane_count + lane + row[i];
        size += __builtin_popcount(byte);
      }
    }
    count = size;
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
