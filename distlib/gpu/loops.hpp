// The GPU loops.
#pragma once

#include "../core/function.hpp"
#include "../gpu/memory.hpp"
#include "../random/draw_at.hpp"

namespace distlib::DISTLIB_TARGET {

// The output is contiguous float64.
template <class Function>
inline void evaluate(const Launch& launch) {
  for (Packets<double> packets(launch, 0); packets.left;) {
    Packet<double> packet = {};
    DISTLIB_KEEP_LOOP
    for (int i = 0; i < 2; ++i) {
      i64 index = packets.start() + i;
      Located<Function::arity> element(launch, held_index(launch, index), launch.rank);
      auto begun = Function::begin(element.operands, launch.variant);
      if constexpr (planes_of<Function> > 1) {
        if (launch.variant & planes_variant) {
          auto planes = Function::planes(begun);
          packet.push(canonical(planes.plane[0]));
          DISTLIB_UNROLL
          for (int j = 1; j < planes.count && index < launch.size; ++j)
            reinterpret_cast<double*>(launch.out.data)[j * launch.size + index] = canonical(planes.plane[j]);
          continue;
        }
      }
      packet.push(canonical(Function::finish(begun, launch.variant)));
    }
    packets.store_next(packet);
  }
}

template <class Law, class Element>
class SampleLoops {
  using S = Sampling<Law>;
  using D = Drawing<Law, Element>;
  using V = typename D::V;
  using Direct = typename D::Direct;
  using Rejection = typename S::Rejection;
  static constexpr int per_block = D::per_block, per_packet = Packet<Element>::size;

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
        auto&& direct = direct_for_block(law);
        return fill(launch, [&](i64 index, V variate) {
          V draw = direct(variate);
          if constexpr (S::direct_may_decline) {
            if (is_nan(draw))
              draw = draw_until_accepted(Rejection(law), D::own_stream(launch.key, launch.position + index),
                                         true);
          }
          return confine(draw);
        });
      }
    }
    if constexpr (exists<Rejection>) {
      Rejection sampler(law);
      fill_in_turns(launch, None(), [&](i64, const Stream& stream) {
        return confined(decided_proposal(sampler, stream, true), confine);
      });
    }
  }

  // The same layout, with parameters that step along the one axis.
  static void with_arrays(const Launch& launch) {
    auto law_at = [&](i64 index) {
      return law_from<Law>(Located<parameter_count<Law>>(launch, held_index(launch, index), 1).operands);
    };
    if constexpr (exists<Rejection>) {
      fill_in_turns(
          launch,
          [&](i64 index, V variate) {
            Law law = law_at(index);
            Real value = D::drawn_directly(law, variate);
            return Proposal{value,
                            !law.is_valid() || (S::direct_may_decline ? value == value : takes_direct(law))};
          },
          [&](i64 index, const Stream& stream) {
            Law law = law_at(index);
            return confined(decided_proposal(Rejection(law), stream, true), {law, format_of<Element>()});
          });
    } else {
      fill(launch, [&](i64 index, V variate) { return D::drawn_directly(law_at(index), variate); });
    }
  }

  // Any layout, at any positions.
  static void with_strides(const Launch& launch) {
    one_by_one(launch, [&](i64) -> const Key& { return launch.key; });
  }

  // The same with a key for each element. That takes registers, which the other loops keep for themselves.
  static void with_keys(const Launch& launch) {
    one_by_one(launch, [&](i64 index) { return launch.key_of(index); });
  }

 private:
  template <class KeyOf>
  static void one_by_one(const Launch& launch, KeyOf key_of) {
    for (i64 index = first_item(); index < launch.size; index += grid_size()) {
      Located<parameter_count<Law>> element(launch, index, launch.rank);
      *reinterpret_cast<Element*>(element.out) = draw_at<Element>(
          law_from<Law>(element.operands), key_of(index), element.position + launch.listed_position(index));
    }
  }

  // One thread fills a cache in shared memory, where threads can read different places at once.
  static decltype(auto) direct_for_block(const Law& law) {
    using Cached = typename S::DirectCached;
    if constexpr (exists<Cached>) {
      __shared__ double room[sizeof(Cached) / sizeof(double)];
      if (threadIdx.x == 0) new (room) Cached(law);
      __syncthreads();
      return *reinterpret_cast<const Cached*>(room);
    } else {
      return Direct(law);
    }
  }

  static Proposal confined(const Proposal& proposal, const Confinement<Law, V>& confine) {
    return {confine(proposal.value), proposal.accepted};
  }

  // Packets are aligned with the blocks of the stream, so each block is computed once.
  static Packets<Element> packets_of(const Launch& launch) {
    return {launch, int(launch.position % per_packet)};
  }

  // Calls visit(i, variate) for each element of the packet whose stream starts at this block.
  template <class Visit>
  static void for_each_variate(const Launch& launch, u64 first_block, Visit visit) {
    auto take_block = [&](int b) {
      Stream stream = D::shared_stream(launch.key, first_block + b);
      Block block = stream.block();
      DISTLIB_UNROLL
      for (int half = 0; half < per_block / 2; ++half) {
        Pair<V> pair = D::variates(stream, block, half);
        visit(b * per_block + 2 * half, pair.first);
        visit(b * per_block + 2 * half + 1, pair.second);
      }
    };
    if constexpr (D::single) {
      DISTLIB_UNROLL
      for (int b = 0; b < per_packet / per_block; ++b) take_block(b);
    } else {
      DISTLIB_KEEP_LOOP
      for (int b = 0; b < per_packet / per_block; ++b) take_block(b);
    }
  }

  static u64 first_block(const Launch& launch) {
    return (launch.position / per_packet + first_item()) * (per_packet / per_block);
  }

  // draw(index, variate) gives each element, even those past an end of the output.
  template <class Draw>
  static void fill(const Launch& launch, Draw draw) {
    Packets<Element> packets = packets_of(launch);
    DISTLIB_KEEP_LOOP
    for (u64 block = first_block(launch); packets.left; block += packets.step() / per_block) {
      Packet<Element> packet = {};
      for_each_variate(launch, block, [&](int i, V variate) {
        packet.push(to_element<Element>(draw(packets.start() + i, variate)));
      });
      packets.store_next(packet);
    }
  }

  // Rejection without waiting for the unluckiest lane at each element: a thread takes sixteen elements in a
  // turn, and moves to the next as soon as one is accepted. The draws wait in its own column of shared
  // memory, so that the warp still stores whole rows.
  //
  // first(index, variate), if it exists, may settle an element; attempt(index, stream) is tried on the rest.
  template <class First, class Attempt>
  static void fill_in_turns(const Launch& launch, First first, Attempt attempt) {
    constexpr u32 slots = 16, top_bit = 1u << 31;
    __shared__ double staged[slots * threads_per_block];
    double* const column = staged + threadIdx.x;
    u64 block = first_block(launch);
    for (Packets<Element> packets = packets_of(launch); packets.left;) {
      u32 taken = ::min(packets.left, slots / per_packet) * per_packet;
      u32 pending = ~(~0u >> taken);  // a bit for each slot, from the top
      if constexpr (exists<First>) {
        i64 start = packets.start();
        u32 bit = top_bit;
        DISTLIB_KEEP_LOOP
        for (double* row = column; row < column + taken * threads_per_block;
             row += per_packet * threads_per_block) {
          for_each_variate(launch, block, [&](int i, V variate) {
            Proposal proposal = first(start + i, variate);
            row[i * threads_per_block] = proposal.value;
            if (proposal.accepted) pending ^= bit;
            bit >>= 1;
          });
          start += packets.step(), block += packets.step() / per_block;
        }
      }
      const u64 first_position = launch.position + packets.start();
      for (u32 attempts = 0; pending;) {
        u32 slot = __clz(pending);
        u32 ahead = slot / per_packet * packets.step() + slot % per_packet;
        Proposal proposal = attempt(packets.start() + ahead,
                                    D::own_stream(launch.key, first_position + ahead).attempt(attempts));
        column[slot * threads_per_block] = only_if(proposal.accepted, proposal.value);
        bool done = proposal.accepted | (++attempts == attempt_limit);
        if (done) pending ^= top_bit >> slot, attempts = 0;
      }
      DISTLIB_KEEP_LOOP
      for (double* row = column; row < column + taken * threads_per_block;
           row += per_packet * threads_per_block) {
        Packet<Element> packet = {};
        DISTLIB_UNROLL
        for (int i = 0; i < per_packet; ++i) packet.push(to_element<Element>(row[i * threads_per_block]));
        packets.store_next(packet);
      }
    }
  }
};

}  // namespace distlib::DISTLIB_TARGET
