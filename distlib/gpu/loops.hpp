// The GPU loops. They use no barriers or shuffles, so the tests can run them on the host.
#pragma once

#include "core/function.hpp"
#include "gpu/memory.hpp"
#include "random/sampler.hpp"

namespace distlib::DISTLIB_TARGET {

// The output is contiguous float64.
template <class Function>
inline void evaluate(const Launch& launch) {
  write_packets<double>(launch, 0, [&](Packet<double>& packet, i64, i64 start) {
    DISTLIB_KEEP_LOOP
    for (int i = 0; i < 2; ++i) {
      Located<Function::arity> element(launch, nearest_index(launch, start + i), launch.rank);
      packet.push(canonical(Function::apply(element.operands, launch.variant)));
    }
  });
}

template <class Law, class Element>
class Sampler {
  using S = Sampling<Law>;
  static constexpr bool single = exists<typename S::DirectSingle> && format_of<Element>().epsilon > 0x1p-52;
  using V = Either<single, Single, Real>;
  using Direct = Either<single, typename S::DirectSingle, typename S::Direct>;
  using Rejection = typename S::Rejection;
  static constexpr int per_block = 2 * Width<V>::pairs_per_block;

 public:
  // Contiguous output at consecutive positions, with scalar parameters: each thread sets up once.
  static void with_scalars(const Launch& launch) {
    Real parameters[parameter_count<Law>];
    DISTLIB_UNROLL
    for (int j = 0; j < parameter_count<Law>; ++j) parameters[j] = launch.operands[j].scalar;
    Law law = law_from<Law>(parameters);
    if (!law.is_valid()) return fill(launch, [](i64, V) { return V(not_a_number); });
    Confinement<Law, V> confine(law, format_of<Element>());
    if constexpr (exists<Direct>) {
      if (takes_direct(law)) {
        Direct direct(law);
        return fill(launch, [&](i64 index, V variate) {
          V draw = direct(variate);
          if constexpr (S::direct_may_decline) {
            if (is_nan(draw))
              draw = draw_until_accepted(Rejection(law), own_stream(launch, launch.position + index), true);
          }
          return confine(draw);
        });
      }
    }
    if constexpr (exists<Rejection>) {
      Rejection sampler(law);
      auto test = test_of(sampler);
      fill(launch, [&](i64 index, V) {
        return confine(draw_until_accepted(sampler, own_stream(launch, launch.position + index), true,
                                           [&] { return test; }));
      });
    }
  }

  // The same layout, with parameters that step along the one axis.
  static void with_arrays(const Launch& launch) {
    fill(launch, [&](i64 index, V variate) {
      return draw(launch, {launch, nearest_index(launch, index), 1}, variate);
    });
  }

  // Any layout. Each element computes the block that it would otherwise share with its neighbours.
  static void with_strides(const Launch& launch) {
    for (i64 index = first_item(); index < launch.size; index += grid_size()) {
      Located<parameter_count<Law>> element(launch, index, launch.rank);
      Stream stream = shared_stream(launch, element.position / per_block);
      Pair<V> pair = variates(stream, stream.block(), int(element.position % per_block) / 2);
      V value = draw(launch, element, element.position % 2 ? pair.second : pair.first);
      *reinterpret_cast<Element*>(element.out) = to_element<Element>(value);
    }
  }

 private:
  static Stream shared_stream(const Launch& launch, u64 block) {
    return stream_of<Law>(launch.key, format_of<Element>()).at(block);
  }
  static Stream own_stream(const Launch& launch, u64 position) {
    return shared_stream(launch, position).sub_draw(first_own_sub_draw);
  }

  static Pair<V> variates(const Stream& stream, const Block& block, int half) {
    if constexpr (exists<Direct>)
      return draw_pair<typename Direct::Source, V>(stream, block, half);
    else
      return {};
  }

  static V draw(const Launch& launch, const Located<parameter_count<Law>>& element, V variate) {
    Law law = law_from<Law>(element.operands);
    V value = V(not_a_number);
    if constexpr (exists<Direct>) {
      if (takes_direct(law)) value = Direct(law)(variate);
    }
    if constexpr (exists<Rejection>) {
      if (law.is_valid() && is_nan(value))
        value = draw_until_accepted(Rejection(law), own_stream(launch, element.position), true);
    }
    return Confinement<Law, V>(law, format_of<Element>())(value);
  }

  // Packets are aligned with the blocks of the stream, so each block is computed once.
  template <class Draw>
  static void fill(const Launch& launch, Draw draw_at) {
    constexpr int size = Packet<Element>::size, blocks = size / per_block;
    write_packets<Element>(
        launch, int(launch.position % size), [&](Packet<Element>& packet, i64 number, i64 index) {
          auto take_block = [&](int b) {
            Stream stream = shared_stream(launch, (launch.position / size + number) * blocks + b);
            Block block = stream.block();
            DISTLIB_UNROLL
            for (int half = 0; half < per_block / 2; ++half) {
              Pair<V> pair = variates(stream, block, half);
              packet.push(to_element<Element>(draw_at(index++, pair.first)));
              packet.push(to_element<Element>(draw_at(index++, pair.second)));
            }
          };
          if constexpr (single) {
            DISTLIB_UNROLL
            for (int b = 0; b < blocks; ++b) take_block(b);
          } else {
            DISTLIB_KEEP_LOOP
            for (int b = 0; b < blocks; ++b) take_block(b);
          }
        });
  }
};

}  // namespace distlib::DISTLIB_TARGET
