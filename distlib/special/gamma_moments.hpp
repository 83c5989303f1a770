// The central moments of a law whose raw moments are products of gamma functions.
//
// Those cancel in a narrow law, the fourth as the fourth power of its width. The forward differences of
// log E[X^j] in j do not, and the central moments follow from them in terms of one size.
#pragma once

#include "special/digamma.hpp"
#include "special/log_gamma.hpp"

namespace distlib::DISTLIB_TARGET {

// The first four forward differences of a function of j, at zero.
struct ForwardDifferences {
  Wide of_order[4] = {Wide(0.0), Wide(0.0), Wide(0.0), Wide(0.0)};

  // Adds those of the function with these values at 0 to 4, which it overwrites.
  DISTLIB_OUTLINE void add(Mask wanted, Wide* values) {
    DISTLIB_KEEP_LOOP
    for (int order = 0; order < 4; ++order) {
      DISTLIB_KEEP_LOOP
      for (int j = 0; j < 4 - order; ++j) values[j] = values[j + 1] - values[j];
      of_order[order] = select(wanted, of_order[order] + values[0], of_order[order]);
    }
  }

  // Adds those of log Gamma(x + j step). One that would pass the pole at zero means nothing.
  DISTLIB_OUTLINE void add_log_gamma(Real x, Wide step) {
    Wide values[5];
    auto is_coarse = [&] { return 16.0 * abs(step.hi) > x; };
    // Raise x until Taylor's series converges quickly.
    for (int raised = 0; raised < 16; ++raised) {
      Mask low = is_coarse() && abs(step.hi) <= 1.0;
      if (!any(low)) break;
      DISTLIB_KEEP_LOOP
      for (int j = 0; j < 5; ++j) values[j] = -log_wide(step * double(j) + x);
      add(low, values);
      x = select(low, x + 1.0, x);
    }
    if (any(is_coarse())) {
      DISTLIB_KEEP_LOOP
      for (int j = 0; j < 5; ++j) values[j] = wide_log_gamma(step * double(j) + x);
      add(is_coarse(), values);
    }
    if (!all(is_coarse())) add_series(!is_coarse(), x, step);
  }

 private:
  // log Gamma(x + s) - log Gamma(x) is s digamma(x) plus the sum of zeta(p, x) (-s)^p / p from p = 2.
  void add_series(Mask wanted, Real x, Wide step) {
    constexpr int summed = 12, corrections = sizeof(stirling_series) / sizeof(double);
    Real ratio[summed + 1], power[summed + 1], far = x + double(summed), inverse = 1.0 / far;
    DISTLIB_KEEP_LOOP
    for (int m = 0; m <= summed; ++m) power[m] = ratio[m] = -step.hi / (x + double(m));
    Wide linear = step * (log_wide(x) + digamma_excess(x)) + ratio[0];
    of_order[0] = select(wanted, of_order[0] + linear, of_order[0]);
    // The differences of j^p.
    double weight[5] = {0, 1, 0, 0, 0};
    DISTLIB_KEEP_LOOP
    for (double p = 2; p <= 32; ++p) {
      // Hurwitz's zeta function, by Euler and Maclaurin past its first terms.
      Real rest = 0.5, rising = p * inverse;
      DISTLIB_KEEP_LOOP
      for (int k = 0; k < corrections; ++k) {
        rest = fma(rising, stirling_series[k], rest);
        rising *= inverse * inverse * ((p + 2 * k + 1) * (p + 2 * k + 2) / ((2 * k + 1) * (2 * k + 2)));
      }
      Real term = power[summed] * fma(ratio[summed], rest, -step.hi / (p - 1));
      power[summed] *= ratio[summed];
      DISTLIB_KEEP_LOOP
      for (int m = summed - 1; m >= 0; --m) power[m] *= ratio[m], term += power[m];
      DISTLIB_KEEP_LOOP
      for (int order = 4; order > 0; --order) {
        weight[order] = order * (weight[order] + weight[order - 1]);
        Wide& sum = of_order[order - 1];
        sum = select(wanted, sum + term * (weight[order] / p), sum);
      }
    }
  }
};

struct FourMoments {
  Real mean, deviation, skewness, excess_kurtosis;
};

// Those of `unit` X, from the differences of log E[X^j]. `exists(j)` tells whether that is finite.
template <class Exists>
inline FourMoments moments_from(const ForwardDifferences& differences, const Scaled& unit, Exists exists) {
  const Wide* d = differences.of_order;
  // In units of the second raw moment, the variance is `share` and the squared mean is the rest.
  Real share = -expm1(-d[1].hi), rest = exp(-d[1]);
  Real third = exp(d[1] * 1.5 + d[2]), fourth = exp(scaled(d[1] + d[2], 4.0) + d[3]);
  Real skewness = (third - sqrt(rest) * (1.0 + 2.0 * share)) / (share * sqrt(share));
  Real kurtosis = (fourth - 4.0 * exp(d[1] + d[2]) + 3.0 * rest * (1.0 + share)) / square(share) - 3.0;
  kurtosis = select(fourth == infinity, fourth, kurtosis);

  // A narrow law's are those of the log-normal law with its variance, plus terms in the higher differences.
  Real a = expm1(d[1].hi), b = expm1(d[2].hi), c = expm1(d[3].hi);
  Real cube = square(1.0 + a) * (1.0 + a), lean = cube * b / a;
  Real narrow_skewness = fma(a, 3.0 + a, lean) / sqrt(a);
  Real narrow_kurtosis = a * fma(a, fma(a, a + 6.0, 15.0), 16.0) + 4.0 * lean * fma(a, a + 3.0, 3.0) +
                         square(lean) * fma(b, b + 4.0, 6.0) + square(cube * square(1.0 + b) / a) * c;
  Mask narrow = d[1].hi < 0.5;
  Real missing = only_if(exists(2.0), infinity);
  return {select(exists(1.0), (unit * Scaled{1.0, d[0]}).value(), infinity),
          select(exists(2.0), (unit * Scaled{sqrt(share), d[0] + scaled(d[1], 0.5)}).value(), infinity),
          select(exists(3.0), select(narrow, narrow_skewness, skewness), missing),
          select(exists(4.0), select(narrow, narrow_kurtosis, kurtosis), missing)};
}

}  // namespace distlib::DISTLIB_TARGET
