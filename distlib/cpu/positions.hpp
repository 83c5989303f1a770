// The stream positions of a tile's elements.
#pragma once

#include "../cpu/selection.hpp"

namespace distlib::DISTLIB_TARGET {

class TilePositions {
 public:
  u64 first;
  bool is_one_run;

  explicit TilePositions(const Tiles& tiles) {
    Run run = tiles.run_from(0);
    first = run.position, is_one_run = run.length == tiles.count;
    if (!is_one_run) tiles.list_positions(listed_);
  }

  Bits of(const Selection& chosen, int slot) const {
    return is_one_run ? chosen.offsets(slot) + first : chosen.read<Bits>(listed_, slot);
  }

 private:
  alignas(64) u64 listed_[longest_tile];
};

}  // namespace distlib::DISTLIB_TARGET
