// The CPU loops of a sampler.
#pragma once

#include "cpu/selection.hpp"
#include "cpu/variates.hpp"
#include "random/sampler.hpp"

namespace distlib::DISTLIB_TARGET {

// Gives each pending element its first accepted proposal. Every step runs on only the elements that need
// it, so the cheap one is not held up by the test, nor the accepted elements by the rejected.
template <class SamplerAt, class TestAt>
DISTLIB_OUTLINE void reject_over_tile(const Tiles& tiles, const Stream stream, double* results,
                                      Selection& first, SamplerAt sampler_at, TestAt test_at) {
  alignas(64) u64 positions[tile_size + lane_count];
  for (int offset = 0; offset < tiles.count;) {
    Run run = tiles.run_from(offset);
    for (int i = 0; i < run.length; i += lane_count)
      store(positions + offset + i, numbered_lanes([](int lane) { return lane; }) + (run.position + i));
    offset += run.length;
  }
  for (int i = tiles.count; i % lane_count; ++i) positions[i] = positions[tiles.count - 1];

  constexpr bool tested = has_test<decltype(sampler_at(first, 0))>;
  alignas(64) double memos[tile_size];
  Block blocks[tile_size / lane_count];
  Selection second, *pending = &first, *undecided = &second;
  for (u32 attempt = 0; pending->count && attempt < attempt_limit; ++attempt) {
    Stream own = stream.sub_draw(first_own_sub_draw).attempt(attempt);
    auto stream_at = [&](int slot) { return own.at(pending->read<Bits>(positions, slot)); };
    // Philox has a loop of its own: the processor overlaps iterations only when they are short.
    for (int slot = 0; slot < pending->count; slot += lane_count)
      blocks[slot / lane_count] = stream_at(slot).block();
    undecided->select_from(*pending, [&](int slot) {
      Stream ahead = stream_at(slot);
      ahead.known = &blocks[slot / lane_count];
      Proposal proposal = sampler_at(*pending, slot).propose(ahead);
      pending->write(results, slot, proposal.value);
      if (tested) pending->write(memos, slot, proposal.memo);
      return !proposal.accepted;
    });
    if constexpr (tested) {
      pending->select_from(*undecided, [&](int slot) {
        Proposal proposal{undecided->read<Real>(results, slot), Mask(), undecided->read<Real>(memos, slot)};
        return !test_at(*undecided, slot).accepts(proposal);
      });
    } else {
      Selection* rejected = undecided;
      undecided = pending;
      pending = rejected;
    }
  }
  for (int slot = 0; slot < pending->count; slot += lane_count)
    pending->write(results, slot, Real(not_a_number));
}

template <class T>
union Unconstructed {
  T value;
  Unconstructed() {}
  template <class Argument>
  explicit Unconstructed(const Argument& argument) : value(argument) {}
};

template <class Law, class V, class Direct, class Cached>
class TileSampler {
  using T = typename Width<V>::Element;
  using Rejection = typename Sampling<Law>::Rejection;

 public:
  TileSampler(const Launch& launch, i64 begin, i64 end, Format format)
      : tiles_(launch, begin, end, !launch.all_scalar),
        format_(format),
        stream_(stream_of<Law>(launch.key, format)) {}

  // Set-up is done once here, with the arithmetic that `with_arrays` repeats for each element.
  DISTLIB_OUTLINE void with_scalars() {
    Law law = law_at(Selection(), 0);
    if (!any(law.is_valid())) return each_tile([&](T* results) { fill_with_nan(results); });
    Confinement<Law, V> confine(law, format_);
    if constexpr (exists<Direct>) {
      if (any(takes_direct(law))) {
        Cached direct(law);
        return each_tile([&](T* results) {
          fill_variates<typename Direct::Source, V>(tiles_, stream_, results);
          for (int slot = 0, count = tiles_.count; slot < count; slot += lane_count) {
            store(results + slot, settled(confine(direct(load<V>(results + slot)))));
          }
          if constexpr (Sampling<Law>::direct_may_decline) {
            Selection declined, everything(tiles_.count);
            declined.select_from(everything, [&](int slot) { return is_nan(load<Real>(results + slot)); });
            if (declined.count) reject_with_scalars(law, results, declined);
          }
        });
      }
    }
    if constexpr (exists<Rejection>) {
      each_tile([&](T* results) {
        Selection everything(tiles_.count);
        reject_with_scalars(law, results, everything);
      });
    }
  }

  DISTLIB_OUTLINE void with_arrays() {
    each_tile([&](T* results) {
      Selection everything(tiles_.count);
      if constexpr (!exists<Rejection>) {
        transform(results, everything);
      } else {
        Selection chosen;
        if constexpr (exists<Direct>) {
          chosen.select_from(everything, [&](int slot) { return needs_direct(law_at(everything, slot)); });
          if (chosen.count) transform(results, chosen);
          if (chosen.count == tiles_.count && !Sampling<Law>::direct_may_decline) return;
        }
        chosen.select_from(everything, [&](int slot) {
          Law law = law_at(everything, slot);
          Real drawn = only_if(law.is_valid() && is_certain(law), law.lower() + 0.0);
          if (exists<Direct> && chosen.count)
            drawn = select(needs_direct(law), load<Real>(results + slot), drawn);
          store(results + slot, drawn);
          return law.is_valid() && is_nan(drawn);
        });
        auto sampler_at = [&](const Selection& among, int slot) { return Rejection(law_at(among, slot)); };
        reject_over_tile(tiles_, stream_, results, chosen, sampler_at,
                         [&](const Selection& among, int slot) { return test_of(sampler_at(among, slot)); });
        confine_tile(results,
                     [&](int slot) { return Confinement<Law, V>(law_at(everything, slot), format_); });
      }
    });
  }

 private:
  template <class Fill>
  void each_tile(Fill fill) {
    while (tiles_.next()) {
      T* results = tiles_.results<T>();
      fill(results);
      tiles_.store(results);
    }
  }

  Law law_at(const Selection& among, int slot) const {
    Real parameters[parameter_count<Law>];
    DISTLIB_UNROLL
    for (int j = 0; j < parameter_count<Law>; ++j) parameters[j] = among.read<Real>(tiles_.operands[j], slot);
    return law_from<Law>(parameters);
  }

  // Sparse counts are mostly zeros, whose draws are known without a search.
  static Mask is_certain(const Law& law) {
    return Law::is_discrete ? law.lower() == law.upper() : uniformly(false);
  }
  static Mask needs_direct(const Law& law) { return takes_direct(law) && !is_certain(law); }

  // Floats may go straight to the output, and parameters beyond their range make NaNs.
  static V settled(V draw) { return is_same<V, Single> ? canonical(draw) : draw; }

  void fill_with_nan(T* results) const {
    for (int i = 0; i < tiles_.count; ++i) results[i] = T(not_a_number);
  }

  void transform(T* results, const Selection& chosen) const {
    fill_variates<typename Direct::Source, V>(tiles_, stream_, results);
    // A search ends in a mispredicted branch, which would expose the whole latency of the next pack's
    // set-up. So several packs are set up together.
    constexpr int batch = exists<Rejection> ? 16 : 1;
    for (int start = 0; start < chosen.count; start += batch * lane_count) {
      Unconstructed<Direct> samplers[batch];
      for (int i = 0, slot = start; i < batch && slot < chosen.count; ++i, slot += lane_count) {
        samplers[i] = Unconstructed<Direct>(law_at(chosen, slot));
      }
      for (int i = 0, slot = start; i < batch && slot < chosen.count; ++i, slot += lane_count) {
        Law law = law_at(chosen, slot);
        V draw = Confinement<Law, V>(law, format_)(samplers[i].value(chosen.read<V>(results, slot)));
        chosen.write(results, slot, exists<Rejection> ? draw : settled(or_nan(law.is_valid(), draw)));
      }
    }
  }

  DISTLIB_OUTLINE void reject_with_scalars(const Law& law, T* results, Selection& chosen) const {
    Rejection sampler(law);
    auto test = test_of(sampler);
    reject_over_tile(
        tiles_, stream_, results, chosen, [&](const Selection&, int) { return sampler; },
        [&](const Selection&, int) { return test; });
    Confinement<Law, V> confine(law, format_);
    confine_tile(results, [&](int) { return confine; });
  }

  template <class ConfinementAt>
  void confine_tile(T* results, ConfinementAt confinement_at) const {
    if constexpr (Sampling<Law>::ends != Ends::ignored) {
      for (int slot = 0; slot < tiles_.count; slot += lane_count)
        store(results + slot, confinement_at(slot)(load<V>(results + slot)));
    }
  }

  Tiles tiles_;
  Format format_;
  Stream stream_;
};

template <class Law>
void sample(const Launch& launch, i64 begin, i64 end) {
  using S = Sampling<Law>;
  Format format = {};
  with_element_type(launch.out.storage, [&](auto element) { format = format_of<decltype(element)>(); });
  auto run = [&](auto&& sampler) { launch.all_scalar ? sampler.with_scalars() : sampler.with_arrays(); };
  if constexpr (exists<typename S::DirectSingle>) {
    if (format.is_narrow())
      return run(TileSampler<Law, Single, typename S::DirectSingle, typename S::DirectSingle>(launch, begin,
                                                                                              end, format));
  }
  using Cached = Either<exists<typename S::DirectCached>, typename S::DirectCached, typename S::Direct>;
  run(TileSampler<Law, Real, typename S::Direct, Cached>(launch, begin, end, format));
}

}  // namespace distlib::DISTLIB_TARGET
