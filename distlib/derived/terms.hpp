// Adds up the terms of a compound draw. See terms.py.
#pragma once

#include "../core/rows.hpp"

namespace distlib::DISTLIB_TARGET {

// A total so far, plus the first `count` terms from left to right. So how a draw's terms are cut into rows
// changes no bit of their sum.
inline Real add_terms(Real total, Real count, Vectors terms) {
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < terms.size; ++j) total = select(count > double(j), total + terms[j], total);
  return total;
}

DISTLIB_EXPORT_ROWS(add_terms);

}  // namespace distlib::DISTLIB_TARGET
