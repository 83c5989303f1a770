// Zipf's law, on 1 to n.
#pragma once

#include "../kernels/family.hpp"
#include "../special/power_slopes.hpp"
#include "../special/power_sum.hpp"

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

  Slopes<2> score(Real k) const { return {0.0, 0.0, power_law_score(exponent, n, k)}; }
  Slopes<2> velocity(Real k) const { return {k + 1.0, 0.0, power_law_velocity(exponent, n, k)}; }
};

// The counts above 2^32, each built from a uniform's bits with no rounding. A block from 2^j to 2^(j + 1) is
// chosen by the mass at its start, then a count within it, which is kept in proportion to its own mass.
struct LargeRanks {
  static constexpr double first_block = 32, start = 0x1p32;
  Real n, s;

  Proposal propose(const Stream& stream) const {
    Pair<Real> uniforms = uniforms_from(stream);
    Real blocks =
        binade_of_normal(from_bits(to_bits(n - 1.0) & u64(0x7ff0000000000000))).exponent - (first_block - 1);
    Real growth = (1.0 - s) * ln2, area = uniforms.first * blocks * expm1_ratio(blocks * growth);
    Real size = power_of_two(first_block + min(floor(area * log1p_ratio(area * growth)), blocks - 1.0));
    Real offset = floor(uniforms.second * size) + 1.0;
    return {size + offset,
            offset <= n - size && uniforms_from(stream.sub_draw(1)).first < exp(-s * log1p(offset / size))};
  }
  DISTLIB_RARE Real draw(const Stream& stream, Mask wanted) const {
    return draw_until_accepted(*this, stream, wanted);
  }
};

// Hormann and Derflinger (1996): invert the integral of x^-s, and keep the last k^-s of the area over each k.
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
    // Near 2^53 that is too coarse, both for the count and for its test. Up to 1e13 no sample can show it.
    Mask large = n > 1e13 && x > LargeRanks::start + 0.5;
    if (!all(accepted || large))
      accepted = accepted || power_integral(s, x, k + 0.5) <= exp(-s * log1p((k - x) / x));
    if (any(large)) k = select(large, LargeRanks{n, s}.draw(stream.sub_draw(1), large), k);
    return {k, (accepted || large) && x == x && k <= n};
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

inline Real zipf_deviation(Real n, Real exponent) {
  // Only the ranks 1 and 2 count in a steep law, whose variance underflows long before its root.
  return select(exponent > 200.0 && n > 1.0, exp(times_ln2(-0.5 * exponent)),
                sqrt(zipf_variance(n, exponent)));
}

DISTLIB_EXPORT_LAW(Zipf, n, exponent);
DISTLIB_EXPORT_FUNCTION(zipf_mean);
DISTLIB_EXPORT_FUNCTION(zipf_variance);
DISTLIB_EXPORT_FUNCTION(zipf_deviation);

}  // namespace distlib::DISTLIB_TARGET
