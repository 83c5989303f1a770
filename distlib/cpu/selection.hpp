// Subsets of a tile, so that a step which few elements need still runs on full packs.
#pragma once

#include "../cpu/compress.hpp"
#include "../cpu/memory.hpp"
#include "../cpu/tiles.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr int most_packs = longest_tile / lane_count;

// The offsets of a dense selection.
struct Counting {
  int at[longest_tile] = {};
  constexpr Counting() {
    for (int i = 0; i < longest_tile; ++i) at[i] = i;
  }
};
inline constexpr Counting counting;

// A list of a tile's elements. A slot is a place in the list, and an offset is one in the tile.
class Selection {
 public:
  int count;

  // The first `size` elements.
  explicit Selection(int size = 0) : count(size) {}
  void clear() { count = 0, dense_ = true; }

  // Adds the elements of `parent` for which wanted(slot) is set, calling it once for each pack.
  template <class Wanted>
  void add_from(const Selection& parent, Wanted wanted) {
    u32 flags[most_packs];
    for (int pack = 0; pack < parent.packs(); ++pack) flags[pack] = lane_flags(wanted(pack * lane_count));
    add_flagged(parent, flags);
  }

  // The same, from the lane_flags of each pack.
  DISTLIB_OUTLINE void add_flagged(const Selection& parent, u32* flags) {
    const int packs = parent.packs(), *const offsets = parent.listed();
    if (parent.count % lane_count) flags[packs - 1] &= (1u << parent.count % lane_count) - 1;
    int size = count;
    for (int pack = 0; pack < packs; ++pack)
      size += copy_flagged(at_ + size, offsets + pack * lane_count, flags[pack]);
    close(size, !count && parent.dense_ && size == parent.count);
  }

  // Becomes the elements of `parent` that are in these slots of it.
  DISTLIB_OUTLINE void select_slots(const Selection& parent, const Selection& slots) {
    const int *const offsets = parent.listed(), *const picks = slots.listed();
    for (int i = 0; i < slots.count; ++i) at_[i] = offsets[picks[i]];
    close(slots.count, false);
  }

  // Whether each element's slot is its offset.
  bool is_dense() const { return dense_; }
  int packs() const { return u32(count + lane_count - 1) / lane_count; }
  Bits offsets(int slot) const { return load_widened(listed() + slot); }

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
  const int* listed() const { return dense_ ? counting.at : at_; }

  // The last pack repeats an element, whose result is then written twice.
  void close(int size, bool is_dense) {
    count = size, dense_ = is_dense || size == 0;
    for (int i = 0, last = size ? at_[size - 1] : 0; i < lane_count; ++i) at_[size + i] = last;
  }

  bool dense_ = true;
  int at_[longest_tile + lane_count];
};

}  // namespace distlib::DISTLIB_TARGET
