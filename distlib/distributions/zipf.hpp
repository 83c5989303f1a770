// Zipf's law, on 1 to n.
#pragma once

#include "distributions/family.hpp"
#include "special/power_sum.hpp"

namespace distlib::DISTLIB_TARGET {

struct Zipf : Discrete {
  Real n, exponent;

  Mask is_valid() const { return is_count(n) && n >= 1.0 && is_finite(exponent) && exponent >= 0.0; }
  static Real lower() { return 1.0; }
  Real upper() const { return n; }

  // The sum of k^(power - exponent) without its first term, which would swamp it.
  Real excess(double power) const { return power_sum(exponent - power, 2.0, n).value(); }

  Scaled density(Real k) const { return {1.0, log_wide(k) * -exponent - log1p_wide(excess(0))}; }
  Tail tail(Real k) const {
    Scaled above = power_sum(exponent, k + 1.0, n);
    Real left = power_sum(exponent, 1.0, k).factor, right = above.value();
    return {select(left <= right, Scaled{left}, above).over(left + right), left <= right};
  }
  // Each mass is nearly the integral over its unit interval.
  Real quantile(Level level) const {
    Real area = level.small * (1.0 + excess(0)), from = select(level.is_lower, 1.5, n + 0.5);
    area = select(level.is_lower, area - 1.0, -area) * exp(exponent * log(from));
    return ceil(power_integral_end(exponent, from, area) - 0.5);
  }
};

// Hormann and Derflinger, Rejection-inversion to generate variates from monotone discrete distributions
// (1996): invert the integral of x^-s, and keep the last k^-s of the area over each k.
struct RejectionInversion {
  Real n, s;
  Real start, area;  // measured from x = 1
  Real squeeze;      // any x no further than this below its k is kept

  // Past this exponent no draw differs from one, and the powers would overflow.
  explicit RejectionInversion(const Zipf& law) : n(law.n), s(min(law.exponent, 200.0)) {
    start = power_integral(s, 1.0, 1.5) - 1.0;
    area = power_integral(s, 1.0, n + 0.5) - start;
    squeeze = 2.0 - power_integral_end(s, 2.5, -exp(s * log(Real(1.25))));
  }
  Proposal propose(const Stream& stream) const {
    Pair<Real> uniforms = uniforms_from(stream);
    Real x = power_integral_end(s, 1.0, fma(uniforms.first, area, start));
    // Inversion resolves x only to about 2^-47 of itself, so a large one takes its last bits elsewhere.
    x = select(x > 0x1p24, fma(x * 0x1p-30, uniforms.second - 0.5, x), x);
    Real k = floor(x);
    k = max(k + select(x - k < 0.5, 0.0, 1.0), 1.0);
    Mask accepted = k == 1.0 || k - x <= squeeze;
    if (!all(accepted)) accepted = accepted || power_integral(s, x, k + 0.5) <= exp(-s * log1p((k - x) / x));
    return {k, accepted && x == x && k <= n};
  }
};

template <>
struct Sampling<Zipf> : SamplingByRejection<RejectionInversion, 10> {};

// Moments about one, where a steep law has nearly all its mass.
inline Real zipf_mean(Real n, Real exponent) {
  Zipf law{{}, n, exponent};
  return (1.0 + law.excess(1)) / (1.0 + law.excess(0));
}

inline Real zipf_variance(Real n, Real exponent) {
  Zipf law{{}, n, exponent};
  Real zeroth = law.excess(0), first = law.excess(1), total = 1.0 + zeroth;
  return ((law.excess(2) - first) - (first - zeroth)) / total - square((first - zeroth) / total);
}

DISTLIB_EXPORT_LAW(Zipf);
DISTLIB_EXPORT_FUNCTION(zipf_mean);
DISTLIB_EXPORT_FUNCTION(zipf_variance);

}  // namespace distlib::DISTLIB_TARGET
