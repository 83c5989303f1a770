// Normal variates for a sampler that needs more than one variate for a draw.
#pragma once

#include "../random/variates.hpp"

namespace distlib::DISTLIB_TARGET {

// A pair from one block. The next sub-draw refines a far radius.
inline Pair<Real> normals_from(const Stream& stream) {
  return variates_from<NormalSource, Real>(stream, stream.block());
}

}  // namespace distlib::DISTLIB_TARGET
