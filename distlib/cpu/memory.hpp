// Moves lanes to and from the arrays of a tile.
#pragma once

#include "../core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

#ifdef DISTLIB_PACKED

template <class T, int... r>
inline void load_into(Pack<T, r...>& lanes, const T* from) {
  (__builtin_memcpy(&lanes.reg[r], from + r * (registers::bytes / sizeof(T)), registers::bytes), ...);
}

template <class T, int... r>
inline void store(T* to, Pack<T, r...> lanes) {
  (__builtin_memcpy(to + r * (registers::bytes / sizeof(T)), &lanes.reg[r], registers::bytes), ...);
}

// By single loads: gather instructions are slower on many processors.
template <class T, int... r>
inline void gather_into(Pack<T, r...>& lanes, const T* from, const int* at) {
  ((lanes.reg[r] = registers::gather(from, at + r * (registers::bytes / sizeof(T)), registers::indices<T>)),
   ...);
}

DISTLIB_PRIMITIVE Bits load_widened(const int* from) {
  Bits lanes;
  DISTLIB_UNROLL
  for (auto& reg : lanes.reg) reg = registers::load_widened(from), from += registers::bytes / sizeof(u64);
  return lanes;
}

// The block that a lane must compute for store_interleaved to leave the draws in order.
constexpr int block_of_lane(int lane) {
  constexpr int size = registers::bytes / sizeof(double);
  return lane / size * size + lane % size / 2 + lane % 2 * size / 2;
}

// The same for blocks whose indices are listed in order.
template <int... i>
DISTLIB_PRIMITIVE Bits blocks_of_lanes(Bits listed, std::integer_sequence<int, i...>) {
  DISTLIB_UNROLL
  for (auto& reg : listed.reg) reg = registers::shuffle<block_of_lane(i)...>(reg, reg);
  return listed;
}
DISTLIB_PRIMITIVE Bits blocks_of_lanes(Bits listed) {
  return blocks_of_lanes(listed, registers::indices<u64>);
}

template <class T, int... r>
inline void store_interleaved(T* to, Pack<T, r...> first, Pack<T, r...> second) {
  auto store_register = [](T* place, auto a, auto b) {
    store(place, Pack<T, 0, 1>::of(registers::interleave<0>(a, b, registers::indices<T>),
                                   registers::interleave<1>(a, b, registers::indices<T>)));
  };
  (store_register(to + 2 * r * (registers::bytes / sizeof(T)), first.reg[r], second.reg[r]), ...);
}

#else

template <class T>
inline void load_into(T& lanes, const T* from) {
  lanes = *from;
}
template <class T>
inline void store(T* to, T lanes) {
  *to = lanes;
}
template <class T>
inline void gather_into(T& lanes, const T* from, const int* at) {
  lanes = from[*at];
}
template <class T>
inline void store_interleaved(T* to, T first, T second) {
  to[0] = first, to[1] = second;
}
inline Bits load_widened(const int* from) { return *from; }
constexpr int block_of_lane(int lane) { return lane; }
inline Bits blocks_of_lanes(Bits listed) { return listed; }
inline u32 lane_flags(Mask mask) { return mask; }

#endif

template <class V, class T>
inline V load(const T* from) {
  V lanes;
  load_into(lanes, from);
  return lanes;
}

template <class T>
union Unconstructed {
  T value;
  Unconstructed() {}
};

template <class Number>
inline Bits numbered_lanes(Number number) {
  u64 numbers[lane_count];
  DISTLIB_UNROLL
  for (int lane = 0; lane < lane_count; ++lane) numbers[lane] = number(lane);
  return load<Bits>(numbers);
}

}  // namespace distlib::DISTLIB_TARGET
