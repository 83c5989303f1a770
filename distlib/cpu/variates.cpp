#include "cpu/variates.hpp"

#include "cpu/memory.hpp"

namespace distlib::DISTLIB_TARGET {

// Philox has a loop of its own: the processor overlaps iterations only when they are short.
template <int step>
DISTLIB_OUTLINE void fill_blocks(Block* __restrict blocks, int count, const Stream& first,
                                 const Tiles& tiles) {
  Stream stream = first.at(first.index);  // which tells the compiler that no block is known
  for (int i = 0; i < count; ++i, stream.index += u64(lane_count)) {
    tiles.prefetch(i * step, step);
    blocks[i] = stream.block();
  }
}

template <class Source, class V>
__attribute__((flatten)) void fill_variates(const Tiles& tiles, const Stream& stream,
                                            typename Width<V>::Element* results) {
  constexpr int per_block = 2 * Width<V>::pairs_per_block, step = per_block * lane_count;
  Block blocks[tile_size / step + 1];
  for (int offset = 0; offset < tiles.count;) {
    Run run = tiles.run_from(offset);
    int skip = int(run.position % per_block), steps = (skip + run.length + step - 1) / step;
    Stream first = stream.at(numbered_lanes(block_of_lane) + run.position / per_block);
    fill_blocks<step>(blocks, steps, first, tiles);
    for (int i = 0, done = -skip; i < steps; ++i, done += step) {
      typename Width<V>::Element ragged[step];
      bool whole = done >= 0 && done + step <= run.length;
      auto* to = whole ? results + offset + done : ragged;
      DISTLIB_UNROLL
      for (int half = 0; half < Width<V>::pairs_per_block; ++half) {
        Pair<V> pair = draw_pair<Source, V>(first.at(first.index + u64(i * lane_count)), blocks[i], half);
        store_interleaved(to + half * 2 * lane_count, pair.first, pair.second);
      }
      if (whole) continue;
      for (int j = done < 0 ? -done : 0; j < step && done + j < run.length; ++j)
        results[offset + done + j] = ragged[j];
    }
    offset += run.length;
  }
  for (int i = tiles.count; i % lane_count; ++i) results[i] = results[tiles.count - 1];
}

template void fill_variates<UniformSource, Real>(const Tiles&, const Stream&, double*);
template void fill_variates<UniformSource, Single>(const Tiles&, const Stream&, float*);
template void fill_variates<ExponentialSource, Real>(const Tiles&, const Stream&, double*);
template void fill_variates<NormalSource, Real>(const Tiles&, const Stream&, double*);
template void fill_variates<NormalSource, Single>(const Tiles&, const Stream&, float*);

}  // namespace distlib::DISTLIB_TARGET
