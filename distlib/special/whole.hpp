// The modes of laws of counts, which are quotients rounded down: one rounding error could move them by one.
#pragma once

#include "../special/wide.hpp"

namespace distlib::DISTLIB_TARGET {

// The greatest whole number strictly below a b / c, for c > 0. Each comes as two terms to be added.
inline Real whole_below(Pair<Real> a, Pair<Real> b, Pair<Real> c) {
  auto sum = [](Pair<Real> x) { return exact_sum(x.first, x.second); };
  Real whole = floor((sum(a) * sum(b) / sum(c)).rounded());
  // The quotient may have been rounded up to that, or equal it. The remainder tells.
  Wide remainder = exact_product(a.first, b.first) - exact_product(whole, c.first);
  remainder = remainder + exact_product(a.first, b.second) + exact_product(a.second, b.first);
  remainder = remainder - exact_product(whole, c.second) + exact_product(a.second, b.second);
  return whole - select(remainder.hi <= 0.0, 1.0, 0.0);
}

DISTLIB_EXPORT_FUNCTION(whole_below);

}  // namespace distlib::DISTLIB_TARGET
