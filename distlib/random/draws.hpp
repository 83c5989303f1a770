// The random bits of a row kernel's draws. Each draw has one position, however many variates it needs.
#pragma once

#include "../core/rows.hpp"
#include "../random/stream.hpp"

namespace distlib::DISTLIB_TARGET {

// One of each draw's independent streams, as for a coordinate. The tag is full, so its number is added
// to the key's last word. Streams that are made from this one read its key, and must not outlive it.
class Substream : public Stream {
 public:
  Substream(const Stream& whole, u32 number) : Stream(whole), key_(*whole.key) {
    key_.last_word += number;
    key = &key_;
  }
  Substream(const Substream&) = delete;

 private:
  Key key_;
};

// One draw, whose substreams lie along the lanes: they are the blocks of a key of its own.
class Draw {
 public:
  Draw(u64 position, u32 tag, const Key& key) : tag_(tag) {
    Block block = philox(u32(position), u32(position >> 32), tag | key_sub_draw << 16, key);
    u64 first = first_of(block.first);
    key_ = Key::of(u32(first >> 32), u32(first), u32(first_of(block.second) >> 32));
  }

  // Substreams j, j + 1, ... in the lanes, for j below 2^52.
  Stream substreams_from(i64 j) const {
    return Stream{0u, 0u, tag_, &key_}.at(to_bits(counting_from(0x1p52 + double(j))) ^ to_bits(Real(0x1p52)));
  }

 private:
  static constexpr u32 key_sub_draw = 63;
  static u64 first_of(Bits bits) { return __builtin_bit_cast(u64, first_lane(from_bits(bits))); }

  u32 tag_;
  Key key_;
};

// A draw in each lane. A kernel that takes these is a sampler, with this number in the stream's tag.
template <u32 number>
struct Draws {
  static_assert(number < 256, "a family's number has eight bits");
  static constexpr u32 family_number = number;
  Bits positions;
  const Key* key;

  // The same as substream(0).
  Stream stream() const { return Stream::of(*key, family_number, Precision::float64).at(positions); }
  Substream substream(u32 substream_number) const { return {stream(), substream_number}; }
  Draw of_lane(int lane) const {
    return {__builtin_bit_cast(u64, Lanes::of(from_bits(positions)).lane[lane]), stream().tag, *key};
  }
};

}  // namespace distlib::DISTLIB_TARGET
