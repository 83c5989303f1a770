// The generalized gamma law in the form of Prentice (1974): X = e^(mu + sigma W), where W = log(q^2 G) / q
// for a gamma variable G of shape 1 / q^2. Everything is written in W, which tends to a normal at q = 0.
#pragma once

#include "../distributions/log_normal.hpp"
#include "../random/gammas.hpp"
#include "../special/gamma_moments.hpp"
#include "../special/hyperbolic.hpp"
#include "../special/inverses.hpp"
#include "../special/shape_velocities.hpp"
#include "../special/wide_log1p.hpp"

namespace distlib::DISTLIB_TARGET {

// Below this size, q changes no tail that a double holds.
constexpr double least_prentice_q = 1e-100;

// Frozen: a sampler reads this.
inline Real prentice_shape(Real q) { return 1.0 / square(max(least_prentice_q, abs(q))); }

// Stirling's error at the shape a = 1 / q^2, and a times its derivative in a. Both are smooth in q.
template <class Number>
inline Pair<Number> prentice_stirling(Number q) {
  Number q2 = q * q, error = constant<Number>(0.0), slope = error;
  DISTLIB_KEEP_LOOP
  for (int k = sizeof(stirling_series) / sizeof(double) - 1; k >= 0; --k) {
    error = error * q2 * q2 + stirling_series[k];
    slope = slope * q2 * q2 - (2 * k + 1) * stirling_series[k];
  }
  Mask small = q2 < 0.1;
  if (all(small)) return {error * q2, slope * q2};
  Number a = 1.0 / q2, direct = a * digamma_excess(a) - 0.5;
  // Only the slope of this logarithm is kept.
  Number whole = with_value(leading(log_wide(a)) * value_of(direct), stirling_error(value_of(a)));
  return {select(small, error * q2, whole), select(small, slope * q2, direct)};
}

// W's law at a point.
struct PrenticePoint {
  Real q, a;
  Wide w, t;      // t = q w = log(G / a)
  Wide deviance;  // (e^t - 1 - t) / q^2
  Argument gamma;

  DISTLIB_OUTLINE static PrenticePoint at(Real q, Wide w) {
    Wide t = select(q == 0.0, Wide(0.0), w * q), deviance = Wide(0.0);
    Real a = prentice_shape(q);
    Mask near = abs(t.hi) < 1.0;
    Argument gamma{a * exp(t), Wide(0.0)};
    if (any(near)) {
      Real rest = 1.0;
      DISTLIB_KEEP_LOOP
      for (int n = 19; n > 4; --n) rest = fma(rest, t.hi * reciprocals[n - 1], 1.0);
      // The deviance is an exponent, so the series begins in two doubles.
      Wide ratio = t * Wide(one_third, one_third_low) + 1.0 + square(t.hi) * rest * (1.0 / 12);
      deviance = -normal_exponent(w) * ratio;
    }
    if (!all(near)) {
      Wide log_gamma = t - scaled(log_wide(abs(q)), 2.0), value = exp_wide(log_gamma);
      Wide far = select(value.hi == infinity, value, value - (t + 1.0) / q / q);
      deviance = select(near, deviance, far);
      gamma = select(near, gamma, Argument{value, log_gamma});
    }
    return {q, a, w, t, deviance, gamma};
  }

  // a - G, to its own last digits.
  Real gap() const { return select(t.hi < 1.0, -a * expm1(t.hi), a - gamma.value.hi); }
  BetaSaddle saddle() const { return {gap(), deviance, -stirling_error(a), a}; }
  Scaled density() const { return {inverse_sqrt_two_pi, -stirling_error(a) - deviance}; }
  Tail tail() const {
    Mask is_normal = abs(q) < least_prentice_q || deviance.hi == infinity;
    Tail normal{{scaled_normal_tail(abs(w.hi)), -deviance}, w.hi < 0.0};
    if (all(is_normal)) return normal;
    return select(is_normal, normal, gamma_tail(a, gamma, saddle()).mirrored_if(q < 0.0));
  }

  // The derivative of the log-density in w.
  Real slope() const {
    return select(abs(t.hi) < 1.0, -w.hi * expm1_ratio(t.hi), (1.0 / q - q * gamma.value.hi));
  }
  // (t coth(t / 2) - 2) / q^2.
  Real bow() const {
    CothExcess<Real> excess(0.5 * abs(t.hi));
    return select(abs(t.hi) < 2.0, 0.5 * square(w.hi) / (3.0 + excess.rest), 2.0 * excess.value / q / q);
  }
  Real score() const { return fma(slope(), bow(), 2.0 * over_or_zero(prentice_stirling(q).second, q)); }

  // How fast a quantile of W moves with q.
  Real velocity() const {
    Real rise = expm1(t.hi), result = not_a_number;
    Mask central = a >= 100.0 && abs(rise) < 0.35;
    if (any(central)) {
      // The series of `central_velocity`, less its limit for an infinite shape, which would cancel.
      Real next = 0.0, term = 0.0, sum = 0.0;
      DISTLIB_KEEP_LOOP
      for (int k = 36; k > 0; --k) {
        Real excess = fma(term, double(k), next * (k + 1.0));
        next = term, term = fma(excess, q * q, k == 1 ? 0.0 : (k % 2 ? 1.0 : -1.0) / k);
        sum = fma(sum, rise, excess);
      }
      result = fma(-2.0, sum, -bow());
    }
    if (all(central)) return result;
    Real held = gamma_velocity({a, only_if(!central, gamma.value.hi), only_if(!central, gap()), t.hi}).held;
    return select(central, result, -fma(2.0, held, t.hi) / q / q);
  }
};

// The quantile of W for a q of zero or more.
inline Wide prentice_quantile(Real q, Level level) {
  Real a = prentice_shape(q), z = normal_quantile(level);
  Mask is_power = uniformly(false);
  Wide result = z;
  if (any(q > 0.1)) {
    // Where G is this small, the first term of the series is the whole tail.
    Wide log_gamma = (level.mirrored().wide_log_above() +
                      select(a < 1.0, log_factorial_of_small(a), DISTLIB_TARGET::log_gamma(a + 1.0))) *
                     q * q;
    is_power = q > 0.1 && log_gamma.hi < -45.0;
    result = select(is_power, (log_gamma + scaled(log_wide(q), 2.0)) / q, result);
  }
  Mask is_solved = !is_power && q >= least_prentice_q;
  if (!any(is_solved)) return result;
  // The unknown is W or t, whichever is the greater.
  Real unit = max(q, 1.0), guess = fma(-q / 6.0, fma(z, z, 2.0), z);
  if (any(q > 1e-3)) guess = select(q > 1e-3, guess_gamma_quantile(a, level) / min(q, 1.0), guess);
  Wide root =
      find_root({only_if(is_solved, level.small), level.is_lower}, guess, square(unit) + 1.0, [&](Wide v) {
        PrenticePoint point = PrenticePoint::at(q, v / unit);
        return Probe{point.tail(), point.density().over(unit), point.slope() / unit};
      });
  return select(is_solved, root / unit, result);
}

struct GeneralizedGamma : OnHalfLine {
  Real mu, sigma, q;

  Mask is_valid() const { return is_finite(mu) && sigma > 0.0 && sigma <= 1e100 && abs(q) <= 1e50; }
  Wide w(Real x) const { return LogNormal{{}, mu, sigma}.z(x); }
  Scaled density(Real x) const {
    Scaled inside = PrenticePoint::at(q, w(x)).density().over(sigma).over(x);
    if (!any(x == 0.0)) return inside;
    // The density begins as the power 1 / (sigma q) - 1 of x.
    Real a = prentice_shape(q), excess = fma(sigma, q, -1.0);
    Scaled flat = Scaled{inverse_sqrt_two_pi, exact_sum(a, -mu) - stirling_error(a)}.over(sigma);
    return select(x == 0.0, select(excess == 0.0, flat, Scaled{select(excess > 0.0, infinity, 0.0)}), inside);
  }
  Tail tail(Real x) const { return PrenticePoint::at(q, w(x)).tail(); }
  Real quantile(Level level) const {
    return exp(negate_if(q < 0.0, prentice_quantile(abs(q), level.mirrored_if(q < 0.0))) * sigma + mu);
  }

  Slopes<3> score(Real x) const {
    PrenticePoint point = PrenticePoint::at(q, w(x));
    Slopes<2> located = located_score(point.w.hi, point.slope(), sigma);
    return {(located.by[0] - 1.0) / x, located.by[1], located.by[2], point.score()};
  }
  Slopes<3> velocity(Real x) const {
    PrenticePoint point = PrenticePoint::at(q, w(x));
    return {x, 1.0, point.w.hi, sigma * point.velocity()};
  }

  // Weighting by x raises G's shape by the share sigma q, which gives another law of this family.
  Losses losses(Real x, Real mean) const {
    Wide growth = exact_product(sigma, q), root = sqrt(growth + 1.0), at = w(x);
    Wide shift = select(abs(growth.hi) < 1e-100, Wide(sigma), log1p_of_wide(growth) / q);
    Tail biased = PrenticePoint::at((Wide(q) / root).rounded(), (at - shift) * root).tail();
    return losses_from_size_bias(x, mean, PrenticePoint::at(q, at).tail(), biased);
  }
};

// Marsaglia and Tsang's G is d (1 + y)^3. Its logarithm is taken from y, since G itself rounds to the shape
// as q nears zero. The normal variate takes q's sign, so that the draws too are continuous there.
struct GeneralizedGammaSampler : GammaHats<1> {
  Real inverse_q, offset;
  LogNormalSampler<Real> exponential;

  explicit GeneralizedGammaSampler(const GeneralizedGamma& law)
      : GammaHats{{GammaHat(prentice_shape(law.q))}},
        inverse_q(negate_if(law.q < 0.0, 1.0 / max(least_prentice_q, abs(law.q)))),
        offset(log1p(select(prentice_shape(law.q) < 1.0, 2.0 / 3, -1.0 / 3) / prentice_shape(law.q))),
        exponential(LogNormal{{}, law.mu, law.sigma}) {}
  auto propose(const Stream& stream, GammaTrial trial) const {
    trial.z.first = negate_if(inverse_q < 0.0, trial.z.first);
    return propose_gammas(stream, trial, [&](const GammaVariate* gamma) {
      return exponential(fma(3.0, log1p(hats[0].c * trial.z.first), offset + gamma[0].log_factor) *
                         inverse_q);
    });
  }
};

template <>
struct Sampling<GeneralizedGamma> : SamplingByRejection<GeneralizedGammaSampler, 49> {};

// The differences of log E e^(j sigma W) in j, by its series in sigma, for a large shape a. The cumulant of
// order p is (p - 1)! (-q)^(p - 2) times a^(p - 1) zeta(p, a), which Stirling's series gives in powers of q.
template <class Number>
inline ForwardDifferences<Number> prentice_differences(Number sigma, Number q) {
  ForwardDifferences<Number> differences(widened(sigma));
  Number q2 = q * q, power = constant<Number>(square(value_of(sigma)));
  differences.of_order[0] = widened(q * (prentice_stirling(q).second - 0.5) * value_of(sigma));
  double weight[5] = {0, 1, 0, 0, 0};
  DISTLIB_KEEP_LOOP
  for (double p = 2; p <= 32; ++p) {
    Number rest = constant<Number>(0.5), rising = q2 * p;
    DISTLIB_KEEP_LOOP
    for (int k = 0; k < int(sizeof(stirling_series) / sizeof(double)); ++k) {
      rest = rest + rising * stirling_series[k];
      rising = rising * q2 * q2 * ((p + 2 * k + 1) * (p + 2 * k + 2) / ((2 * k + 1) * (2 * k + 2)));
    }
    Number term = power * (rest * q2 + 1 / (p - 1));
    power = power * q * -value_of(sigma);
    DISTLIB_KEEP_LOOP
    for (int order = 4; order > 0; --order) {
      weight[order] = order * (weight[order] + weight[order - 1]);
      auto& sum = differences.of_order[order - 1];
      sum = sum + with_power(term * (weight[order] / p), differences.step, p - order);
    }
  }
  return differences;
}

namespace generic {

// The raw moments of X / e^mu are Gamma(a + j s) / (Gamma(a) a^(j s)), with s = sigma / q.
template <class Number>
inline FourMoments<Number> generalized_gamma_moments(Number mu, Number sigma, Number q) {
  // Past this bound the law only shrinks, and the fourth difference would go on to underflow.
  Real size = abs(value_of(q));
  Number capped = max(1e-50 / max(size, 1.0), sigma);
  Mask near = size <= 0.1 && 16.0 * size * value_of(capped) <= 1.0;
  ForwardDifferences<Number> differences = prentice_differences(capped, only_if(near, q));
  if (!all(near)) {
    Number k = only_if(!near, negate_if(q < 0.0, q)), a = 1.0 / (k * k);
    // The step comes from the rounded shape, so that their ratio, which decides the poles, keeps its digits.
    ForwardDifferences<Number> far(exact_product(capped, k) * a), mirrored = far;
    far.add_log_gamma(only_if(q > 0.0, a), 1);
    mirrored.add_log_gamma(only_if(q < 0.0, a), -1);
    auto drift = log_wide(a) * held(far.step);
    far.of_order[0] = far.of_order[0] - drift, mirrored.of_order[0] = mirrored.of_order[0] + drift;
    differences.step = select(near, differences.step, far.step);
    for (int i = 0; i < 4; ++i)
      differences.of_order[i] =
          select(near, differences.of_order[i], select(q < 0.0, mirrored.of_order[i], far.of_order[i]));
  }
  auto exists = [&](double order) {
    return (exact_product(value_of(sigma), value_of(q)) * order + 1.0).hi > 0.0 || q > 0.0;
  };
  FourMoments<Number> moments = moments_from(differences, Scaled{1.0, value_of(mu)}, exists);
  Number shift = exp(mu - value_of(mu));
  moments.mean = moments.mean * shift;
  moments.deviation = moments.deviation * shift * relative(differences.step) * (sigma / capped);
  return moments;
}

// That of log X, less the normal's and log sigma, plus the mean of sigma W.
template <class Number>
inline Number generalized_gamma_entropy(Number sigma, Number q) {
  Pair<Number> stirling = prentice_stirling(q);
  return stirling.first - stirling.second + sigma * (q * (stirling.second - 0.5));
}

template <class Number>
inline Number generalized_gamma_mode(Number mu, Number sigma, Number q) {
  // The mode of W is log(1 - sigma q) / q, whose slope would cancel near zero.
  Widened<Number> product = exact_product(sigma, q);
  Number rest = constant<Number>(0.0);
  DISTLIB_KEEP_LOOP
  for (int n = 15; n > 0; --n) rest = (rest + reciprocals[n]) * leading(product);
  Widened<Number> near = -exact_product(sigma, sigma) * (widened(rest) + 1.0), base = 1.0 - product;
  Number mode = exp(select(abs(value_of(product)) < 1.0 / 16, near, log_wide(base) / q * sigma) + mu);
  return select(value_of(base) <= 0.0, 0.0, mode);
}

}  // namespace generic

DISTLIB_EXPORT_LAW(GeneralizedGamma, mu, sigma, q);
DISTLIB_EXPORT_LOSSES(GeneralizedGamma);
DISTLIB_EXPORT_WITH_DUAL(generalized_gamma_moments);
DISTLIB_EXPORT_WITH_DUAL(generalized_gamma_entropy);
DISTLIB_EXPORT_WITH_DUAL(generalized_gamma_mode);

}  // namespace distlib::DISTLIB_TARGET
