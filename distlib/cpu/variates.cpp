#include "../cpu/variates.hpp"

namespace distlib::DISTLIB_TARGET {

__attribute__((flatten, noinline)) void fill_blocks(Block* __restrict blocks, int count,
                                                    const ConsecutiveStreams& streams, const Tiles& tiles,
                                                    int offset, int step) {
  for_each_block(count, *streams.first.key, streams, [&](int pack, const Block& block) {
    tiles.prefetch_output(offset + pack * step, sizeof block);
    blocks[pack] = block;
  });
}

__attribute__((flatten, noinline)) void fill_blocks(Block* __restrict blocks, const Selection& chosen,
                                                    const Stream& stream, const TilePositions& positions) {
  auto fill = [&](auto stream_at) {
    for_each_block(chosen.packs(), *stream.key, stream_at,
                   [&](int pack, const Block& block) { blocks[pack] = block; });
  };
  if (positions.is_one_run) {
    fill([&, own = stream, first = positions.first](int pack) {
      return own.at(chosen.offsets(pack * lane_count) + first, first);
    });
  } else {
    fill([&, own = stream](int pack) { return own.at(positions.of(chosen, pack * lane_count)); });
  }
}

template <class Source, class V>
void fill_variates(const Tiles& tiles, const Stream& stream, typename Width<V>::Element* results) {
  fill_transformed<Source, V>(tiles, stream, results, [](V variate) { return variate; });
}

// Writes all the variates of the blocks whose indices are listed. As in fill_transformed, each step has a
// loop of its own.
template <class Source, class V>
DISTLIB_OUTLINE void fill_listed_blocks(const Tiles& tiles, const Stream stream, const u64* indices,
                                        int packs, typename Width<V>::Element* __restrict to) {
  constexpr int pairs = Width<V>::pairs_per_block, step = 2 * pairs * lane_count;
  for (int first = 0; first < packs; first += batch) {
    const int size = packs - first < batch ? packs - first : batch;
    auto stream_at = [&](int i) {
      return stream.at(blocks_of_lanes(load<Bits>(indices + (first + i) * lane_count)));
    };
    Block blocks[batch];
    for_each_block(size, *stream.key, stream_at, [&](int i, const Block& block) {
      tiles.prefetch_output((first + i) * step, sizeof block);
      blocks[i] = block;
    });
    auto begin = [&](int i, int half) {
      return begin_pair<Source, V>(blocks[i], half, [&] { return stream_at(i); });
    };
    decltype(begin(0, 0)) begun[batch][pairs];
    for (int i = 0; i < size; ++i) {
      DISTLIB_UNROLL
      for (int half = 0; half < pairs; ++half) begun[i][half] = begin(i, half);
    }
    for (int i = 0; i < size; ++i) {
      DISTLIB_UNROLL
      for (int half = 0; half < pairs; ++half) {
        Pair<V> pair = Source::finish(begun[i][half], Width<V>::fields(blocks[i], half));
        store_interleaved(to + (first + i) * step + half * 2 * lane_count, pair.first, pair.second);
      }
    }
  }
}

template <class Source, class V>
void fill_short_runs(const Tiles& tiles, const Stream& stream, typename Width<V>::Element* results) {
  using T = typename Width<V>::Element;
  constexpr int per_block = 2 * Width<V>::pairs_per_block;
  auto blocks_in = [](Run run) { return int(run.position % per_block + run.length - 1) / per_block + 1; };
  Run runs[longest_tile];
  const int run_count = tiles.list_runs(runs);

  alignas(64) u64 indices[longest_tile + lane_count];
  const Bits lanes = numbered_lanes([](int lane) { return lane; });
  int count = 0;
  for (int r = 0; r < run_count; count += blocks_in(runs[r++])) {
    const u64 first = runs[r].position / per_block;
    if (runs[r].length == 1)
      indices[count] = first;
    else
      for (int i = 0; i < blocks_in(runs[r]); i += lane_count)
        store(indices + count + i, lanes + (first + i));
  }
  // Most shards have no variate to spare.
  if (count * per_block == tiles.count && count % lane_count == 0)
    return fill_listed_blocks<Source, V>(tiles, stream, indices, count / lane_count, results);
  for (; count % lane_count; ++count) indices[count] = 0;

  alignas(64) T variates[longest_tile * per_block];
  fill_listed_blocks<Source, V>(tiles, stream, indices, count / lane_count, variates);
  const T* from = variates;
  T* to = results;
  for (int r = 0; r < run_count; to += runs[r].length, from += blocks_in(runs[r++]) * per_block) {
    const T* own = from + runs[r].position % per_block;
    if (runs[r].length == 1)
      *to = *own;
    else
      __builtin_memcpy(to, own, runs[r].length * sizeof(T));
  }
  for (int i = tiles.count; i % lane_count; ++i) results[i] = results[tiles.count - 1];
}

#define INSTANTIATE(Source, V)                                                               \
  template void fill_short_runs<Source, V>(const Tiles&, const Stream&, Width<V>::Element*); \
  template void fill_variates<Source, V>(const Tiles&, const Stream&, Width<V>::Element*);
DISTLIB_EACH_VARIATE(INSTANTIATE)

}  // namespace distlib::DISTLIB_TARGET
