// The slopes of the length of a normal vector whose mean has the length `shift`: the folded normal law and
// Rice's.
#pragma once

#include "../kernels/slopes.hpp"

namespace distlib::DISTLIB_TARGET {

struct ShiftedLength {
  Real x, shift;      // in deviations
  Real gap;           // their difference
  Pair<Real> cosine;  // the mean cosine between the vector and its mean, and one less that

  // `cosine_at` takes the product of the two lengths.
  template <class CosineAt>
  ShiftedLength(Real length, Real mean, Real sigma, CosineAt cosine_at)
      : x(length / sigma),
        shift(mean / sigma),
        gap((length - mean) / sigma),
        cosine(cosine_at(min(x * shift, 1e300))) {}

  // a - cosine b, given a - b.
  Real beyond(Real a, Real b, Real difference) const {
    return select(cosine.first < 0.5, fma(-cosine.first, b, a), fma(cosine.second, b, difference));
  }
  // In x, the slope is that of the density less its power of x.
  Slopes<2> score(double dimensions, Real sigma) const {
    Real of_sigma = fma(gap, gap, fma(2.0 * min(x * shift, 1e300), cosine.second, -dimensions));
    return {-beyond(x, shift, gap) / sigma, -beyond(shift, x, -gap) / sigma, of_sigma / sigma};
  }
  Slopes<2> velocity() const { return {1.0, cosine.first, beyond(x, shift, gap)}; }
};

}  // namespace distlib::DISTLIB_TARGET
