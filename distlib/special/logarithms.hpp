// The elementary functions as kernels, for a program: the C library's take one element at a time.
#pragma once

#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

inline Real plain_exp(Real x) { return exp(x); }
inline Real plain_expm1(Real x) { return expm1(x); }
inline Real plain_log(Real x) { return log(x); }
inline Real plain_log1p(Real x) { return log1p(x); }

DISTLIB_EXPORT_FUNCTION(plain_exp);
DISTLIB_EXPORT_FUNCTION(plain_expm1);
DISTLIB_EXPORT_FUNCTION(plain_log);
DISTLIB_EXPORT_FUNCTION(plain_log1p);

}  // namespace distlib::DISTLIB_TARGET
