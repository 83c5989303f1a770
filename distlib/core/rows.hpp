// The arguments of a row kernel: a function of a vector or a matrix for each element of a batch.
//
// A kernel that takes Reals, Vectors and Matrices has a lane for each of several elements. One that takes
// doubles, a Vector or a Matrix has one element, and may run its lanes along the row. Either way, a result
// must not depend on the number of lanes. The result is what the kernel returns, or else its last argument.
//
// These are views of arrays with any strides and element type. Nothing checks an index.
#pragma once

#include "../core/storage.hpp"

#define DISTLIB_EXPORT_ROWS(function) static_assert(sizeof(&function) > 0)

namespace distlib::DISTLIB_TARGET {

// The numbers of a Real, one by one.
struct Lanes {
  double lane[lane_count];

  static Lanes of(Real x) { return __builtin_bit_cast(Lanes, x); }
  Real joined() const { return __builtin_bit_cast(Real, *this); }
};

// first, first + 1, ... in the lanes.
inline Real counting_from(double first) {
  Lanes numbers;
  DISTLIB_UNROLL
  for (int lane = 0; lane < lane_count; ++lane) numbers.lane[lane] = lane;
  return numbers.joined() + first;
}

// NumPy's arrays need not be aligned. A GPU's are, and it would copy byte by byte.
template <class Element>
inline void copy_element(void* to, const void* from) {
#ifdef __CUDACC_RTC__
  *static_cast<Element*>(to) = *static_cast<const Element*>(from);
#else
  __builtin_memcpy(to, from, sizeof(Element));
#endif
}

template <class Element>
inline double read_as(char* address) {
  Element element;
  copy_element<Element>(&element, address);
  return from_element(element);
}
template <class Element>
inline void write_as(char* address, double value) {
  Element element = to_element<Element>(value);
  copy_element<Element>(address, &element);
}

DISTLIB_OUTLINE double read_any(char* address, Storage storage) {
  double value = 0;
  with_element_type(storage, [&](auto element) { value = read_as<decltype(element)>(address); });
  return value;
}

DISTLIB_OUTLINE void write_any(char* address, Storage storage, double value) {
  with_element_type(storage, [&](auto element) { write_as<decltype(element)>(address, value); });
}

// A workspace of Reals, as many as the call asked for. It starts with anything in it.
struct Scratch {
  Real* data;
  i64 step;  // a GPU's threads interleave theirs, so that a warp reads neighbours

  Real& operator[](i64 j) const { return data[lane_count > 1 ? j : j * step]; }
  Scratch from(i64 j) const { return {&(*this)[j], step}; }
};

struct Vector {
  char* data;
  i64 size, step;
  Storage storage;

  double operator[](i64 j) const {
    char* address = data + j * step;
    return storage == Storage::float64 ? read_as<double>(address) : read_any(address, storage);
  }
  void set(i64 j, double value) const {
    if (storage != Storage::float64) return write_any(data + j * step, storage, value);
    write_as<double>(data + j * step, canonical(value));
  }
  // Null unless these are doubles side by side.
  const double* doubles() const {
    bool is_plain = storage == Storage::float64 && (step == 8 || size == 1) && u64(data) % 8 == 0;
    return is_plain ? reinterpret_cast<const double*>(data) : nullptr;
  }
  // The elements from `begin` to before `end`, or as many of those as there are.
  Vector slice(i64 begin, i64 end) const {
    return {data + begin * step, (end < size ? end : size) - begin, step, storage};
  }

  // The elements from j on, one in each lane, and `padding` past the end.
  Real pack(i64 j, double padding) const {
    if (j + lane_count <= size) {
      if (is_packed<double>(Storage::float64)) return whole_pack<double>(j);
      if (is_packed<float>(Storage::float32)) return whole_pack<float>(j);
    }
    if constexpr (lane_count == 1)
      return j < size ? (*this)[j] : padding;
    else
      return any_pack(j, padding);
  }
  void set_pack(i64 j, Real values) const {
    Lanes lanes = Lanes::of(DISTLIB_TARGET::canonical(values));
    if (j + lane_count <= size && is_packed<double>(Storage::float64)) {
      for (int i = 0; i < lane_count; ++i) write_as<double>(data + j * step + i * 8, lanes.lane[i]);
    } else {
      for (int i = 0; i < lane_count && j + i < size; ++i) set(j + i, lanes.lane[i]);
    }
  }

 private:
  static double canonical(double x) { return x == x ? x : not_a_number; }

  template <class Element>
  bool is_packed(Storage wanted) const {
    return storage == wanted && (lane_count == 1 || step == sizeof(Element));
  }
  template <class Element>
  Real whole_pack(i64 j) const {
    Lanes lanes;
    for (int i = 0; i < lane_count; ++i)
      lanes.lane[i] = read_as<Element>(data + j * step + i * sizeof(Element));
    return lanes.joined();
  }
  DISTLIB_OUTLINE Real any_pack(i64 j, double padding) const {
    if (j + lane_count <= size) {
      if (is_packed<Float16>(Storage::float16)) return whole_pack<Float16>(j);
      if (is_packed<BFloat16>(Storage::bfloat16)) return whole_pack<BFloat16>(j);
    }
    Lanes lanes;
    for (int i = 0; i < lane_count; ++i) lanes.lane[i] = j + i < size ? (*this)[j + i] : padding;
    return lanes.joined();
  }
};

// A vector in each lane. Lanes past `count` repeat the last element, and so write the same values again.
struct Vectors {
  char* data;
  i64 size, step;
  Storage storage;
  const i64* offsets;  // of each lane's vector from the first's; null if they are all the same one
  int count;

  bool is_shared() const { return lane_count == 1 || !offsets; }
  Vector of_lane(int lane) const { return {is_shared() ? data : data + offsets[lane], size, step, storage}; }

  Real operator[](i64 j) const {
    if constexpr (lane_count > 1) {
      if (!is_shared()) return gathered(data + j * step, storage, offsets);
    }
    return of_lane(0)[j];
  }
  void set(i64 j, Real values) const {
    if constexpr (lane_count > 1) {
      if (!is_shared()) return scatter(data + j * step, storage, offsets, canonical(values));
    }
    of_lane(0).set(j, first_lane(values));
  }
  // For vectors that lie end to end, starts to fetch share j of `size` of their memory, so that `set_all`
  // need not wait for it. All at once would be more than a core can have on its way.
  DISTLIB_PRIMITIVE void prefetch(i64 j) const {
#ifdef DISTLIB_PACKED
    DISTLIB_UNROLL
    for (int lane = 0; lane < lane_count; lane += 8)
      __builtin_prefetch(data + (j * lane_count + lane) * step, 1);
#endif
  }
  // Writes the first `size` Reals of a workspace, sooner than `set` would.
  DISTLIB_OUTLINE void set_all(Scratch values) const {
    const Vectors own = *this;
#ifdef DISTLIB_PACKED
    if (storage == Storage::float64 && step == 8 && size > 1 && !is_shared()) return own.set_in_pairs(values);
#endif
    with_element_type(storage, [&](auto element) {
      for (int lane = 0; lane < own.count; ++lane) {
        char* address = own.of_lane(lane).data;
        DISTLIB_KEEP_LOOP
        for (i64 j = 0; j < own.size; ++j, address += own.step) {
          double value = read_as<double>(reinterpret_cast<char*>(&values[j]) + 8 * lane);
          write_as<decltype(element)>(address, value == value ? value : not_a_number);
        }
      }
    });
  }

 private:
  static bool are_side_by_side(const i64* offsets, int width) {
    Bits given;
    copy_element<Bits>(&given, offsets);
    // As doubles near 2^52, since only those can be compared.
    return all(from_bits(given + to_bits(Real(0x1p52))) == fma(counting_from(0), double(width), 0x1p52));
  }
#ifdef DISTLIB_PACKED
  // A shuffle puts two neighbours side by side, which halves the stores. The last pair may overlap.
  void set_in_pairs(Scratch values) const {
    for (i64 next = 0; next < size; next += 2) {
      const i64 j = next + 2 <= size ? next : size - 2;
      const Real first = canonical(values[j]), second = canonical(values[j + 1]);
      constexpr int per_register = registers::bytes / 8;
      DISTLIB_UNROLL
      for (int reg = 0; reg < DISTLIB_PACKED; ++reg) {
        const registers::Doubles a = first.reg[reg], b = second.reg[reg];
        const registers::Doubles pairs[2] = {registers::interleave<0>(a, b, registers::indices<double>),
                                             registers::interleave<1>(a, b, registers::indices<double>)};
        DISTLIB_UNROLL
        for (int i = 0; i < per_register; ++i) {
          __builtin_memcpy(data + 8 * j + offsets[reg * per_register + i],
                           reinterpret_cast<const char*>(pairs + i % 2) + i / 2 * 16, 16);
        }
      }
    }
  }
#endif
  static DISTLIB_OUTLINE Real gathered(char* first, Storage storage, const i64* offsets) {
    Lanes lanes;
    if (storage == Storage::float64 && are_side_by_side(offsets, 8)) {
      copy_element<Lanes>(&lanes, first);
      return lanes.joined();
    }
    with_element_type(storage, [&](auto element) {
      for (int i = 0; i < lane_count; ++i) lanes.lane[i] = read_as<decltype(element)>(first + offsets[i]);
    });
    return lanes.joined();
  }
  static DISTLIB_OUTLINE void scatter(char* first, Storage storage, const i64* offsets, Real values) {
    Lanes lanes = Lanes::of(values);
    with_element_type(storage, [&](auto element) {
      using Element = decltype(element);
      // A loop of their own lets the conversions be vectorised.
      struct {
        Element lane[lane_count];
      } elements;
      for (int i = 0; i < lane_count; ++i) elements.lane[i] = to_element<Element>(lanes.lane[i]);
      if (are_side_by_side(offsets, sizeof element))
        return copy_element<decltype(elements)>(first, &elements);
      DISTLIB_UNROLL
      for (int i = 0; i < lane_count; ++i) copy_element<Element>(first + offsets[i], elements.lane + i);
    });
  }
};

// matrix[i][j] is in row i and column j.
template <class Row>
struct RowsOf {
  Row first;
  i64 size, step;

  Row operator[](i64 i) const {
    Row row = first;
    row.data += i * step;
    return row;
  }
};
using Matrix = RowsOf<Vector>;
using Matrices = RowsOf<Vectors>;

}  // namespace distlib::DISTLIB_TARGET
