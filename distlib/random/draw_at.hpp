// One draw from its law, key and position alone, for lanes of one element. Every loop gives these bits.
#pragma once

#include "random/sampler.hpp"

namespace distlib::DISTLIB_TARGET {

// How a law draws for one element type.
template <class Law, class Element>
struct Drawing {
  using S = Sampling<Law>;
  static constexpr bool single = exists<typename S::DirectSingle> && format_of<Element>().epsilon > 0x1p-52;
  using V = Either<single, Single, Real>;
  using Direct = Either<single, typename S::DirectSingle, typename S::Direct>;
  static constexpr int per_block = 2 * Width<V>::pairs_per_block;

  static Stream shared_stream(const Key& key, u64 block) {
    return stream_of<Law>(key, format_of<Element>()).at(block);
  }
  static Stream own_stream(const Key& key, u64 position) {
    return shared_stream(key, position).sub_draw(first_own_sub_draw);
  }

  static Pair<V> variates(const Stream& stream, const Block& block, int half) {
    if constexpr (exists<Direct>)
      return variates_from<typename Direct::Source, V>(stream, block, half);
    else
      return {};
  }

  // NaN where the direct sampler does not apply.
  static V drawn_directly(const Law& law, V variate) {
    if constexpr (exists<Direct>) {
      if (takes_direct(law)) return Confinement<Law, V>(law, format_of<Element>())(Direct(law)(variate));
    }
    return V(not_a_number);
  }
};

// It computes the block that a loop would share between neighbours.
template <class Element, class Law>
inline Element draw_at(const Law& law, const Key& key, u64 position) {
  using D = Drawing<Law, Element>;
  using V = typename D::V;
  using Rejection = typename Sampling<Law>::Rejection;
  Stream stream = D::shared_stream(key, position / D::per_block);
  Pair<V> pair = D::variates(stream, stream.block(), int(position % D::per_block) / 2);
  V value = D::drawn_directly(law, position % 2 ? pair.second : pair.first);
  if constexpr (exists<Rejection>) {
    if (law.is_valid() && is_nan(value)) {
      value = Confinement<Law, V>(
          law, format_of<Element>())(draw_until_accepted(Rejection(law), D::own_stream(key, position), true));
    }
  }
  return to_element<Element>(value);
}

}  // namespace distlib::DISTLIB_TARGET
