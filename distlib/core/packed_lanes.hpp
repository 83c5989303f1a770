// Lanes of several vector registers, with the interface of scalar_lanes.hpp. See lanes.hpp.
//
// A pack spans more than one register because formulas are long chains of dependent operations:
// interleaving independent chains is what keeps the arithmetic units busy.
#pragma once

#include "../core/registers.hpp"

namespace distlib::DISTLIB_TARGET {

template <class T, int... r>
struct Pack;

template <class T, int... r>
struct PackMask {
  using Values = Pack<T, r...>;
  using Flags = registers::Flags<T>;
  static constexpr int per_register = registers::bytes / sizeof(T);
  Flags reg[sizeof...(r)];

  friend DISTLIB_PRIMITIVE PackMask operator&&(PackMask a, PackMask b) {
    return {{Flags(a.reg[r] & b.reg[r])...}};
  }
  friend DISTLIB_PRIMITIVE PackMask operator||(PackMask a, PackMask b) {
    return {{Flags(a.reg[r] | b.reg[r])...}};
  }
  friend DISTLIB_PRIMITIVE PackMask operator!=(PackMask a, PackMask b) {
    return {{Flags(a.reg[r] ^ b.reg[r])...}};
  }
  friend DISTLIB_PRIMITIVE PackMask operator==(PackMask a, PackMask b) { return !(a != b); }
  friend DISTLIB_PRIMITIVE PackMask operator!(PackMask a) { return {{Flags(~a.reg[r])...}}; }
  friend DISTLIB_PRIMITIVE bool any(PackMask a) { return registers::any(a.reg[r]...); }
  friend DISTLIB_PRIMITIVE bool all(PackMask a) {
    return registers::flag_bits(Flags((a.reg[r] & ...))) == (1u << per_register) - 1;
  }
  friend DISTLIB_PRIMITIVE Values select(PackMask which, Values a, Values b) {
    return Values::of(registers::blend(which.reg[r], a.reg[r], b.reg[r])...);
  }
  friend DISTLIB_PRIMITIVE Pack<u64, r...> incremented_if(PackMask which, Pack<u64, r...> count,
                                                          u64 step = 1) {
    return Pack<u64, r...>::of(registers::incremented(which.reg[r], count.reg[r], step)...);
  }
  // Bit i is lane i.
  friend DISTLIB_PRIMITIVE u32 lane_flags(PackMask a) {
    return ((registers::flag_bits(a.reg[r]) << (r * per_register)) | ...);
  }
};

template <class T, int... r>
struct Pack {
  using Vector = registers::Vector<T>;
  Vector reg[sizeof...(r)];

  Pack() = default;
  DISTLIB_PRIMITIVE Pack(T value) : reg{(void(r), registers::broadcast(value, registers::indices<T>))...} {}
  template <class... Registers>
  static DISTLIB_PRIMITIVE Pack of(Registers... regs) {
    Pack pack;
    ((pack.reg[r] = Vector(regs)), ...);
    return pack;
  }

#define DISTLIB_ARITHMETIC(op)                                                                        \
  friend DISTLIB_PRIMITIVE Pack operator op(Pack a, Pack b) { return of((a.reg[r] op b.reg[r])...); } \
  friend DISTLIB_PRIMITIVE Pack& operator op## = (Pack & a, Pack b) { return a = a op b; }
#define DISTLIB_COMPARISON(op, name, left, right)                          \
  friend DISTLIB_PRIMITIVE PackMask<T, r...> operator op(Pack a, Pack b) { \
    return {{registers::name(left.reg[r], right.reg[r])...}};              \
  }
  DISTLIB_ARITHMETIC(+);
  DISTLIB_ARITHMETIC(-);
  DISTLIB_ARITHMETIC(*);
  DISTLIB_ARITHMETIC(/);
  DISTLIB_ARITHMETIC(&);
  DISTLIB_ARITHMETIC(|);
  DISTLIB_ARITHMETIC(^);
  DISTLIB_COMPARISON(<, less, a, b);
  DISTLIB_COMPARISON(<=, at_most, a, b);
  DISTLIB_COMPARISON(==, equal, a, b);
  DISTLIB_COMPARISON(>, less, b, a);
  DISTLIB_COMPARISON(>=, at_most, b, a);
  DISTLIB_COMPARISON(!=, unequal, a, b);
#undef DISTLIB_ARITHMETIC
#undef DISTLIB_COMPARISON

  friend DISTLIB_PRIMITIVE Pack operator-(Pack a) { return of(-a.reg[r]...); }
  friend DISTLIB_PRIMITIVE Pack operator<<(Pack a, int count) { return of((a.reg[r] << count)...); }
  friend DISTLIB_PRIMITIVE Pack operator>>(Pack a, int count) { return of((a.reg[r] >> count)...); }
  friend DISTLIB_PRIMITIVE Pack fma(Pack a, Pack b, Pack c) {
    return of(registers::fma(a.reg[r], b.reg[r], c.reg[r])...);
  }
  friend DISTLIB_PRIMITIVE Pack sqrt(Pack a) { return of(registers::sqrt(a.reg[r])...); }
#ifdef DISTLIB_AVX512
  friend DISTLIB_PRIMITIVE Pack ldexp(Pack a, Pack k) { return of(registers::ldexp(a.reg[r], k.reg[r])...); }
#endif
  friend DISTLIB_PRIMITIVE Pack floor(Pack a) { return of(registers::floor(a.reg[r])...); }
  friend DISTLIB_PRIMITIVE Pack min(Pack a, Pack b) { return of(registers::min(a.reg[r], b.reg[r])...); }
  friend DISTLIB_PRIMITIVE Pack max(Pack a, Pack b) { return of(registers::max(a.reg[r], b.reg[r])...); }

  template <class Other>
  DISTLIB_PRIMITIVE Pack<Other, r...> reinterpreted() const {
    return Pack<Other, r...>::of(reg[r]...);
  }
  template <class Other>
  DISTLIB_PRIMITIVE PackMask<Other, r...> top_bits() const {
    return {{registers::top_bits(reg[r])...}};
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
// Each 16 bytes hold a word from each of the four lanes at that place in two registers of Bits.
using Word = SingleBits;

constexpr int lane_count = sizeof(Real) / sizeof(double);

DISTLIB_PRIMITIVE double first_lane(Real x) { return x.reg[0][0]; }
DISTLIB_PRIMITIVE Bits to_bits(Real x) { return x.reinterpreted<u64>(); }
DISTLIB_PRIMITIVE SingleBits to_bits(Single x) { return x.reinterpreted<u32>(); }
DISTLIB_PRIMITIVE Real from_bits(Bits bits) { return bits.reinterpreted<double>(); }
DISTLIB_PRIMITIVE Single from_bits(SingleBits bits) { return bits.reinterpreted<float>(); }
DISTLIB_PRIMITIVE Mask top_bit(Bits bits) { return bits.top_bits<double>(); }
DISTLIB_PRIMITIVE auto top_bit(SingleBits bits) { return bits.top_bits<float>(); }

#ifdef DISTLIB_AVX512
// The entry of sixteen that each lane's four lowest bits number.
DISTLIB_PRIMITIVE Real look_up(const double* table, Bits at) {
  return Real::of(registers::look_up(table, at.reg[0]), registers::look_up(table, at.reg[1]));
}
#endif

template <int... r>
DISTLIB_PRIMITIVE Single narrow_registers(Real x, Pack<float, r...>) {
  return Single::of(registers::narrow(x.reg[2 * r], x.reg[2 * r + 1], registers::indices<double>)...);
}
DISTLIB_PRIMITIVE Single narrow(Real x) { return narrow_registers(x, Single()); }

template <int... r>
DISTLIB_PRIMITIVE Real widen_registers(Single x, Pack<double, r...>) {
  return Real::of(registers::widen<r % 2>(x.reg[r / 2], registers::indices<double>)...);
}
DISTLIB_PRIMITIVE Real widen(Single x) { return widen_registers(x, Real()); }

DISTLIB_PRIMITIVE Mask widen(decltype(Single() < Single()) mask) {
  return widen(select(mask, Single(1.0f), Single(0.0f))) != 0.0;
}

template <int... r>
DISTLIB_PRIMITIVE Single from_signed(Pack<u32, r...> bits) {
  return Single::of(__builtin_convertvector(registers::Vector<int>(bits.reg[r]), registers::Floats)...);
}

template <int half, int... r>
DISTLIB_PRIMITIVE Word words_of(Bits bits, Pack<u32, r...>) {
  return Word::of(registers::words<half>(bits.reg[2 * r], bits.reg[2 * r + 1], registers::indices<u32>)...);
}
DISTLIB_PRIMITIVE Word low_word(Bits bits) { return words_of<0>(bits, Word()); }
DISTLIB_PRIMITIVE Word high_word(Bits bits) { return words_of<1>(bits, Word()); }

// The low word of `bits` xor the key, moved up.
DISTLIB_PRIMITIVE Bits as_high_word(Bits bits, u32 key) { return (bits << 32) ^ (u64(key) << 32); }

// Swaps the middle two of each four lanes that share 16 bytes of a Word.
template <int... r>
DISTLIB_PRIMITIVE Bits crossed(Pack<u64, r...> bits) {
  return Bits::of(
      registers::interleave<r % 2>(bits.reg[r & ~1], bits.reg[r | 1], registers::indices<u64>)...);
}

// Vector units multiply every other word. Taking the even and the odd ones crosses the lanes, and costs one
// shuffle where keeping their order would cost two.
template <int... r>
DISTLIB_PRIMITIVE Bits crossed_product_registers(Word a, Bits b, bool is_busy, Pack<u64, r...>) {
  auto words = [&](int reg) {
    auto pairs = registers::Longs(a.reg[reg / 2]);
    return reg % 2 ? registers::odd_words(pairs, is_busy) : pairs;
  };
  return Bits::of(registers::multiply_words(words(r), b.reg[r])...);
}
DISTLIB_PRIMITIVE Bits crossed_products(Word a, u32 b, bool is_busy) {
  return crossed_product_registers(a, u64(b), is_busy, Bits());
}

template <int... r>
DISTLIB_PRIMITIVE SingleBits half_of_registers(Bits bits, int half, Pack<u32, r...>) {
  return SingleBits::of((half ? bits.reg[sizeof...(r) + r] : bits.reg[r])...);
}
DISTLIB_PRIMITIVE SingleBits half_of(Bits bits, int half) {
  return half_of_registers(bits, half, SingleBits());
}

}  // namespace distlib::DISTLIB_TARGET
