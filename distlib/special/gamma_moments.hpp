// The central moments of a law whose raw moments are products of gamma functions.
//
// Those cancel in a narrow law, the fourth as the fourth power of its width. The forward differences of
// log E[X^j] in j do not, and the central moments follow from them in terms of one size.
//
// So would their slopes, since a difference goes as that power of the step. Each is therefore held over that
// power of `relative(step)`, which changes no value, and the powers are cancelled on paper.
#pragma once

#include "../special/dual_functions.hpp"

namespace distlib::DISTLIB_TARGET {

// x times that power of `relative(step)`.
inline Wide with_power(Wide x, Wide, double) { return x; }
inline Real with_power(Real x, Wide, double) { return x; }
inline Sloped with_power(Sloped x, Sloped step, double power) { return x * relative(step, power); }

// The first four forward differences of a function of j step, at zero.
template <class Number>
struct ForwardDifferences {
  using Long = Widened<Number>;
  Long step, of_order[4];

  explicit ForwardDifferences(Long given) : step(given) {
    for (Long& sum : of_order) sum = widened(constant<Number>(0.0));
  }

  // Adds those of log Gamma(x + sign j step). One that would pass the pole at zero means nothing.
  DISTLIB_OUTLINE void add_log_gamma(Number x, double sign) {
    Long values[5], signed_step = scaled(step, sign);
    auto is_coarse = [&] { return 16.0 * abs(value_of(step)) > value_of(x); };
    // Raise x until Taylor's series converges quickly.
    for (int raised = 0; raised < 16; ++raised) {
      Mask low = is_coarse() && abs(value_of(step)) <= 1.0;
      if (!any(low)) break;
      DISTLIB_KEEP_LOOP
      for (int j = 0; j < 5; ++j) values[j] = -log_wide(signed_step * double(j) + x);
      add(low, values);
      x = select(low, x + 1.0, x);
    }
    if (any(is_coarse())) {
      DISTLIB_KEEP_LOOP
      for (int j = 0; j < 5; ++j) values[j] = wide_log_gamma(signed_step * double(j) + x);
      add(is_coarse(), values);
    }
    if (!all(is_coarse())) add_series(!is_coarse(), x, held(signed_step));
  }

  // The difference itself.
  Long whole(int order) const { return with_power(of_order[order - 1], step, order); }

  // expm1 of it, or of its negative, over the power that it is held over.
  Number growth(int order, double sign = 1) const {
    Number x = leading(of_order[order - 1]) * sign;
    return with_value(x * expm1_ratio(with_power(x, step, order)), expm1(value_of(x)));
  }

 private:
  // Adds those of the function with these values at 0 to 4, which it overwrites.
  DISTLIB_OUTLINE void add(Mask wanted, Long* values) {
    DISTLIB_KEEP_LOOP
    for (int order = 1; order <= 4; ++order) {
      DISTLIB_KEEP_LOOP
      for (int j = 0; j <= 4 - order; ++j) values[j] = values[j + 1] - values[j];
      Long& sum = of_order[order - 1];
      sum = select(wanted, sum + with_power(values[0], step, -order), sum);
    }
  }

  // log Gamma(x + s) - log Gamma(x) is s digamma(x) plus the sum of zeta(p, x) (-s)^p / p from p = 2.
  void add_series(Mask wanted, Number x, Long s) {
    constexpr int summed = 12, corrections = sizeof(stirling_series) / sizeof(double);
    Number ratio[summed + 1], power[summed + 1], far = x + double(summed), inverse = 1.0 / far;
    DISTLIB_KEEP_LOOP
    for (int m = 0; m <= summed; ++m) power[m] = ratio[m] = -value_of(s) / (x + double(m));
    Long linear = s * (log_wide(x) + digamma_excess(x)) + ratio[0];
    of_order[0] = select(wanted, of_order[0] + linear, of_order[0]);
    // The differences of j^p.
    double weight[5] = {0, 1, 0, 0, 0};
    DISTLIB_KEEP_LOOP
    for (double p = 2; p <= 32; ++p) {
      // Hurwitz's zeta function, by Euler and Maclaurin past its first terms.
      Number rest = constant<Number>(0.5), rising = p * inverse;
      DISTLIB_KEEP_LOOP
      for (int k = 0; k < corrections; ++k) {
        rest = fma(rising, stirling_series[k], rest);
        rising =
            rising * (inverse * inverse * ((p + 2 * k + 1) * (p + 2 * k + 2) / ((2 * k + 1) * (2 * k + 2))));
      }
      Number term = power[summed] * fma(ratio[summed], rest, -value_of(s) / (p - 1));
      power[summed] = power[summed] * ratio[summed];
      DISTLIB_KEEP_LOOP
      for (int m = summed - 1; m >= 0; --m) power[m] = power[m] * ratio[m], term = term + power[m];
      DISTLIB_KEEP_LOOP
      for (int order = 4; order > 0; --order) {
        weight[order] = order * (weight[order] + weight[order - 1]);
        Long& sum = of_order[order - 1];
        sum = select(wanted, sum + with_power(term * (weight[order] / p), step, p - order), sum);
      }
    }
  }
};

template <class Number>
struct FourMoments {
  Number mean, deviation, skewness, excess_kurtosis;
};

// Those of `unit` X, from the differences of log E[X^j]. `exists(j)` tells whether that is finite.
// The deviation is over `relative(step)`.
template <class Number, class Exists>
inline FourMoments<Number> moments_from(const ForwardDifferences<Number>& differences, const Scaled& unit,
                                        Exists exists) {
  Widened<Number> d[4] = {differences.whole(1), differences.whole(2), differences.whole(3),
                          differences.whole(4)};
  // In units of the second raw moment, the variance is `share` and the squared mean is the rest.
  Number share = -expm1(-leading(d[1])), rest = exp(-d[1]);
  Number third = exp(d[1] * 1.5 + d[2]), fourth = exp(scaled(d[1] + d[2], 4.0) + d[3]);
  Number skewness = (third - sqrt(rest) * (1.0 + 2.0 * share)) / (share * sqrt(share));
  Number kurtosis = (fourth - 4.0 * exp(d[1] + d[2]) + 3.0 * rest * (1.0 + share)) / square(share) - 3.0;
  kurtosis = select(fourth == infinity, fourth, kurtosis);

  // A narrow law's are those of the log-normal law with its variance, plus terms in the higher differences.
  Number u = relative(differences.step), second = differences.growth(2);
  Number a = second * u * u, b = expm1(leading(d[2]));
  Number cube = square(1.0 + a) * (1.0 + a), lean = cube * differences.growth(3) / second;
  Number narrow_skewness = fma(second * u, 3.0 + a, lean) / sqrt(second);
  Number narrow_kurtosis = a * fma(a, fma(a, a + 6.0, 15.0), 16.0) + 4.0 * lean * u * fma(a, a + 3.0, 3.0) +
                           square(lean * u) * fma(b, b + 4.0, 6.0) +
                           square(cube * square(1.0 + b) / second) * differences.growth(4);
  Mask narrow = value_of(d[1]) < 0.5;
  Real missing = only_if(exists(2.0), infinity);
  auto deviation = scaled_exp(d[0] + scaled(d[1], 0.5)).times(sqrt(-differences.growth(2, -1)));
  return {select(exists(1.0), (scaled_exp(d[0]) * unit).value(), infinity),
          select(exists(2.0), (deviation * unit).value(), infinity),
          select(exists(3.0), select(narrow, narrow_skewness, skewness), missing),
          select(exists(4.0), select(narrow, narrow_kurtosis, kurtosis), missing)};
}

}  // namespace distlib::DISTLIB_TARGET
