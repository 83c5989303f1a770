// Philox's blocks for many packs.
#pragma once

#include "../cpu/positions.hpp"
#include "../random/stream.hpp"

namespace distlib::DISTLIB_TARGET {

// The streams of blocks that count up within one run, a pack at a time. `order` numbers the lanes.
struct ConsecutiveStreams {
  Stream first;

  ConsecutiveStreams(const Stream& stream, u64 block, Bits order) : first(stream.at(order + block, block)) {}
  Stream operator()(int pack) const {
    return {first.low + u32(pack * lane_count), first.high, first.tag, first.key};
  }
};

template <int together, class StreamAt, class Take>
inline void take_blocks(int first, const Key& key, StreamAt& stream_at, Take& take) {
  Unconstructed<Philox> states[together];
  DISTLIB_UNROLL
  for (int j = 0; j < together; ++j) {
    Stream stream = stream_at(first + j);
    states[j].value = Philox(stream.low, stream.high, stream.tag, key);
  }
  DISTLIB_UNROLL
  for (int round = 0; round < philox_rounds; ++round) {
    // Parts of the first two rounds are the same for every pack, and leave the loop if they stay in
    // registers.
    DISTLIB_UNROLL
    for (int j = 0; j < together; ++j) states[j].value.run(round, key, together > 1 && round > 1);
  }
  DISTLIB_UNROLL
  for (int j = 0; j < together; ++j) take(first + j, states[j].value.block(key));
}

// Calls take(pack, stream_at(pack).block()) for each pack. Each round waits for the last, so four packs go
// through them together.
template <class StreamAt, class Take>
inline void for_each_block(int count, const Key key, StreamAt stream_at, Take take) {
  int done = 0;
  for (; lane_count > 1 && done + 4 <= count; done += 4) take_blocks<4>(done, key, stream_at, take);
  for (; done < count; ++done) take_blocks<1>(done, key, stream_at, take);
}

// Each writes one Block for each pack. The first also prefetches the output from `offset` on, `step` elements
// a pack.
void fill_blocks(Block* blocks, int count, const ConsecutiveStreams& streams, const Tiles& tiles, int offset,
                 int step);
void fill_blocks(Block* blocks, const Selection& chosen, const Stream& stream,
                 const TilePositions& positions);

}  // namespace distlib::DISTLIB_TARGET
