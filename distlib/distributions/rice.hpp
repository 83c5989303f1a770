// Rice's law, of the length of a shifted normal pair.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/shifted_length.hpp"
#include "../random/normals.hpp"
#include "../special/bessel_slopes.hpp"
#include "../special/marcum.hpp"

namespace distlib::DISTLIB_TARGET {

struct Rice : OnHalfLine {
  Real nu, sigma;

  Mask is_valid() const { return nu >= 0.0 && nu < infinity && is_positive(sigma); }
  // So far from the origin, what sets the law apart from the normal is lost in rounding.
  Mask is_normal_at(Real x) const { return max(nu, x) / sigma > 0x1p60; }
  Argument half_square(Real x) const {
    Magnitude ratio = Magnitude::of(x) / sigma;
    return (ratio * ratio * Magnitude{Wide(1.0), -1.0}).argument();
  }

  Scaled density(Real x) const {
    Scaled normal = normal_density(standardize(x, nu, sigma)).over(sigma);
    Real bessel = scaled_i0((x / sigma) * (nu / sigma)) * (1 / inverse_sqrt_two_pi);
    return select(is_normal_at(x) && x > 0.0, normal,
                  normal.times(select(x > 0.0, bessel, 0.0)).times(x).over(sigma));
  }
  Tail tail(Real x) const {
    Mask normal = is_normal_at(x);
    Tail tail = marcum(Wide(1.0), half_square(nu).value, half_square(only_if(!normal, x))).tail;
    return any(normal) ? select(normal, normal_tail(standardize(x, nu, sigma)), tail) : tail;
  }
  Real quantile(Level level) const {
    // The quantiles differ from the normal's by sigma^2 / (2 nu).
    Mask normal = nu / sigma > 1e9;
    Wide x = half_square(select(normal, 0.0, nu)).value;
    Wide t = marcum_quantile(1.0, x, {only_if(!normal, level.small), level.is_lower});
    Real found = (Magnitude::exp(scaled(t, 0.5)) * sqrt(2.0 * (1.0 + x.hi)) * sigma).value().hi;
    return any(normal) ? select(normal, fma(sigma, normal_quantile(level), nu), found) : found;
  }

  ShiftedLength length(Real x) const {
    return {x, nu, sigma, [](Real product) { return bessel_ratio(product); }};
  }
  Slopes<2> score(Real x) const {
    Slopes<2> slopes = length(x).score(2, sigma);
    slopes.by[0] += 1.0 / x;
    return slopes;
  }
  Slopes<2> velocity(Real x) const { return length(x).velocity(); }
};

// The length is taken in units of the greater parameter, where its square stays in range.
struct ShiftedPair {
  Real unit, shift, spread;

  explicit ShiftedPair(const Rice& law)
      : unit(max(law.nu, law.sigma)), shift(law.nu / unit), spread(law.sigma / unit) {}
  Proposal propose(const Stream& stream) const {
    Pair<Real> z = normals_from(stream);
    Real along = fma(spread, z.first, shift);
    return {unit * sqrt(fma(along, along, square(spread * z.second))), uniformly(true)};
  }
};

template <>
struct Sampling<Rice> : SamplingByRejection<ShiftedPair, 43> {};

// The summaries are for sigma = 1.
struct RiceMoments {
  Real variance, skewness, kurtosis;
};

// Up to the limit, two doubles absorb the cancellation of the raw moments. The odd ones are means of the chi
// laws' under Poisson weights.
inline RiceMoments rice_moments(Real nu) {
  Real nu2 = square(min(rice_series_limit, nu));
  Wide weight(1.0), total(1.0), term = sqrt(scaled(Wide(pi, pi_low), 0.5)), first = term, third = term * 3.0;
  Mask near = nu < rice_series_limit, active = near;
  for (double k = 1; k <= 160 && any(active); ++k) {
    weight = select(active, weight * nu2 / Real(2 * k), Wide(0.0));
    term = select(active, term * nu2 * Real(k + 0.5) / Real(2 * k * k), Wide(0.0));
    total = total + weight, first = first + term, third = third + term * Real(2 * k + 3);
    active = active && weight.hi > 0x1p-100 * total.hi;
  }
  first = first / total, third = third / total;
  Wide mean2 = first * first, second = exact_sum(nu2, 2.0), fourth = exact_sum(nu2, 8.0) * nu2 + 8.0;
  Wide variance = second - mean2, variance2 = variance * variance;
  Wide lean = third - first * (second * 3.0 - mean2 * 2.0);
  Wide excess = fourth - first * third * 4.0 + mean2 * (second + variance) * 3.0 - variance2 * 3.0;
  Real inverse = 1.0 / nu, t = inverse * inverse;
  return {
      select(near, variance.hi, polynomial(t, rice_variance)),
      select(near, lean.hi / (variance.hi * sqrt(variance.hi)), polynomial(t, rice_skewness) * t * inverse),
      select(near, excess.hi / variance2.hi, polynomial(t, rice_kurtosis) * t * t)};
}

// Past the bound it is the normal's.
inline Real rice_entropy(Real nu) {
  nu = min(1e9, nu);
  return integral_about(nu, [&](Real x) {
    Real log_density = fma(-0.5 * (x - nu), x - nu, log(x * scaled_i0(x * nu)));
    return -log_density * exp(log_density);
  });
}

// Newton's method for x^2 = 1 + z I_1(z) / I_0(z), where z = nu x. Its slope cancels for a large nu.
inline Real rice_mode(Real nu, Real sigma) {
  Real shift = min(1e4, nu / sigma), x = sqrt(fma(shift, shift, 1.0));
  DISTLIB_KEEP_LOOP
  for (int round = 0; round < 6; ++round) {
    Real z = shift * x, ratio = select(z > 0.0, bessel_mass_ratio(Wide(1.0), 0.5 * z, 0.5 * z), 0.0);
    x -= (fma(x, x, -1.0) - z * ratio) / (2.0 * x - shift * z * fma(-ratio, ratio, 1.0));
  }
  return select(shift < 1e4, sigma * x, fma(0.5 * sigma, sigma / nu, nu));
}

DISTLIB_EXPORT_LAW(Rice, nu, sigma);
DISTLIB_EXPORT_FUNCTION(rice_moments);
DISTLIB_EXPORT_FUNCTION(rice_entropy);
DISTLIB_EXPORT_FUNCTION(rice_mode);

}  // namespace distlib::DISTLIB_TARGET
