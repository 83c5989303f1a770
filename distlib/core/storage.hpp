// Conversions between the doubles that formulas see and the element types of arrays.
#pragma once

#include "../core/lanes.hpp"
#include "../core/launch.hpp"

namespace distlib::DISTLIB_TARGET {

struct Float16 {
  unsigned short bits;
};
struct BFloat16 {
  unsigned short bits;
};
struct Boolean {
  unsigned char byte;
};

// Calls `visit` with a value of the element type.
template <class Visit>
inline void with_element_type(Storage storage, Visit visit) {
  switch (storage) {
    case Storage::float64:
      return visit(double());
    case Storage::float32:
      return visit(float());
    case Storage::float16:
      return visit(Float16());
    case Storage::bfloat16:
      return visit(BFloat16());
    case Storage::int8:
      return visit(static_cast<signed char>(0));
    case Storage::int16:
      return visit(short());
    case Storage::int32:
      return visit(int());
    case Storage::int64:
      return visit(i64());
    case Storage::uint8:
      return visit(static_cast<unsigned char>(0));
    case Storage::uint16:
      return visit(static_cast<unsigned short>(0));
    case Storage::uint32:
      return visit(u32());
    case Storage::uint64:
      return visit(u64());
    case Storage::boolean:
      return visit(Boolean());
  }
}

// Rounds to nearest, ties to even.
inline Float16 to_float16(float value) {
  u32 bits = __builtin_bit_cast(u32, value);
  u32 magnitude = bits & 0x7fffffff;
  // Adding one half leaves a subnormal result in the low bits, rounded by the addition itself.
  u32 subnormal = __builtin_bit_cast(u32, __builtin_bit_cast(float, magnitude) + 0.5f) - 0x3f000000;
  u32 normal = (magnitude - ((127 - 15) << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  u32 result = magnitude < ((127 - 14) << 23) ? subnormal : normal;
  result = result > 0x7c00 ? 0x7c00 : result;
  return {static_cast<unsigned short>(magnitude > 0x7f800000 ? 0x7e00 : result | ((bits >> 16) & 0x8000))};
}

inline BFloat16 to_bfloat16(float value) {
  u32 bits = __builtin_bit_cast(u32, value);
  return {static_cast<unsigned short>(value != value ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16)};
}

// NaN, and any value that an integer type cannot hold, becomes its least value if it is signed and its
// greatest if not.
template <class Element, class Value>
inline Element to_element(Value value) {
  if constexpr (is_same<Element, double>) {
    return static_cast<double>(value);
  } else if constexpr (is_same<Element, float>) {
    return value != value ? __builtin_bit_cast(float, 0x7fc00000) : static_cast<float>(value);
  } else if constexpr (is_same<Element, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (is_same<Element, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (is_same<Element, Boolean>) {
    return {value != 0};
  } else {
    constexpr double half_range = static_cast<double>(u64(1) << (8 * sizeof(Element) - 1));
    constexpr bool is_signed = Element(-1) < Element(1);
    constexpr Element invalid = is_signed ? Element(i64(-half_range)) : Element(-1);
    double wide = static_cast<double>(value);
    // The least signed value is its own marker.
    bool is_held = is_signed
                       ? __builtin_bit_cast(double, __builtin_bit_cast(u64, wide) & ~sign_bit) < half_range
                       : wide >= 0 && wide < 2 * half_range;
    return is_held ? static_cast<Element>(wide) : invalid;
  }
}

template <class Element>
inline double from_element(Element element) {
  if constexpr (is_same<Element, Float16>) {
    u32 magnitude = u32(element.bits & 0x7fff) << 13;
    float value = magnitude >= (0x7c00 << 13) ? __builtin_bit_cast(float, magnitude | 0x7f800000)
                                              : __builtin_bit_cast(float, magnitude) * 0x1p112f;
    return static_cast<double>(element.bits >> 15 ? -value : value);
  } else if constexpr (is_same<Element, BFloat16>) {
    return static_cast<double>(__builtin_bit_cast(float, u32(element.bits) << 16));
  } else if constexpr (is_same<Element, Boolean>) {
    return element.byte != 0;
  } else if constexpr (is_same<Element, i64> || is_same<Element, u64>) {
    // The first integers past +-2^53 would round back onto the greatest valid count.
    constexpr i64 past = (i64(1) << 53) + 1;
    if (i64(element) == past) return 0x1p53 + 2;
    if (is_same<Element, i64> && i64(element) == -past) return -0x1p53 - 2;
    return static_cast<double>(element);
  } else {
    return static_cast<double>(element);
  }
}

// The grid of a floating-point type.
struct Format {
  double epsilon;
  double least_subnormal;
  bool is_narrow() const { return epsilon > 0x1p-52; }
};

template <class Element>
constexpr Format format_of() {
  if (is_same<Element, float>) return {0x1p-23, 0x1p-149};
  if (is_same<Element, Float16>) return {0x1p-10, 0x1p-24};
  if (is_same<Element, BFloat16>) return {0x1p-7, 0x1p-133};
  return {0x1p-52, 0x1p-1074};
}

}  // namespace distlib::DISTLIB_TARGET
