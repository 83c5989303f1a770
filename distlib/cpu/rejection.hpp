// The CPU loop of a rejection sampler.
#pragma once

#include "cpu/variates.hpp"
#include "random/sampler.hpp"

namespace distlib::DISTLIB_TARGET {

// What sampler_at gives for one pack: a sampler of its own, or a reference to one that all share.
template <class Sampler>
struct Held {
  using Type = Sampler;
  Unconstructed<Sampler> own;
  void hold(const Sampler& sampler) { own.value = sampler; }
  const Sampler& operator*() const { return own.value; }
};
template <class Sampler>
struct Held<const Sampler&> {
  using Type = Sampler;
  const Sampler* shared;
  void hold(const Sampler& sampler) { shared = &sampler; }
  const Sampler& operator*() const { return *shared; }
};

// Gives each pending element its first accepted proposal. Each attempt, and the costly test, runs on only the
// elements that need it. As in variates.hpp, each step has a loop of its own.
template <class SamplerAt>
DISTLIB_OUTLINE void reject_over_tile(const Tiles& tiles, const Stream stream, double* results,
                                      Selection& first, SamplerAt sampler_at) {
  alignas(64) u64 positions[tile_size + lane_count];
  for (int offset = 0; offset < tiles.count;) {
    Run run = tiles.run_from(offset);
    for (int i = 0; i < run.length; i += lane_count)
      store(positions + offset + i, numbered_lanes([](int lane) { return lane; }) + (run.position + i));
    offset += run.length;
  }
  for (int i = tiles.count; i % lane_count; ++i) positions[i] = positions[tiles.count - 1];
  bool near = tiles.run_from(0).length == tiles.count;

  using Sampler = Held<decltype(sampler_at(first, 0))>;
  constexpr bool tested = has_test<typename Sampler::Type>;
  constexpr int most_packs = tile_size / lane_count;
  Block blocks[most_packs];
  u32 rejected[most_packs], undecided[most_packs];
  alignas(64) double memos[tile_size];
  Selection second, *pending = &first, *next = &second;
  for (u32 attempt = 0; pending->count && attempt < attempt_limit; ++attempt) {
    Stream own = stream.sub_draw(first_own_sub_draw).attempt(attempt);
    fill_blocks(blocks, *pending, own, positions, near);
    int packs = (pending->count + lane_count - 1) / lane_count;
    for (int start = 0; start < packs; start += batch) {
      auto each = [&](auto step) {
        DISTLIB_KEEP_LOOP
        for (int i = 0, size = packs - start < batch ? packs - start : batch; i < size; ++i)
          step(i, start + i, (start + i) * lane_count);
      };
      Sampler samplers[batch];
      Unconstructed<Proposal> proposals[batch];
      each([&](int i, int, int slot) { samplers[i].hold(sampler_at(*pending, slot)); });
      each([&](int i, int pack, int slot) {
        if (attempt == 0) tiles.prefetch(slot, lane_count);
        Stream ahead = own.at(pending->read<Bits>(positions, slot));
        ahead.known = &blocks[pack];
        Proposal proposal = (*samplers[i]).propose(ahead);
        pending->write(results, slot, proposal.value);
        if constexpr (tested)
          proposals[i].value = proposal;
        else
          rejected[pack] = lane_flags(!proposal.accepted);
      });
      if constexpr (tested) {
        each([&](int i, int pack, int slot) {
          const Proposal& proposal = proposals[i].value;
          Verdict verdict = (*samplers[i]).screen(proposal);
          rejected[pack] = lane_flags(!proposal.accepted) & ~lane_flags(verdict.accepted);
          undecided[pack] = rejected[pack] & ~lane_flags(verdict.rejected);
          if (undecided[pack]) pending->write(memos, slot, proposal.memo);
        });
      }
    }
    if constexpr (tested) {
      next->select_flagged(*pending, undecided);
      u32 passed = 0;
      for (int pack = 0, slot = 0; slot < next->count; ++pack) {
        for (u32 lanes = undecided[pack]; lanes; lanes &= lanes - 1, passed >>= 1, ++slot) {
          if (slot % lane_count == 0) {
            Proposal proposal{next->read<Real>(results, slot), Mask(), next->read<Real>(memos, slot)};
            passed = lane_flags(sampler_at(*next, slot).accepts(proposal));
          }
          rejected[pack] ^= (passed & 1) << __builtin_ctz(lanes);
        }
      }
    }
    next->select_flagged(*pending, rejected);
    Selection* done = pending;
    pending = next, next = done;
  }
  for (int slot = 0; slot < pending->count; slot += lane_count)
    pending->write(results, slot, Real(not_a_number));
}

}  // namespace distlib::DISTLIB_TARGET
