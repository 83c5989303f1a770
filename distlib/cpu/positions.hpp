// The stream positions of a tile's elements.
#pragma once

#include "cpu/selection.hpp"

namespace distlib::DISTLIB_TARGET {

class TilePositions {
 public:
  u64 first;
  bool is_one_run;

  explicit TilePositions(const Tiles& tiles) {
    Run run = tiles.run_from(0);
    first = run.position, is_one_run = run.length == tiles.count;
    for (int offset = 0; !is_one_run && offset < tiles.count; offset += run.length) {
      run = tiles.run_from(offset);
      for (int i = 0; i < run.length; i += lane_count)
        store(listed_ + offset + i, numbered_lanes([](int lane) { return lane; }) + (run.position + i));
    }
    for (int i = tiles.count; !is_one_run && i % lane_count; ++i) listed_[i] = listed_[i - 1];
  }

  Bits of(const Selection& chosen, int slot) const {
    return is_one_run ? chosen.offsets(slot) + first : chosen.read<Bits>(listed_, slot);
  }

 private:
  alignas(64) u64 listed_[longest_tile + lane_count];
};

}  // namespace distlib::DISTLIB_TARGET
