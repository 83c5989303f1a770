// Fills a tile with a source's variates. No family enters into most of these, so variates.cpp compiles them
// once.
#pragma once

#include "../cpu/blocks.hpp"
#include "../random/variates.hpp"

namespace distlib::DISTLIB_TARGET {

// For a tile that has short runs. Their blocks share packs.
template <class Source, class V>
void fill_short_runs(const Tiles& tiles, const Stream& stream, typename Width<V>::Element* results);

// Writes transform(variate), to the end of the last pack.
template <class Source, class V, class Transform>
DISTLIB_OUTLINE void fill_transformed(const Tiles& tiles, const Stream stream,
                                      typename Width<V>::Element* results, const Transform transform) {
  using T = typename Width<V>::Element;
  constexpr int pairs = Width<V>::pairs_per_block, per_block = 2 * pairs, step = per_block * lane_count;
  constexpr bool is_uniform = is_same<Source, UniformSource>;
  // The blocks of more doubles would not fit the first-level cache.
  constexpr int longest = is_uniform || is_same<V, Single> ? longest_tile : tile_size,
                most = longest / step + 1;
  if (tiles.has_short_runs()) {
    fill_short_runs<Source, V>(tiles, stream, results);
    for (int slot = 0, count = tiles.count; slot < count; slot += lane_count)
      store(results + slot, transform(load<V>(results + slot)));
    return;
  }
  for (int offset = 0; offset < tiles.count;) {
    Run run = tiles.run_from(offset);
    if (run.length > longest) run.length = longest;
    int skip = int(run.position % per_block), steps = (skip + run.length + step - 1) / step;
    const ConsecutiveStreams streams(stream, run.position / per_block, numbered_lanes(block_of_lane));
    alignas(64) T ragged[most * step];
    bool whole = skip == 0 && run.length % step == 0;
    T* __restrict to = whole ? results + offset : ragged;
    auto begin = [&](int i, const Block& block, int half) {
      return begin_pair<Source, V>(block, half, [&] { return streams(i); });
    };
    // begun_at(half) gives what `begin` does.
    auto finish = [&](int i, const Block& block, auto begun_at) {
      DISTLIB_UNROLL
      for (int half = 0; half < pairs; ++half) {
        Pair<V> pair = Source::finish(begun_at(half), Width<V>::fields(block, half));
        store_interleaved(to + i * step + half * 2 * lane_count, transform(pair.first),
                          transform(pair.second));
      }
    };
    // The processor overlaps a loop's iterations only when they are short, so each step has a loop of its
    // own. A uniform is too little work for that, and joins Philox's.
    if constexpr (is_uniform) {
      for_each_block(steps, *stream.key, streams, [&](int i, const Block& block) {
        // Eight packs ahead, or the stores would catch up with the fetches.
        tiles.prefetch_output(offset + (i + 8) * step, step * sizeof(T));
        finish(i, block, [&](int half) { return begin(i, block, half); });
      });
    } else {
      Block blocks[most];
      fill_blocks(blocks, steps, streams, tiles, offset, step);
      decltype(begin(0, blocks[0], 0)) begun[most][pairs];
      for (int i = 0; i < steps; ++i) {
        DISTLIB_UNROLL
        for (int half = 0; half < pairs; ++half) begun[i][half] = begin(i, blocks[i], half);
      }
      for (int i = 0; i < steps; ++i) finish(i, blocks[i], [&](int half) { return begun[i][half]; });
    }
    if (!whole) __builtin_memcpy(results + offset, ragged + skip, run.length * sizeof(T));
    offset += run.length;
  }
  for (int i = tiles.count; i % lane_count; ++i) results[i] = results[tiles.count - 1];
}

template <class Source, class V>
void fill_variates(const Tiles& tiles, const Stream& stream, typename Width<V>::Element* results);

}  // namespace distlib::DISTLIB_TARGET
