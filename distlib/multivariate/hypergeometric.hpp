// The multivariate hypergeometric law's sampler.
#pragma once

#include "../distributions/hypergeometric.hpp"
#include "../finite/halving.hpp"

namespace distlib::DISTLIB_TARGET {

DISTLIB_OUTLINE Real hypergeometric_split(Real count, Real left, Real right, const Stream& stream) {
  const Mask is_drawn = count > 0.0;
  const Hypergeometric law{{}, select(is_drawn, left + right, 0.0), select(is_drawn, left, 0.0), count};
  const Mask is_small = HypergeometricCounts::applies(law);
  const Hypergeometric small{{}, law.population, law.successes, select(is_small, count, 0.0)};
  return draw_count(law, small, is_small, stream);
}

// `count` is NaN for an invalid law.
inline void draw_hypergeometric(Draws<51> draws, Real count, Vectors lefts, Vectors rights, Scratch counts,
                                Vectors out) {
  halve<hypergeometric_split>(draws, count, lefts, rights, counts, out);
}

DISTLIB_EXPORT_ROWS(draw_hypergeometric);

}  // namespace distlib::DISTLIB_TARGET
