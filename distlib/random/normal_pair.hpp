// Normal variates for a sampler that needs more than one variate for each draw.
#pragma once

#include "random/variates.hpp"

namespace distlib::DISTLIB_TARGET {

// Reads the stream's block, and rarely the next sub-draw's.
inline Pair<Real> normals_from(const Stream& stream) {
  return NormalSource::finish(
      NormalSource::begin(stream.block(), [&] { return stream.sub_draw(1).rare_block(); }));
}

}  // namespace distlib::DISTLIB_TARGET
