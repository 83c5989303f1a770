#include "cpu/variates.hpp"

namespace distlib::DISTLIB_TARGET {

namespace {

template <int together, class StreamAt>
void fill_together(Block* __restrict blocks, int first, const Key& key, StreamAt stream_at) {
  Unconstructed<Philox> states[together];
  DISTLIB_UNROLL
  for (int j = 0; j < together; ++j) {
    Stream stream = stream_at(first + j);
    states[j].value = Philox(stream.low, stream.high, stream.tag, key);
  }
  DISTLIB_UNROLL
  for (int round = 0; round < philox_rounds; ++round) {
    DISTLIB_UNROLL
    for (int j = 0; j < together; ++j) states[j].value.run(round, key);
  }
  DISTLIB_UNROLL
  for (int j = 0; j < together; ++j) blocks[first + j] = states[j].value.block();
}

// Each round waits for the last, so four packs go through them together.
template <class StreamAt>
void fill_from(Block* blocks, int count, const Key key, StreamAt stream_at) {
  int done = 0;
  for (; lane_count > 1 && done + 4 <= count; done += 4) fill_together<4>(blocks, done, key, stream_at);
  for (; done < count; ++done) fill_together<1>(blocks, done, key, stream_at);
}

}  // namespace

__attribute__((flatten, noinline)) void fill_blocks(Block* blocks, int count, const SharedBlocks& shared,
                                                    const Tiles& tiles, int step) {
  fill_from(blocks, count, *shared.first.key, [&, streams = shared](int pack) {
    tiles.prefetch(pack * step, 2 * lane_count);
    return streams(pack);
  });
}

__attribute__((flatten, noinline)) void fill_blocks(Block* blocks, const Selection& chosen,
                                                    const Stream& stream, const u64* positions, bool near) {
  auto fill = [&, own = stream](auto... high) {
    fill_from(blocks, (chosen.count + lane_count - 1) / lane_count, *own.key,
              [&](int pack) { return own.at(chosen.read<Bits>(positions, pack * lane_count), high...); });
  };
  near ? fill(positions[0]) : fill();
}

template <class Source, class V>
void fill_variates(const Tiles& tiles, const Stream& stream, typename Width<V>::Element* results) {
  fill_transformed<Source, V>(tiles, stream, results, [](V variate) { return variate; });
}

#define INSTANTIATE(Source, V) \
  template void fill_variates<Source, V>(const Tiles&, const Stream&, Width<V>::Element*);
DISTLIB_EACH_VARIATE(INSTANTIATE)

}  // namespace distlib::DISTLIB_TARGET
