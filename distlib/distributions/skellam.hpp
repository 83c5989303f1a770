// Skellam's law, of the difference of two Poisson counts.
#pragma once

#include "../distributions/poisson.hpp"
#include "../special/bessel_slopes.hpp"
#include "../special/marcum.hpp"

namespace distlib::DISTLIB_TARGET {

struct Skellam : Discrete {
  Real rate1, rate2;

  Mask is_valid() const { return is_between(rate1, 0.0, 0x1p52) && is_between(rate2, 0.0, 0x1p52); }
  Real lower() const { return select(rate2 == 0.0, 0.0, -infinity); }
  Real upper() const { return select(rate1 == 0.0, 0.0, infinity); }

  // The rates of the counts that lead and trail when the difference is k.
  Argument leading(Real k) const { return argument(select(k < 0.0, rate2, rate1)); }
  Real trailing(Real k) const { return select(k < 0.0, rate1, rate2); }
  // Beyond the bound even the logarithms overflow.
  static Real lead(Real k) { return min(1e306, abs(k)); }

  Scaled density(Real k) const { return bessel_mass(exact_sum(lead(k), 1.0), trailing(k), leading(k)); }
  // Marcum's lower tail at a whole shape is the chance of a lead of at least that much.
  Tail tail(Real k) const {
    Wide shape = exact_sum(lead(k), select(k < 0.0, 0.0, 1.0));
    return marcum(shape, trailing(k), leading(k)).tail.mirrored_if(k >= 0.0);
  }
  Real quantile(Level level) const {
    return guess_count(level, rate1 - rate2, rate1 + rate2, (rate1 - rate2) / (rate1 + rate2));
  }

  BesselSlopes slopes(Real k, Mask mirrored) const {
    return bessel_slopes(exact_sum(lead(k), 1.0), select(mirrored, rate1, rate2),
                         argument(select(mirrored, rate2, rate1)));
  }
  Slopes<2> score(Real k) const {
    BesselSlopes at = slopes(k, k < 0.0);
    return {0.0, select(k < 0.0, at.of_x, at.of_y), select(k < 0.0, at.of_y, at.of_x)};
  }
  // The first rate takes the mass at k from the lower tail, and the second brings that at k + 1.
  Slopes<2> velocity(Real k) const {
    Real inner = select(k < 0.0, k + 1.0, k), ratio = slopes(inner, k < 0.0).ratio;
    return {inner, select(k < 0.0, ratio, 1.0), -select(k < 0.0, 1.0, ratio)};
  }
};

// The deviation is below 1e8, so every step of a tail is far above its rounding error.
inline Real least_in_noise(const Skellam&, Real, Mask, Real reached, Mask) { return reached; }

// Each count has a block, and the two are accepted together. One that is found by inversion always is.
struct PoissonDifference {
  Skellam law;

  explicit PoissonDifference(const Skellam& parameters) : law(parameters) {}
  Proposal propose(const Stream& stream) const {
    Proposal difference{0.0, law.is_valid()};
    DISTLIB_KEEP_LOOP
    for (int i = 0; i < 2; ++i) {
      Poisson poisson{{}, i ? law.rate2 : law.rate1};
      Stream own = i ? stream.sub_draw(1) : stream;
      Mask small = difference.accepted && PoissonCounts::applies(poisson),
           large = difference.accepted && !small;
      Proposal count{not_a_number, small};
      if (any(large)) count = decided_proposal(PoissonRejection(poisson), own, large);
      if (any(small)) {
        Real u = only_if(small, uniforms_from(own).first);
        count.value = select(small, CountInversion<PoissonCounts>(poisson)(u), count.value);
      }
      difference = {i ? difference.value - count.value : count.value, small || (large && count.accepted)};
    }
    return difference;
  }
};

template <>
struct Sampling<Skellam> : SamplingByRejection<PoissonDifference, 44> {};

// With y the greater rate, the mode is the mean rounded up, k, or the count before. By the recurrence of the
// masses m, they rise to k if y - k > x m(k + 1) / m(k), which is far better conditioned than comparing them.
inline Real skellam_mode(Real rate1, Real rate2) {
  Mask mirrored = rate2 > rate1;
  Real x = min(rate1, rate2), y = max(rate1, rate2), k = ceil(y - x);
  Real margin = (y - k) - x * bessel_mass_ratio(exact_sum(k, 1.0), x, y);
  // For large rates, the ratio there is one less the reciprocal of the variance.
  margin = select(x > 1e7, ((y - k) - x) + x / (x + y), margin);
  Mask rises = k == 0.0 || margin > 0.0 || (mirrored && margin == 0.0);
  return negate_if(mirrored, select(rises, k, k - 1.0)) + 0.0;
}

DISTLIB_EXPORT_LAW(Skellam, rate1, rate2);
DISTLIB_EXPORT_FUNCTION(skellam_mode);

}  // namespace distlib::DISTLIB_TARGET
