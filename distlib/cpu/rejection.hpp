// The CPU loop of a rejection sampler.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "../cpu/blocks.hpp"
#include "../random/sampler.hpp"

namespace distlib::DISTLIB_TARGET {

// The packs whose samplers are set up before any of them draws. A sampler can take 2 kB.
constexpr int set_up_together = 16;

// The memos of one attempt's proposals, by slot.
template <class AnyProposal>
struct Memos {
  void keep(int, const AnyProposal&) {}
};

template <class Memo>
struct Memos<Squeezed<Memo>> {
  static constexpr int count = sizeof(Memo) / sizeof(Real);
  struct Members {
    Real at[count];
  };
  alignas(64) double planes[count][longest_tile];

  void keep(int slot, const Squeezed<Memo>& proposal) {
    const auto members = __builtin_bit_cast(Members, proposal.memo);
    DISTLIB_UNROLL
    for (int j = 0; j < count; ++j) store(planes[j] + slot, members.at[j]);
  }
  Memo read(const Selection& slots, int at) const {
    Members members;
    DISTLIB_UNROLL
    for (int j = 0; j < count; ++j) members.at[j] = slots.read<Real>(planes[j], at);
    return __builtin_bit_cast(Memo, members);
  }
};

// Gives each pending element its first accepted proposal. Each attempt, and the costly test, runs on only the
// elements that need it. sampler_at(selection, slot) gives a pack's sampler, or a reference to one that all
// share.
template <class Rejection, class SamplerAt>
DISTLIB_OUTLINE void reject_over_tile(const Tiles& tiles, const Stream stream, double* results,
                                      Selection& first, SamplerAt sampler_at) {
  using OwnProposal = decltype(proposal_of(std::declval<Rejection>(), stream));
  const TilePositions positions(tiles);
  Block blocks[most_packs];
  u32 rejected[most_packs], undecided[most_packs];
  Memos<OwnProposal> memos;
  Selection second, *pending = &first, *next = &second;
  for (u32 attempt = 0; pending->count && attempt < attempt_limit; ++attempt) {
    const Stream own = stream.sub_draw(first_own_sub_draw).attempt(attempt);
    const int packs = pending->packs();
    if (positions.is_one_run && pending->is_dense())
      fill_blocks(blocks, packs, {own, positions.first, pending->offsets(0)}, tiles, 0, lane_count);
    else
      fill_blocks(blocks, *pending, own, positions);
    auto stream_at = [&](int pack) {
      Stream ahead = own.at(positions.of(*pending, pack * lane_count));
      ahead.known = &blocks[pack];
      return ahead;
    };

    auto sampler_of = [&](int pack) -> decltype(auto) { return sampler_at(*pending, pack * lane_count); };
    auto propose = [&](int pack, const Rejection& sampler, const auto&... variates) {
      const int slot = pack * lane_count;
      const OwnProposal proposal = sampler.propose(stream_at(pack), variates...);
      pending->write(results, slot, proposal.value);
      u32 open = lane_flags(!proposal.accepted);
      if constexpr (has_screen<Rejection>) {
        Verdict verdict = sampler.screen(proposal);
        open &= ~lane_flags(verdict.accepted);
        rejected[pack] = open & lane_flags(verdict.rejected);
        open ^= rejected[pack];
      }
      (has_test<Rejection> ? undecided : rejected)[pack] = open;
      // A screen leaves so little that this branch is predictable.
      if (!has_screen<Rejection> || open) memos.keep(slot, proposal);
    };
    if constexpr (has_source<Rejection>) {
      // As in variates.hpp, the source's first step has a loop of its own.
      using Source = typename Rejection::Source;
      auto begin = [&](int pack) {
        return begin_pair<Source, Real>(blocks[pack], 0, [&] { return stream_at(pack); });
      };
      decltype(begin(0)) begun[most_packs];
      for (int pack = 0; pack < packs; ++pack) begun[pack] = begin(pack);
      for (int pack = 0; pack < packs; ++pack)
        propose(pack, sampler_of(pack), Source::finish(begun[pack], blocks[pack]));
    } else if constexpr (std::is_reference_v<decltype(sampler_of(0))>) {
      for (int pack = 0; pack < packs; ++pack) propose(pack, sampler_of(pack));
    } else {
      // And so has each pack's own set-up.
      for (int start = 0; start < packs; start += set_up_together) {
        const int size = std::min(set_up_together, packs - start);
        Unconstructed<Rejection> samplers[set_up_together];
        for (int i = 0; i < size; ++i) samplers[i].value = sampler_of(start + i);
        for (int i = 0; i < size; ++i) propose(start + i, samplers[i].value);
      }
    }

    next->clear();
    if constexpr (has_screen<Rejection> || !has_test<Rejection>) next->add_flagged(*pending, rejected);
    if constexpr (has_test<Rejection>) {
      Selection slots, tested;
      slots.add_flagged(Selection(pending->count), undecided);
      tested.select_slots(*pending, slots);
      next->add_from(tested, [&](int at) {
        const OwnProposal proposal{{tested.read<Real>(results, at), Mask()}, memos.read(slots, at)};
        return !sampler_at(tested, at).accepts(proposal);
      });
    }
    Selection* done = pending;
    pending = next, next = done;
  }
  for (int slot = 0; slot < pending->count; slot += lane_count)
    pending->write(results, slot, Real(not_a_number));
}

}  // namespace distlib::DISTLIB_TARGET
