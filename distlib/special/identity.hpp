// The kernel that only converts an array to doubles, for a GPU: CuPy's own flushes float32 subnormals.
#pragma once

#include "../core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

inline Real identity(Real x) { return x; }

DISTLIB_EXPORT_FUNCTION(identity);

}  // namespace distlib::DISTLIB_TARGET
