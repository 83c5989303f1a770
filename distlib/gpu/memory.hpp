// How a GPU thread finds its elements, reads its operands and writes its results.
#pragma once

#include "core/storage.hpp"

namespace distlib::DISTLIB_TARGET {

inline i64 first_item() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
inline i64 grid_size() { return i64(gridDim.x) * blockDim.x; }

inline double read_operand(const Operand& operand, i64 offset) {
  if (!operand.data) return operand.scalar;
  const char* from = operand.data + offset;
  if (operand.storage == Storage::float64) return *reinterpret_cast<const double*>(from);
  double value = 0;
  with_element_type(operand.storage, [&](auto element) {
    value = from_element(*reinterpret_cast<const decltype(element)*>(from));
  });
  return value;
}

// The operands, position and output address of the element at an index in C order.
template <int arity>
struct Located {
  Real operands[arity];
  u64 position;
  char* out;

  // A caller that knows the rank to be one says so, and is compiled without 64-bit divisions.
  Located(const Launch& launch, i64 index, int rank) : position(launch.position), out(launch.out.data) {
    i64 offsets[arity] = {};
    DISTLIB_KEEP_LOOP
    for (int axis = rank - 1; axis >= 0; --axis) {
      i64 coordinate = index;
      if (axis) {
        index = i64(u64(index) / u64(launch.shape[axis]));
        coordinate -= index * launch.shape[axis];
      }
      position += u64(coordinate) * u64(launch.position_strides[axis]);
      out += coordinate * launch.out.strides[axis];
      DISTLIB_UNROLL
      for (int j = 0; j < arity; ++j) offsets[j] += coordinate * launch.operands[j].strides[axis];
    }
    DISTLIB_UNROLL
    for (int j = 0; j < arity; ++j) operands[j] = read_operand(launch.operands[j], offsets[j]);
  }
};

// Sixteen bytes of output as a shift register: indexing an array would put it in local memory.
template <class Element>
struct alignas(16) Packet {
  static constexpr int size = 16 / sizeof(Element), bits = 8 * sizeof(Element);
  using Unsigned =
      Either<bits == 64, u64, Either<bits == 32, u32, Either<bits == 16, unsigned short, unsigned char>>>;
  u64 low = 0, high = 0;

  // Appends an element, and returns the one that falls out.
  Element push(Element element) {
    Element oldest = __builtin_bit_cast(Element, Unsigned(low));
    u64 newest = __builtin_bit_cast(Unsigned, element);
    if constexpr (bits == 64) {
      low = high, high = newest;
    } else {
      low = low >> bits | high << (64 - bits);
      high = high >> bits | newest << (64 - bits);
    }
    return oldest;
  }
};

// Covers a contiguous output with packets, the first starting `skip` elements before it.
// fill(packet, number, start) pushes the elements from index `start` on, which may lie past either end.
template <class Element, class Fill>
inline void write_packets(const Launch& launch, int skip, Fill fill) {
  constexpr int size = Packet<Element>::size;
  Element* out = reinterpret_cast<Element*>(launch.out.data);
  bool aligned = (u64(out) - skip * sizeof(Element)) % 16 == 0;
  for (i64 number = first_item(); number * size - skip < launch.size; number += grid_size()) {
    i64 start = number * size - skip;
    Packet<Element> packet;
    fill(packet, number, start);
    if (aligned && start >= 0 && start + size <= launch.size) {
      *reinterpret_cast<ulonglong2*>(out + start) = ulonglong2{packet.low, packet.high};
    } else {
      DISTLIB_KEEP_LOOP
      for (i64 index = start; index < start + size; ++index) {
        Element element = packet.push(Element());
        if (index >= 0 && index < launch.size) out[index] = element;
      }
    }
  }
}

inline i64 nearest_index(const Launch& launch, i64 index) {
  return index < 0 ? 0 : index < launch.size ? index : launch.size - 1;
}

}  // namespace distlib::DISTLIB_TARGET
