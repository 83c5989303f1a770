// Fills a tile with a source's variates. No family enters into it, so it is compiled once, in variates.cpp.
#pragma once

#include "cpu/tiles.hpp"
#include "random/variates.hpp"

namespace distlib::DISTLIB_TARGET {

// Writes to the end of the last pack.
template <class Source, class V>
void fill_variates(const Tiles& tiles, const Stream& stream, typename Width<V>::Element* results);

}  // namespace distlib::DISTLIB_TARGET
