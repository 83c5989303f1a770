// The noncentral chi-squared law.
#pragma once

#include "../kernels/count_mixture.hpp"
#include "../kernels/family.hpp"
#include "../random/gammas.hpp"
#include "../random/noncentral.hpp"
#include "../special/bessel_slopes.hpp"
#include "../special/marcum.hpp"
#include "../special/shape_velocities.hpp"

namespace distlib::DISTLIB_TARGET {

struct NoncentralChiSquared : OnHalfLine {
  Real df, noncentrality;

  Mask is_valid() const { return is_shape(df) && is_between(noncentrality, 0.0, 1e300); }
  Real shape() const { return 0.5 * df; }
  Real rate() const { return 0.5 * noncentrality; }
  Scaled density(Real x) const {
    return select(x == 0.0, density_at_end(shape(), Scaled{0.5, -rate()}),
                  bessel_mass(shape(), rate(), halved(x)).times(0.5));
  }
  Tail tail(Real x) const { return marcum(shape(), rate(), halved(x)).tail; }
  Real quantile(Level level) const {
    return (Magnitude::exp(marcum_quantile(shape(), rate(), level)) * (df + noncentrality)).value().hi;
  }

  Slopes<2> score(Real x) const {
    BesselSlopes slopes = bessel_slopes(shape(), rate(), halved(x));
    return {0.5 * slopes.of_y, 0.5 * slopes.of_shape, 0.5 * slopes.of_x};
  }
  Slopes<2> velocity(Real x) const {
    Argument y = halved(only_if(x > 0.0, x));
    // Neighbouring terms are equal where j (shape + j) = rate y.
    Real root = sqrt(abs(rate())) * sqrt(y.value.hi), lean = 0.5 * shape() / root,
         peak = root / (lean + sqrt(fma(lean, lean, 1.0)));
    Slopes<1> mean = mean_over_counts<1>(
        rate(), peak, [&](Real j) { return gamma_saddle(shape() + j, y).value(); },
        [&](Real j) {
          Real raised = shape() + j;
          return Slopes<1>{gamma_velocity({raised, y}).plain / raised, 1.0 / raised};
        });
    return {x, 0.5 * mean.by[0], 0.5 * mean.by[1]};
  }
};

// The law is chi-squared with df + 2N degrees, where N counts the events of a Poisson process up to half the
// noncentrality. Given a first event, the 2N degrees are a noncentral law of two degrees in the time left,
// which is the squared length of a shifted normal pair. So N itself is never drawn.
//
// From three degrees on it is cheaper to give one of them the whole shift: the rest have a shape of one or
// more.
struct ShiftedSquares : GammaHats<1> {
  Real noncentrality, shift;
  Mask spares_degree;

  explicit ShiftedSquares(const NoncentralChiSquared& law)
      : GammaHats{{GammaHat(0.5 * select(law.df >= 3.0, law.df - 1.0, law.df))}},
        noncentrality(law.noncentrality),
        shift(sqrt(noncentrality)),
        spares_degree(law.df >= 3.0) {}
  auto propose(const Stream& stream, const GammaTrial& trial) const {
    return propose_gammas(stream, trial, [&](const GammaVariate* gamma) {
      Pair<Real> z = normals_from(stream.sub_draw(2));
      Real shifted = square(z.first + shift);
      if (!all(spares_degree))
        shifted = select(spares_degree, shifted, noncentral_excess(noncentrality, z, stream.sub_draw(2)));
      return fma(gamma[0].value, times_factor(2.0, gamma[0].log_factor), shifted);
    });
  }
};

template <>
struct Sampling<NoncentralChiSquared> : SamplingByRejection<ShiftedSquares, 42> {};

// With y half the point, the density peaks where y = order + w, and w is the rate times a ratio of Bessel
// functions. That is concave in y, so Newton's method falls to the root from above.
inline Real noncentral_chi_squared_mode(Real df, Real noncentrality) {
  Real shape = 0.5 * df, order = shape - 1.0, x = 0.5 * noncentrality;
  Mask inside = order > 0.0 || (order == 0.0 && x > 1.0);
  // For a large rate the slope would cancel, and this start is already right.
  Real y = order + x - select(x > 1e8, x / (order + 2.0 * x), 0.0);
  Mask active = inside && x <= 1e8 && order < 1e25;
  for (int round = 0; round < 80 && any(active); ++round) {
    Real w = x * bessel_mass_ratio(shape, x, only_if(active, y));
    Real step = ((y - order) - w) / (1.0 - (x - w * ((order + w) / y)));
    active = active && step > 0.0 && step < y;
    y = select(active, y - step, y);
    active = active && step > 0x1p-40 * y;
  }
  return select(inside, 2.0 * y, 0.0);
}

// The entropy of half the variable. Below two degrees it leaves out that of the mixture's first term, a gamma
// density of weight e^-rate, whose pole no quadrature could follow.
inline Real noncentral_chi_squared_entropy(Real df, Real noncentrality) {
  Real shape = 0.5 * df, x = 0.5 * noncentrality;
  Wide log_weight = -(wide_log_gamma(shape) + x);
  return integral_about(sqrt(df + noncentrality), [&](Real u) {
    Argument y = argument(exact_product(0.5 * u, u));
    Scaled mass = bessel_mass(shape, x, y),
           first{1.0, y.log() * exact_sum(shape, -1.0) - y.value + log_weight};
    return u * (select(shape < 1.0, first.value() * first.log(), 0.0) - mass.value() * mass.log());
  });
}

DISTLIB_EXPORT_LAW(NoncentralChiSquared, df, noncentrality);
DISTLIB_EXPORT_FUNCTION(noncentral_chi_squared_mode);
DISTLIB_EXPORT_FUNCTION(noncentral_chi_squared_entropy);

}  // namespace distlib::DISTLIB_TARGET
