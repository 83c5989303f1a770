// The zeta law: Zipf's, with no last rank.
#pragma once

#include "../kernels/family.hpp"
#include "../special/dual_functions.hpp"
#include "../special/power_slopes.hpp"
#include "../special/power_sum.hpp"
#include "../special/zeta.hpp"

namespace distlib::DISTLIB_TARGET {

struct Zeta : Discrete {
  Real exponent;

  Mask is_valid() const { return exponent > 1.0 && exponent < infinity; }
  static Real lower() { return 1.0; }
  static Real upper() { return infinity; }

  // The sum of k^-exponent without its first term, which would swamp it.
  Real excess() const { return hurwitz_sum(exponent, 2.0).value(); }

  Scaled density(Real k) const { return {1.0, log_wide(k) * -exponent - log1p_wide(excess())}; }
  Tail tail(Real k) const {
    Real total = 1.0 + excess();
    Scaled small = hurwitz_sum(exponent, k + 1.0);
    Mask is_lower = small.value() > 0.5 * total;
    if (any(is_lower)) small = select(is_lower, power_sum(exponent, 1.0, only_if(is_lower, k)), small);
    return {small.over(total), is_lower};
  }
  // Each mass is nearly the integral over its unit interval.
  Real quantile(Level level) const {
    Real rest = excess(), power = exponent - 1.0;
    Real far = exp(-(level.log_above() + log(power * (1.0 + rest))) / power);
    // For an exponent near one those logarithms cancel, so a lower level is measured from the start.
    Real area = fma(level.small, 1.0 + rest, -1.0) * exp(exponent * log(Real(1.5)));
    return ceil(select(level.is_lower, power_integral_end(exponent, 1.5, area), far) - 0.5);
  }

  Slopes<1> score(Real k) const { return {0.0, power_law_score(exponent, infinity, k)}; }
  Slopes<1> velocity(Real k) const { return {k + 1.0, power_law_velocity(exponent, infinity, k)}; }
};

// A block of counts from 2^j to 2^(j + 1) is chosen by the mass at its start, which makes j geometric. A
// count within it is made of a uniform's bits with no rounding, and kept in proportion to its own mass. At
// least log 2 of the proposals are kept.
struct DoublingBlocks {
  Real s, scale;

  explicit DoublingBlocks(const Zeta& law) : s(law.exponent), scale(-1.0 / (ln2 * (s - 1.0))) {}
  Proposal propose(const Stream& stream) const {
    Block block = stream.block();
    Real u = refined_uniform_from(block.first, [&] { return stream.sub_draw(1).rare_block().first; });
    Real j = floor(scale * log_of_normal(u)), size = power_of_two(min(j, 52.0));
    Real place = uniform_from(block.second) * size, offset = floor(place), height = place - offset;
    // The bits that the offset leaves decide the test, unless they are too few.
    if (any(j > 16.0)) height = select(j > 16.0, uniforms_from(stream.sub_draw(2)).first, height);
    Real mantissa = 1.0 + offset * power_of_two(-min(j, 52.0));
    return {times_power_of_two(mantissa, j), log_of_normal(height) < -s * log_of_normal(mantissa)};
  }
};

template <>
struct Sampling<Zeta> : SamplingByRejection<DoublingBlocks, 34> {};

// The moments are made of Hurwitz's zeta function, and so need its slope.
inline Sloped hurwitz_zeta_dual(Sloped s, Sloped a) {
  Real sum = hurwitz_zeta(s.value, a.value), in_a = -s.value * hurwitz_zeta(s.value + 1.0, a.value);
  Real in_s = sum * (sloped_power_sum(s.value, a.value, infinity).log_slope(0) - log(a.value));
  return chained(sum, in_s, s) + chained(0.0, in_a, a);
}

inline Real zeta_excess(Real s) { return Zeta{{}, s}.excess(); }
inline Sloped zeta_excess(Sloped s) { return hurwitz_zeta_dual(s, Sloped::constant(2.0)); }

namespace generic {

// log zeta - s zeta' / zeta. The derivative is that of the Euler-Maclaurin series, term by term.
template <class Number>
inline Number zeta_entropy(Number exponent) {
  constexpr double cut = 12;
  // Past this exponent the entropy underflows.
  Number s = min(exponent, 1100.0), slope = constant<Number>(0.0);
  DISTLIB_KEEP_LOOP
  for (double k = 2; k < cut; ++k) slope = fma(log(Real(k)), exp(log_wide(constant<Number>(k)) * -s), slope);
  Real log_cut = log(Real(cut));
  Number derivative = s / cut, log_slope = 1.0 / s;
  Number rest = fma(cut / (s - 1.0), log_cut + 1.0 / (s - 1.0), 0.5 * log_cut);
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < bernoulli_term_count; ++j) {
    rest = fma(bernoulli_terms[j] * derivative, log_cut - log_slope, rest);
    Number odd = s + (2.0 * j + 1), even = odd + 1.0;
    derivative = derivative * (odd * even / (cut * cut));
    log_slope = log_slope + (1.0 / odd + 1.0 / even);
  }
  Number excess = zeta_excess(s);
  return log1p(excess) + s * fma(exp(-s * log_cut), rest, slope) / (1.0 + excess);
}

}  // namespace generic

DISTLIB_EXPORT_LAW(Zeta, exponent);
DISTLIB_EXPORT_WITH_DUAL(zeta_entropy);
DISTLIB_EXPORT_FUNCTION(hurwitz_zeta_dual);

}  // namespace distlib::DISTLIB_TARGET
