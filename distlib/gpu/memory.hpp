// How a GPU thread finds its elements, reads its operands and writes its results.
#pragma once

#include "../core/storage.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr int threads_per_block = 256;  // mirrored in backend.py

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
  u64 low, high;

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

// The packets that cover a contiguous output, of which this thread takes one in every grid_size(). The first
// starts `skip` elements before the output, and the last may run past its end.
template <class Element>
class Packets {
 public:
  static constexpr int size = Packet<Element>::size;
  u32 left;  // how many this thread has still to store

  Packets(const Launch& launch, int skip)
      : start_(first_item() * size - skip),
        end_(launch.size),
        out_(reinterpret_cast<Element*>(launch.out.data)) {
    // In doubles, since a 64-bit division is a long routine. This is exact for any size below 2^53.
    left = u32(max(0.0, ceil(double(end_ - start_) / double(step()))));
    bool aligned = u64(out_ + start_) % 16 == 0,
         ragged_end = left && start_ + i64(left - 1) * step() + size > end_;
    ragged_below_ = ragged_end ? 2 : 1;
    whole_ = aligned && left >= ragged_below_ ? left - (start_ < 0) - ragged_end : 0;
  }

  // The index of the first element of the next packet.
  i64 start() const { return start_; }
  static u32 step() { return gridDim.x * blockDim.x * size; }

  void store_next(Packet<Element> packet) {
    if (left - ragged_below_ < whole_) {
      *reinterpret_cast<ulonglong2*>(out_ + start_) = ulonglong2{packet.low, packet.high};
    } else {
      DISTLIB_UNROLL
      for (int i = 0; i < size; ++i) {
        Element element = packet.push(Element());
        if (u64(start_ + i) < u64(end_)) out_[start_ + i] = element;
      }
    }
    start_ += step(), --left;
  }

 private:
  i64 start_, end_;
  Element* out_;
  u32 ragged_below_, whole_;  // the values of `left` at which a packet is one aligned store
};

// The index itself, or any other in the output if it lies past an end.
inline i64 held_index(const Launch& launch, i64 index) {
  return i64(::min(u64(index), u64(launch.size - 1)));
}

}  // namespace distlib::DISTLIB_TARGET
