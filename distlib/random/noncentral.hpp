// What a noncentrality adds to a chi-squared variate, for any degrees of freedom.
#pragma once

#include "../random/normals.hpp"

namespace distlib::DISTLIB_TARGET {

// It adds two degrees for each arrival of a Poisson process of rate 1/2 before the noncentrality. If there
// is a first, that and the later ones make a noncentral variate of two degrees, with the time that is left.
// `z` is normals_from(stream), and this reads the sub-draw after those two.
inline Real noncentral_excess(Real noncentrality, Pair<Real> z, const Stream& stream) {
  Real left = fma(2.0, log_of_normal(uniforms_from(stream.sub_draw(2)).first), noncentrality);
  return select(left > 0.0, fma(z.second, z.second, square(z.first + sqrt(abs(left)))), 0.0);
}

}  // namespace distlib::DISTLIB_TARGET
