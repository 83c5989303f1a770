// From random bits to uniform, exponential and normal variates.
#pragma once

#include "../random/stream.hpp"
#include "../special/elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// The middle of one of 2^52 equal cells of (0, 1), chosen by the top bits.
inline Real uniform_from(Bits bits) {
  return from_bits((bits >> 12) | u64(0x3ff0000000000000)) - (1 - 0x1p-53);
}

// The same from 2^31 cells, rounded to float32. It can round to one.
inline Single uniform_from(SingleBits bits) {
  return fma(from_signed(bits >> 1), Single(0x1p-31f), Single(0x1p-32f));
}

inline Pair<Real> uniforms_from(const Stream& stream) {
  Block fields = stream.block();
  return {uniform_from(fields.first), uniform_from(fields.second)};
}

// A tiny uniform has few significant bits, and its logarithm would stop short: at 6.7 sigma for a
// float32 normal. So `more()` is asked for a second field, which places it within its cell.
template <class Field, class More>
inline auto refined_uniform_from(Field bits, More more) {
  auto u = uniform_from(bits);
  using V = decltype(u);
  using Element = typename Width<V>::Element;
  constexpr Element cell = is_same<V, Real> ? 0x1p-52 : 0x1p-31,
                    coarse = is_same<V, Real> ? 0x1p-26 : 0x1p-16;
  auto tiny = u < coarse;
  if (__builtin_expect(any(tiny), 0)) u = select(tiny, fma(uniform_from(more()), V(cell), u - cell / 2), u);
  return u;
}

// A uniform point of the circle of this radius. The angle spans a quarter turn; the field's two lowest
// bits reflect it into the other three.
template <class V, class Field>
inline Pair<V> circle_point(V radius, Field bits) {
  constexpr int top = 8 * sizeof(typename Width<V>::Element) - 1;
  V turn;
  if constexpr (is_same<V, Real>) {
    turn = from_bits((bits >> 12) | u64(0x3ff0000000000000)) - (1.5 - 0x1p-52);
  } else {
    turn = from_signed(bits | 3u) * 0x1p-32f;
  }
  Pair<V> point = quarter_turn(turn);
  auto swap = top_bit(bits << (top - 1));
  radius = from_bits(to_bits(radius) ^ (bits << top));
  return {radius * select(swap, point.second, point.first), radius * select(swap, point.first, point.second)};
}

// A source turns a pair of fields into variates in two steps, which the CPU runs as separate loops:
// begin(fields, more), which may ask more() for a spare pair, and finish(begun, fields).

struct UniformSource {
  template <class Field, class More>
  static auto begin(Pair<Field> fields, More) {
    return Pair<decltype(uniform_from(fields.first))>{uniform_from(fields.first),
                                                      uniform_from(fields.second)};
  }
  template <class V, class Field>
  static Pair<V> finish(Pair<V> uniforms, Pair<Field>) {
    return uniforms;
  }
};

struct ExponentialSource {
  template <class Field, class More>
  static auto begin(Pair<Field> fields, More more) {
    auto first = refined_uniform_from(fields.first, [&] { return more().first; });
    return Pair<decltype(first)>{first, refined_uniform_from(fields.second, [&] { return more().second; })};
  }
  template <class V, class Field>
  static Pair<V> finish(Pair<V> uniforms, Pair<Field>) {
    return {-log_of_normal(uniforms.first), -log_of_normal(uniforms.second)};
  }
};

// Box and Muller (1958): no branches, and no rejection to make one element depend on another.
struct NormalSource {
  // The squared radius.
  template <class Field, class More>
  static auto begin(Pair<Field> fields, More more) {
    auto log_u = log_of_normal(refined_uniform_from(fields.first, [&] { return more().first; }));
    return log_u * decltype(log_u)(-2);
  }
  template <class V, class Field>
  static Pair<V> finish(V squared_radius, Pair<Field> fields) {
    return circle_point(sqrt(squared_radius), fields.second);
  }
};

// Each source with each type of lanes that some sampler takes it in. The CPU compiles these once.
#define DISTLIB_EACH_VARIATE(X) \
  X(UniformSource, Real)        \
  X(UniformSource, Single) X(ExponentialSource, Real) X(NormalSource, Real) X(NormalSource, Single)

// The first step for one pair of neighbours in each lane. `block` is stream().block().
template <class Source, class V, class GetStream>
inline auto begin_pair(const Block& block, int half, GetStream stream) {
  return Source::begin(Width<V>::fields(block, half), [&] {
    return Width<V>::fields(stream().sub_draw(refinement_sub_draw).rare_block(), half);
  });
}

// Both steps.
template <class Source, class V>
inline auto variates_from(const Stream& stream, const Block& block, int half = 0) {
  const auto fields = Width<V>::fields(block, half);
  return Source::finish(begin_pair<Source, V>(block, half, [&] { return stream; }), fields);
}

}  // namespace distlib::DISTLIB_TARGET
