// The sources whose variates a window can hold. A sampler with any other is supplied with blocks.
#pragma once

#include "../core/function.hpp"
#include "../random/gammas.hpp"

namespace distlib::DISTLIB_TARGET {

struct BlockSource {
  template <class More>
  static None begin(const Block&, More) {
    return {};
  }
  static Block finish(None, const Block& block) { return block; }
};

template <class... Sources>
struct SourceList {
  // Negative for one that is not listed.
  template <class Source>
  static constexpr int number_of() {
    int number = 0;
    return ((++number, is_same<Source, Sources>) || ...) ? number - 1 : -1;
  }
  template <class Visit>
  static void with_source(int number, Visit visit) {
    ((number == number_of<Sources>() ? visit(Sources()) : void()), ...);
  }
};

using WindowSources = SourceList<BlockSource, UniformSource, ExponentialSource, NormalSource, GammaSource>;

template <class Source>
using VariatesOf = decltype(variates_from<Source, Real>(Stream(), Block()));

}  // namespace distlib::DISTLIB_TARGET
