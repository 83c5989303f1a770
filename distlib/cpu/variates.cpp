#include "cpu/variates.hpp"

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

#define INSTANTIATE(Source, V) \
  template void fill_variates<Source, V>(const Tiles&, const Stream&, Width<V>::Element*);
DISTLIB_EACH_VARIATE(INSTANTIATE)

}  // namespace distlib::DISTLIB_TARGET
