// One draw from its law, key and position alone, for lanes of one element. Every loop gives these bits.
#pragma once

#include "../random/sampler.hpp"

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

// Supplies each draw with variates that are computed for it alone, though a loop would share their block
// between neighbours.
struct OnTheSpot {
  template <class Source, class V>
  static auto variates(const Stream& stream, int half = 0) {
    return variates_from<Source, V>(stream, stream.block(), half);
  }
  template <class Rejection>
  using Sampler = Rejection;
};

template <class Element, class Supply = OnTheSpot, class Law>
inline Element draw_at(const Law& law, const Key& key, u64 position) {
  using D = Drawing<Law, Element>;
  using V = typename D::V;
  using Rejection = typename Sampling<Law>::Rejection;
  V value = V(not_a_number);
  if constexpr (exists<typename D::Direct>) {
    if (takes_direct(law)) {
      Pair<V> pair = Supply::template variates<typename D::Direct::Source, V>(
          D::shared_stream(key, position / D::per_block), int(position % D::per_block) / 2);
      value = D::drawn_directly(law, position % 2 ? pair.second : pair.first);
    }
  }
  if constexpr (exists<Rejection>) {
    if (law.is_valid() && is_nan(value)) {
      const typename Supply::template Sampler<Rejection> sampler(law);
      value = Confinement<Law, V>(
          law, format_of<Element>())(draw_until_accepted(sampler, D::own_stream(key, position), true));
    }
  }
  return to_element<Element>(value);
}

}  // namespace distlib::DISTLIB_TARGET
