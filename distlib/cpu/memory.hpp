// Moves lanes to and from the arrays of a tile.
#pragma once

#include "core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

#ifdef DISTLIB_PACKED

template <class T, int... r>
inline void load_into(Pack<T, r...>& lanes, const T* from) {
  (__builtin_memcpy(&lanes.part[r], from + r * (registers::bytes / sizeof(T)), registers::bytes), ...);
}

template <class T, int... r>
inline void store(T* to, Pack<T, r...> lanes) {
  (__builtin_memcpy(to + r * (registers::bytes / sizeof(T)), &lanes.part[r], registers::bytes), ...);
}

// By single loads: gather instructions are slower on many processors.
template <class T, int... r>
inline void gather_into(Pack<T, r...>& lanes, const T* from, const int* at) {
  ((lanes.part[r] = registers::gather(from, at + r * (registers::bytes / sizeof(T)), registers::indices<T>)),
   ...);
}

// Stores first[0], second[0], first[1], ...
template <class T, int... r>
inline void store_interleaved(T* to, Pack<T, r...> first, Pack<T, r...> second) {
  auto store_part = [](T* place, auto a, auto b) {
    store(place, Pack<T, 0, 1>::of(registers::interleave<0>(a, b, registers::indices<T>),
                                   registers::interleave<1>(a, b, registers::indices<T>)));
  };
  (store_part(to + 2 * r * (registers::bytes / sizeof(T)), first.part[r], second.part[r]), ...);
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
inline u32 lane_flags(Mask mask) { return mask; }

#endif

template <class V, class T>
inline V load(const T* from) {
  V lanes;
  load_into(lanes, from);
  return lanes;
}

inline Bits lane_numbers() {
  u64 numbers[lane_count];
  for (int i = 0; i < lane_count; ++i) numbers[i] = i;
  return load<Bits>(numbers);
}

}  // namespace distlib::DISTLIB_TARGET
