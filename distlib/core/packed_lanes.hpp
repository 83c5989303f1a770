// Lanes of several vector registers, with the interface of scalar_lanes.hpp. See lanes.hpp.
//
// A pack spans more than one register because formulas are long chains of dependent operations:
// interleaving independent chains is what keeps the arithmetic units busy.
#pragma once

#include "core/registers.hpp"

namespace distlib::DISTLIB_TARGET {

template <class T, int... r>
struct Pack;

// All ones or all zeros in each lane.
template <class T, int... r>
struct PackMask {
  using Values = Pack<T, r...>;
  using Vector = registers::Vector<T>;
  decltype(Vector() < Vector()) part[sizeof...(r)];

  friend DISTLIB_PRIMITIVE PackMask operator&&(PackMask a, PackMask b) {
    return {{a.part[r] & b.part[r]...}};
  }
  friend DISTLIB_PRIMITIVE PackMask operator||(PackMask a, PackMask b) {
    return {{a.part[r] | b.part[r]...}};
  }
  friend DISTLIB_PRIMITIVE PackMask operator!=(PackMask a, PackMask b) {
    return {{a.part[r] ^ b.part[r]...}};
  }
  friend DISTLIB_PRIMITIVE PackMask operator==(PackMask a, PackMask b) { return !(a != b); }
  friend DISTLIB_PRIMITIVE PackMask operator!(PackMask a) { return {{~a.part[r]...}}; }
  friend DISTLIB_PRIMITIVE bool any(PackMask a) {
    return registers::sign_bits(Vector((a.part[r] | ...))) != 0;
  }
  friend DISTLIB_PRIMITIVE bool all(PackMask a) { return !any(!a); }
  friend DISTLIB_PRIMITIVE Values select(PackMask which, Values a, Values b) {
    return Values::of((which.part[r] < 0 ? a.part[r] : b.part[r])...);
  }
  friend DISTLIB_PRIMITIVE Pack<u64, r...> incremented_if(PackMask which, Pack<u64, r...> count) {
    return count - Pack<u64, r...>::of(which.part[r]...);
  }
  // Bit i is lane i.
  friend DISTLIB_PRIMITIVE u32 lane_flags(PackMask a) {
    return ((registers::sign_bits(Vector(a.part[r])) << (r * sizeof(Vector) / sizeof(T))) | ...);
  }
};

template <class T, int... r>
struct Pack {
  using Vector = registers::Vector<T>;
  Vector part[sizeof...(r)];

  Pack() = default;
  DISTLIB_PRIMITIVE Pack(T value) : part{(void(r), registers::broadcast(value, registers::indices<T>))...} {}
  template <class... Parts>
  static DISTLIB_PRIMITIVE Pack of(Parts... parts) {
    Pack pack;
    ((pack.part[r] = Vector(parts)), ...);
    return pack;
  }

#define DISTLIB_ARITHMETIC(op)                                                                          \
  friend DISTLIB_PRIMITIVE Pack operator op(Pack a, Pack b) { return of((a.part[r] op b.part[r])...); } \
  friend DISTLIB_PRIMITIVE Pack& operator op## = (Pack & a, Pack b) { return a = a op b; }
#define DISTLIB_COMPARISON(op)                                             \
  friend DISTLIB_PRIMITIVE PackMask<T, r...> operator op(Pack a, Pack b) { \
    return {{(a.part[r] op b.part[r])...}};                                \
  }
  DISTLIB_ARITHMETIC(+);
  DISTLIB_ARITHMETIC(-);
  DISTLIB_ARITHMETIC(*);
  DISTLIB_ARITHMETIC(/);
  DISTLIB_ARITHMETIC(&);
  DISTLIB_ARITHMETIC(|);
  DISTLIB_ARITHMETIC(^);
  DISTLIB_COMPARISON(<);
  DISTLIB_COMPARISON(<=);
  DISTLIB_COMPARISON(==);
  DISTLIB_COMPARISON(>);
  DISTLIB_COMPARISON(>=);
  DISTLIB_COMPARISON(!=);
#undef DISTLIB_ARITHMETIC
#undef DISTLIB_COMPARISON

  friend DISTLIB_PRIMITIVE Pack operator-(Pack a) { return of(-a.part[r]...); }
  friend DISTLIB_PRIMITIVE Pack operator<<(Pack a, int count) { return of((a.part[r] << count)...); }
  friend DISTLIB_PRIMITIVE Pack operator>>(Pack a, int count) { return of((a.part[r] >> count)...); }
  friend DISTLIB_PRIMITIVE Pack fma(Pack a, Pack b, Pack c) {
    return of(registers::fma(a.part[r], b.part[r], c.part[r])...);
  }
  friend DISTLIB_PRIMITIVE Pack sqrt(Pack a) { return of(registers::sqrt(a.part[r])...); }
  friend DISTLIB_PRIMITIVE Pack floor(Pack a) { return of(registers::floor(a.part[r])...); }
  friend DISTLIB_PRIMITIVE Pack min(Pack a, Pack b) { return of(registers::min(a.part[r], b.part[r])...); }
  friend DISTLIB_PRIMITIVE Pack max(Pack a, Pack b) { return of(registers::max(a.part[r], b.part[r])...); }

  template <class Other>
  DISTLIB_PRIMITIVE Pack<Other, r...> reinterpreted() const {
    return Pack<Other, r...>::of(part[r]...);
  }
  template <class Other>
  DISTLIB_PRIMITIVE PackMask<Other, r...> top_bits() const {
    using Flags = decltype(registers::Vector<Other>() < registers::Vector<Other>());
    return {{(Flags(part[r]) < 0)...}};
  }
};

#if DISTLIB_PACKED == 4
template <class T>
using Pack64 = Pack<T, 0, 1, 2, 3>;
template <class T>
using Pack32 = Pack<T, 0, 1>;
#else
template <class T>
using Pack64 = Pack<T, 0, 1>;
template <class T>
using Pack32 = Pack<T, 0>;
#endif

using Real = Pack64<double>;
using Mask = decltype(Real() < Real());
using Bits = Pack64<u64>;
using Single = Pack32<float>;
using SingleBits = Pack32<u32>;
// The low half of each lane. The high half is left as it falls, which saves Philox a mask per word.
using Word = Bits;

constexpr int lane_count = sizeof(Real) / sizeof(double);

DISTLIB_PRIMITIVE Bits to_bits(Real x) { return x.reinterpreted<u64>(); }
DISTLIB_PRIMITIVE SingleBits to_bits(Single x) { return x.reinterpreted<u32>(); }
DISTLIB_PRIMITIVE Real from_bits(Bits bits) { return bits.reinterpreted<double>(); }
DISTLIB_PRIMITIVE Single from_bits(SingleBits bits) { return bits.reinterpreted<float>(); }
DISTLIB_PRIMITIVE Mask top_bit(Bits bits) { return bits.top_bits<double>(); }
DISTLIB_PRIMITIVE auto top_bit(SingleBits bits) { return bits.top_bits<float>(); }

template <int... r>
DISTLIB_PRIMITIVE Single narrow_parts(Real x, Pack<float, r...>) {
  return Single::of(registers::narrow(x.part[2 * r], x.part[2 * r + 1], registers::indices<double>)...);
}
DISTLIB_PRIMITIVE Single narrow(Real x) { return narrow_parts(x, Single()); }

template <int... r>
DISTLIB_PRIMITIVE Real widen_parts(Single x, Pack<double, r...>) {
  return Real::of(registers::widen<r % 2>(x.part[r / 2], registers::indices<double>)...);
}
DISTLIB_PRIMITIVE Real widen(Single x) { return widen_parts(x, Real()); }

template <int... r>
DISTLIB_PRIMITIVE Single from_signed(Pack<u32, r...> bits) {
  return Single::of(__builtin_convertvector(registers::Vector<int>(bits.part[r]), registers::Floats)...);
}

template <int... r>
DISTLIB_PRIMITIVE Bits multiply_words(Pack<u64, r...> a, u32 b) {
  return Bits::of(registers::multiply_words(a.part[r], Bits(b).part[r])...);
}
DISTLIB_PRIMITIVE Word low_word(Bits bits) { return bits; }
template <int... r>
DISTLIB_PRIMITIVE Word high_word(Pack<u64, r...> bits) {
  return Word::of(registers::swap_words(bits.part[r], registers::indices<u32>)...);
}

template <int... r>
DISTLIB_PRIMITIVE SingleBits half_of_parts(Bits bits, int half, Pack<u32, r...>) {
  return SingleBits::of((half ? bits.part[sizeof...(r) + r] : bits.part[r])...);
}
DISTLIB_PRIMITIVE SingleBits half_of(Bits bits, int half) { return half_of_parts(bits, half, SingleBits()); }

}  // namespace distlib::DISTLIB_TARGET
