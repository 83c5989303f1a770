// The slopes of a Poisson mixture of laws. Its score and its velocity are the means of its components',
// weighted by their shares of the density.
#pragma once

#include "../kernels/slopes.hpp"
#include "../special/saddle_point.hpp"

namespace distlib::DISTLIB_TARGET {

// `density_at(j)` and `slopes_at(j)` are the component's. The shares form a bell about `peak`, with a
// variance of at least half that, which is summed in strides as in noncentral_beta.hpp.
template <int count, class DensityAt, class SlopesAt>
inline Slopes<count> mean_over_counts(Real rate, Real peak, DensityAt density_at, SlopesAt slopes_at) {
  Real stride = select(peak < 100.0, 1.0, floor(0.5 * sqrt(peak))), total = 0.0;
  Slopes<count> sums;
  DISTLIB_UNROLL
  for (Real& sum : sums.by) sum = 0.0;
  Scaled middle{1.0};
  DISTLIB_KEEP_LOOP
  for (int side = 0; side < 2; ++side) {
    Mask active = peak == peak;
    DISTLIB_KEEP_LOOP
    for (double i = side; i < 120; ++i) {
      Real j = fma(stride, side ? -i : i, floor(peak));
      active = active && j >= 0.0;
      if (!any(active)) break;
      j = only_if(active, j);
      Scaled term = density_at(j) *
                    select(j == 0.0, Scaled{1.0, -rate}, gamma_saddle(j, argument(rate)).value().over(j));
      if (i == 0) middle = term;
      Real share = i == 0 ? Real(1.0) : min(1e300, (term / middle).value());
      Slopes<count> slopes = slopes_at(j);
      active = active && share > 0.0;
      total = select(active, total + share, total);
      DISTLIB_UNROLL
      for (int k = 0; k <= count; ++k)
        sums.by[k] = select(active, fma(share, slopes.by[k], sums.by[k]), sums.by[k]);
      active = active && share > 0x1p-56 * total;
    }
  }
  DISTLIB_UNROLL
  for (int k = 0; k <= count; ++k) sums.by[k] = sums.by[k] / total;
  return sums;
}

}  // namespace distlib::DISTLIB_TARGET
