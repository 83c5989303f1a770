// Supplies a loop of single draws with variates that were computed ahead, in packs.
//
// Most of a single draw's time is the chain of Philox's rounds and of a source's functions, which packs
// compute ten times as fast. Variates do not depend on the parameters, so they can be computed before those
// are known. The bits are the same either way.
#pragma once

#include "../numba/entries.hpp"
#include "../numba/sources.hpp"
#include "../random/draw_at.hpp"

namespace distlib::DISTLIB_TARGET {

// The variates of some neighbouring blocks, for one sampler on one thread.
template <class Source>
class Window {
 public:
  VariatesOf<Source> variates(const Stream& stream) {
    const u64 block = u64(stream.high) << 32 | stream.low;
    if (__builtin_expect(block - first_ < length_ && has_key(*stream.key), 1)) return held(block);
    return after_miss(*stream.key, stream.tag, block);
  }

 private:
  // A window repays its filling only if it is read several times. So it waits until the loop has taken
  // `patience` short steps forward in a row.
  static constexpr int count = Planes<VariatesOf<Source>>::count, patience = 8, short_step = 4;

  bool has_key(const Key& key) const {
    return __builtin_memcmp(key_, key.rounds[0], sizeof key.rounds[0]) == 0 && key_[2] == key.last_word;
  }

  VariatesOf<Source> held(u64 block) const {
    double own[count];
    DISTLIB_UNROLL
    for (int j = 0; j < count; ++j) own[j] = planes_[j][block - first_];
    return Planes<VariatesOf<Source>>::joined(own);
  }

  DISTLIB_OUTLINE VariatesOf<Source> after_miss(const Key& key, u32 tag, u64 block) {
    const bool is_near = block - first_ <= length_ + short_step && has_key(key);
    steps_ = is_near && fill_window ? steps_ + 1 : 0;
    key_[0] = key.rounds[0][0], key_[1] = key.rounds[0][1], key_[2] = key.last_word;
    first_ = block, length_ = 0;
    if (steps_ < patience) return OnTheSpot::variates<Source, Real>(Stream{0, 0, tag, &key}.at(block));
    first_ -= block % window_length, length_ = window_length;
    fill_window(WindowSources::number_of<Source>(), key, tag, first_, planes_[0]);
    return held(block);
  }

  u32 key_[3];
  u64 first_, length_, steps_;
  alignas(64) double planes_[count][window_length];
};

// Only a first attempt's variates are worth having ready.
template <class Law>
struct FromWindows {
  template <class Source, class, u32 sub_draw = direct_sub_draw>
  static auto variates(const Stream& stream, int = 0) {
    if constexpr (WindowSources::number_of<Source>() < 0) {
      const Block block = variates<BlockSource, Real, sub_draw>(stream);
      return variates_from<Source, Real>(stream, block);
    } else {
      static thread_local Window<Source> window;
      return window.variates(stream);
    }
  }

  template <class Rejection>
  struct Sampler : Rejection {
    using Rejection::Rejection;
    using Source = void;  // it takes no variates from its caller

    auto propose(const Stream& stream) const {
      const Rejection& sampler = *this;
      const bool is_first = stream.tag % attempt_limit == 0;
      if constexpr (has_source<Rejection>) {
        using Own = typename Rejection::Source;
        return sampler.propose(stream, is_first ? variates<Own, Real, first_own_sub_draw>(stream)
                                                : OnTheSpot::variates<Own, Real>(stream));
      } else {
        const Block block =
            is_first ? variates<BlockSource, Real, first_own_sub_draw>(stream) : stream.block();
        return sampler.propose({stream.low, stream.high, stream.tag, stream.key, &block});
      }
    }
  };
};

}  // namespace distlib::DISTLIB_TARGET
