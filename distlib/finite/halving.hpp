// Shares a count out among categories: between two halves of them, and then within each half.
//
// halves.hpp describes the nodes. At the level where a half has h categories, node i
// moves part of the count of category 2ih to category (2i + 1)h.
#pragma once

#include "../finite/lookup.hpp"
#include "../random/counts.hpp"
#include "../random/draws.hpp"

namespace distlib::DISTLIB_TARGET {

// Up to this many categories, each lane has a draw, and its counts are in the scratch. With more, the lanes
// run along a level, and the counts are in the output.
constexpr i64 most_in_scratch = 256;  // mirrored in halving.py

template <class Rejection>
DISTLIB_OUTLINE Mask passes_test(Rejection sampler, HatProposal proposal) {
  return sampler.accepts(proposal);
}

// What `draw_until_accepted` gives. Some lane of a pack nearly always needs three attempts, and each step of
// one waits for the last, so the first three go through their steps together.
template <class Rejection>
inline Real draw_eagerly(const Rejection& sampler, const Stream& stream, Mask pending) {
  constexpr int together = 3;
  auto start = [&](u32 attempt) {
    return Philox(stream.low, stream.high, stream.tag + attempt, *stream.key);
  };
  Philox states[together] = {start(0), start(1), start(2)};
  DISTLIB_UNROLL
  for (int round = 0; round < philox_rounds; ++round) {
    DISTLIB_UNROLL
    for (Philox& state : states) state.run(round, *stream.key);
  }
  auto propose = [&](int attempt) {
    const Block block = states[attempt].block(*stream.key);
    return sampler.propose({stream.low, stream.high, stream.tag, stream.key, &block});
  };
  const HatProposal proposals[together] = {propose(0), propose(1), propose(2)};
  const Verdict verdicts[together] = {sampler.screen(proposals[0]), sampler.screen(proposals[1]),
                                      sampler.screen(proposals[2])};
  Real value = 0.0;
  DISTLIB_UNROLL
  for (int attempt = 0; attempt < together; ++attempt) {
    const HatProposal& proposal = proposals[attempt];
    Mask accepted = proposal.accepted || widen(verdicts[attempt].accepted);
    const Mask undecided = pending && !(accepted || widen(verdicts[attempt].rejected));
    if (any(undecided)) accepted = accepted || (undecided && passes_test(sampler, proposal));
    value = select(pending, proposal.value, value), pending = pending && !accepted;
  }
  return any(pending)
             ? select(pending, draw_until_accepted(sampler, stream.attempt(together), pending), value)
             : value;
}

// One of a family's own draws. `small` is its law where inversion applies, and a trivial one elsewhere.
template <class Law>
inline Real draw_count(const Law& law, const Law& small, Mask is_small, const Stream& stream) {
  using Rejection = typename Sampling<Law>::Rejection;
  Real count = 0.0;
  if (!all(is_small)) {
    if constexpr (lane_count > 1 && has_screen<Rejection>)
      count = draw_eagerly(Rejection(law), stream, !is_small);
    else
      count = draw_until_accepted(Rejection(law), stream, !is_small);
  }
  if (any(is_small))
    count =
        select(is_small, typename Sampling<Law>::Direct(small)(uniform_from(stream.block().first)), count);
  return count;
}

// With zeros, or with the mark of an invalid law.
inline void clear_counts(const Vector& counts, bool is_valid) {
#ifndef __CUDACC_RTC__
  i64 width = 0;
  with_element_type(counts.storage, [&](auto element) { width = sizeof element; });
  if (is_valid && counts.step == width) return void(__builtin_memset(counts.data, 0, counts.size * width));
#endif
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < counts.size; ++j) counts.set(j, is_valid ? 0 : not_a_number);
}

// Calls visit(half, first node, number of nodes) for each level.
template <class Visit>
inline void each_level(i64 size, Visit visit) {
  int shift = 0;
  while (i64(2) << shift < size) ++shift;
  DISTLIB_KEEP_LOOP
  for (i64 first = 0; shift >= 0; --shift) {
    const i64 nodes = (((size - 1) >> shift) + 1) / 2;
    visit(i64(1) << shift, first, nodes);
    first += nodes;
  }
}

template <auto split>
inline void halve_along(const Draw& draw, const Vector& lefts, const Vector& rights, const Vector& out) {
  each_level(out.size, [&](i64 half, i64 first, i64 nodes) {
    DISTLIB_KEEP_LOOP
    for (i64 i = 0; i < nodes; i += lane_count) {
      const int width = nodes - i < lane_count ? int(nodes - i) : lane_count;
      Lanes counts = {};
      for (int k = 0; k < width; ++k) counts.lane[k] = count_at(out, 2 * (i + k) * half);
      if (!any(counts.joined() > 0.0)) continue;
      const Lanes kept = Lanes::of(split(counts.joined(), lefts.pack(first + i, 0), rights.pack(first + i, 0),
                                         draw.substreams_from(first + i).sub_draw(first_own_sub_draw)));
      for (int k = 0; k < width; ++k) {
        set_count(out, 2 * (i + k) * half, i64(kept.lane[k]));
        set_count(out, (2 * (i + k) + 1) * half, i64(counts.lane[k] - kept.lane[k]));
      }
    }
  });
}

// split(count, left, right, stream) draws how much of a count stays in the left half, given the node's two
// numbers. NaN marks an invalid law.
template <auto split, u32 family_number>
inline void halve(const Draws<family_number>& draws, Real count, const Vectors& lefts, const Vectors& rights,
                  Scratch counts, const Vectors& out) {
  if (out.size > most_in_scratch || !any(count > 0.0)) {
    DISTLIB_KEEP_LOOP
    for (int lane = 0; lane < out.count; ++lane) {
      const double own = Lanes::of(count).lane[lane];
      clear_counts(out.of_lane(lane), own == own);
      if (!(own > 0)) continue;
      set_count(out.of_lane(lane), 0, i64(own));
      halve_along<split>(draws.of_lane(lane), lefts.of_lane(lane), rights.of_lane(lane), out.of_lane(lane));
    }
    return;
  }
  counts[0] = count;
  each_level(out.size, [&](i64 half, i64 first, i64 nodes) {
    DISTLIB_KEEP_LOOP
    for (i64 i = 0; i < nodes; ++i) {
      Real whole = counts[2 * i * half], kept = 0.0;
      if (any(whole > 0.0)) {
        const Substream own = draws.substream(u32(first + i));
        kept = split(max(whole, 0.0), lefts[first + i], rights[first + i], own.sub_draw(first_own_sub_draw));
      }
      counts[2 * i * half] = only_if(whole == whole, kept), counts[(2 * i + 1) * half] = whole - kept;
    }
  });
  out.set_all(counts);
}

}  // namespace distlib::DISTLIB_TARGET
