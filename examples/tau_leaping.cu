// The kernel of tau_leaping.py: each thread takes one cell through every leap.
#include <distlib/distlib.hpp>

extern "C" __global__ void leap(const distlib::Generator rng, long long* counts, const double* rates,
                                int cells, int leaps) {
  const long long cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  long long* count = counts + 2 * cell;
  const double *birth = rates, *survival = rates + 2;
  for (long long leap = 0; leap < leaps; ++leap) {
    const double mean_births[] = {birth[0], birth[1] * count[0]};
    for (int kind = 0; kind < 2; ++kind) {
      const long long at = 4 * leap * cells + 2 * cell + kind;
      count[kind] = distlib::Poisson(mean_births[kind]).sample_at(rng, at) +
                    distlib::Binomial(count[kind], survival[kind]).sample_at(rng, at + 2ll * cells);
    }
  }
}
