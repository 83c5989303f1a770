// The CPU loops of a sampler.
#pragma once

#include "../cpu/rejection.hpp"
#include "../cpu/variates.hpp"
#include "../random/sampler.hpp"

namespace distlib::DISTLIB_TARGET {

template <class Law, class V, class Direct, class Cached>
class TileLoops {
  using T = typename Width<V>::Element;
  using Rejection = typename Sampling<Law>::Rejection;

 public:
  TileLoops(const Launch& launch, i64 begin, i64 end, Format format)
      : tiles_(launch, begin, end, launch.all_scalar),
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
        if constexpr (Sampling<Law>::direct_is_affine) {
          // With finite coefficients it gives no NaN to settle.
          if (all(direct(V(1)) * V(0) == V(0))) return fill_affinely(direct, confine);
        }
        return each_tile([&](T* results) {
          fill_variates<typename Direct::Source, V>(tiles_, stream_, results);
          for (int slot = 0, count = tiles_.count; slot < count; slot += lane_count)
            store(results + slot, settled(confine(direct(load<V>(results + slot)))));
          if constexpr (Sampling<Law>::direct_may_decline) {
            Selection declined, everything(tiles_.count);
            declined.add_from(everything, [&](int slot) { return is_nan(load<Real>(results + slot)); });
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
          chosen.add_from(everything, [&](int slot) { return needs_direct(law_at(everything, slot)); });
          if (chosen.count) transform(results, chosen);
          if (chosen.count == tiles_.count && !Sampling<Law>::direct_may_decline) return;
        }
        Selection pending;
        pending.add_from(everything, [&](int slot) {
          Law law = law_at(everything, slot);
          Real drawn = only_if(law.is_valid() && is_certain(law), law.lower() + 0.0);
          if (exists<Direct> && chosen.count)
            drawn = select(needs_direct(law), load<Real>(results + slot), drawn);
          store(results + slot, drawn);
          return law.is_valid() && is_nan(drawn);
        });
        reject_over_tile<Rejection>(tiles_, stream_, results, pending, [&](const Selection& among, int slot) {
          // From the far end, since the direct sampler's elements have fetched from the near one.
          tiles_.prefetch_operands(tiles_.count - lane_count - slot);
          return Rejection(law_at(among, slot));
        });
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
    for (int j = 0; j < parameter_count<Law>; ++j)
      parameters[j] =
          tiles_.is_scalar(j) ? load<Real>(tiles_.operands[j]) : among.read<Real>(tiles_.operands[j], slot);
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

  template <class Affine>
  void fill_affinely(const Affine& direct, const Confinement<Law, V>& confine) {
    auto fill = [&](auto draw) {
      each_tile(
          [&](T* results) { fill_transformed<typename Direct::Source, V>(tiles_, stream_, results, draw); });
    };
    if constexpr (is_same<typename Direct::Source, UniformSource>) {
      // If the least and the greatest uniform give draws that need no confining, all do.
      using Field = typename Width<V>::Field;
      V first = direct(uniform_from(Field(0))), last = direct(uniform_from(Field(0) - 1));
      if (all(confine(first) == first && confine(last) == last)) return fill(direct);
    }
    fill([=](V variate) { return confine(direct(variate)); });
  }

  void transform(T* results, const Selection& chosen) const {
    fill_variates<typename Direct::Source, V>(tiles_, stream_, results);
    // A search ends in a mispredicted branch, which would expose the whole latency of the next pack's
    // set-up. So several packs are set up together.
    constexpr int together = exists<Rejection> ? set_up_together : 1;
    for (int start = 0; start < chosen.count; start += together * lane_count) {
      Unconstructed<Direct> samplers[together];
      for (int i = 0, slot = start; i < together && slot < chosen.count; ++i, slot += lane_count) {
        tiles_.prefetch_operands(slot);
        samplers[i].value = Direct(law_at(chosen, slot));
      }
      for (int i = 0, slot = start; i < together && slot < chosen.count; ++i, slot += lane_count) {
        Law law = law_at(chosen, slot);
        V draw = Confinement<Law, V>(law, format_)(samplers[i].value(chosen.read<V>(results, slot)));
        chosen.write(results, slot, exists<Rejection> ? draw : settled(or_nan(law.is_valid(), draw)));
      }
    }
  }

  DISTLIB_OUTLINE void reject_with_scalars(const Law& law, T* results, Selection& chosen) const {
    reject_over_tile<Rejection>(
        tiles_, stream_, results, chosen,
        [sampler = Rejection(law)](const Selection&, int) -> const Rejection& { return sampler; });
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
      return run(TileLoops<Law, Single, typename S::DirectSingle, typename S::DirectSingle>(launch, begin,
                                                                                            end, format));
  }
  using Cached = Either<exists<typename S::DirectCached>, typename S::DirectCached, typename S::Direct>;
  run(TileLoops<Law, Real, typename S::Direct, Cached>(launch, begin, end, format));
}

}  // namespace distlib::DISTLIB_TARGET
