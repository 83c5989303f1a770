// Fills a tile with Philox's blocks, or with a source's variates.
//
// Each step has a loop of its own: a step is a long chain of dependent operations, and the processor overlaps
// a loop's iterations only when they are short. No family enters into most, so variates.cpp compiles them
// once.
#pragma once

#include "cpu/memory.hpp"
#include "cpu/selection.hpp"
#include "random/variates.hpp"

namespace distlib::DISTLIB_TARGET {

// The blocks of a run that direct samplers share, as packs in the order of block_of_lane.
struct SharedBlocks {
  Stream first;

  SharedBlocks(const Stream& stream, u64 block)
      : first(stream.at(numbered_lanes(block_of_lane) + block, block)) {}
  Stream operator()(int pack) const {
    return {first.low + u32(pack * lane_count), first.high, first.tag, first.key};
  }
};

// Each writes one Block for each pack. The first also fetches the output's memory, `step` elements a pack.
void fill_blocks(Block* blocks, int count, const SharedBlocks& streams, const Tiles& tiles, int step);
// `near` says that all the positions have the same high word.
void fill_blocks(Block* blocks, const Selection& chosen, const Stream& stream, const u64* positions,
                 bool near);

// Writes transform(variate), to the end of the last pack.
template <class Source, class V, class Transform>
DISTLIB_OUTLINE void fill_transformed(const Tiles& tiles, const Stream stream,
                                      typename Width<V>::Element* results, const Transform transform) {
  using T = typename Width<V>::Element;
  constexpr int pairs = Width<V>::pairs_per_block, per_block = 2 * pairs, step = per_block * lane_count;
  constexpr int most = tile_size / step + 1;
  for (int offset = 0; offset < tiles.count;) {
    Run run = tiles.run_from(offset);
    int skip = int(run.position % per_block), steps = (skip + run.length + step - 1) / step;
    const SharedBlocks streams(stream, run.position / per_block);
    alignas(64) T ragged[most * step];
    bool whole = skip == 0 && run.length % step == 0;
    T* __restrict to = whole ? results + offset : ragged;
    Block blocks[most];
    fill_blocks(blocks, steps, streams, tiles, step);
    Pair<V> begun[most * pairs];
    auto begin = [&](int i, int half) {
      return begin_pair<Source, V>(blocks[i], half, [&] { return streams(i); });
    };
    // A uniform is too little work for two loops.
    constexpr bool in_steps = !is_same<Source, UniformSource>;
    for (int i = 0; in_steps && i < steps; ++i) {
      DISTLIB_UNROLL
      for (int half = 0; half < pairs; ++half) begun[i * pairs + half] = begin(i, half);
    }
    for (int i = 0; i < steps; ++i) {
      DISTLIB_UNROLL
      for (int half = 0; half < pairs; ++half) {
        Pair<V> pair = Source::finish(in_steps ? begun[i * pairs + half] : begin(i, half));
        store_interleaved(to + i * step + half * 2 * lane_count, transform(pair.first),
                          transform(pair.second));
      }
    }
    if (!whole) __builtin_memcpy(results + offset, ragged + skip, run.length * sizeof(T));
    offset += run.length;
  }
  for (int i = tiles.count; i % lane_count; ++i) results[i] = results[tiles.count - 1];
}

template <class Source, class V>
void fill_variates(const Tiles& tiles, const Stream& stream, typename Width<V>::Element* results);

}  // namespace distlib::DISTLIB_TARGET
