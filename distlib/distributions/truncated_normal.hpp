// The normal law on an interval. Heights and masses are relative to the density at the peak, the point of
// the interval nearest to mu, so that a window far in a tail is no harder than any other.
#pragma once

#include "../kernels/family.hpp"
#include "../special/normal_window.hpp"
#include "../special/root.hpp"

namespace distlib::DISTLIB_TARGET {

struct TruncatedNormal : Continuous {
  Real mu, sigma, low, high;

  // Frozen: a sampler reads these five.
  Real peak() const { return clamp(mu, low, high); }
  Wide deviations(Real from, Real to) const { return abs(standardize(to, from, sigma)); }
  Real depth() const { return deviations(mu, peak()).hi; }
  Real width() const { return deviations(low, high).hi; }
  Mask straddles() const { return low < mu && mu < high; }

  // The bounds are mirrored in truncated_normal.py.
  Mask is_valid() const {
    return is_finite(mu) && is_positive(sigma) && low < high && abs(peak() - mu) * 1e-100 <= sigma &&
           high - low >= sigma * 1e-100;
  }
  Real lower() const { return low; }
  Real upper() const { return high; }

  Wide log_height(Real x) const { return -normal_drop(deviations(mu, peak()), deviations(peak(), x)); }
  DISTLIB_OUTLINE Scaled mass(Real from, Real to) const {
    Scaled window = normal_window(mu, sigma, from, to);
    return {window.factor, window.exponent + log_height(clamp(mu, from, to))};
  }

  Scaled density(Real x) const {
    return Scaled{1.0, log_height(x)}.over(mass(low, high).value()).over(sigma);
  }
  Tail tail(Real x) const {
    Scaled below = mass(low, x), above = mass(x, high);
    Real left = below.value(), right = above.value();
    return {select(left < right, below, above).over(left + right), left < right};
  }
  Real quantile(Level level) const;

  // The mass from `from` to `to` over the height at its own peak, and its first two moments about x, in
  // deviations.
  struct Window {
    Real mass, first, second;
  };
  Window window(Real from, Real to, Real x) const;
  // The score in mu and sigma is that of the normal law, less its mean. Both are measured from x, so that
  // they do not cancel in a distant window.
  Slopes<4> score(Real x) const {
    Window whole = window(low, high, x);
    Real z = standardize(x, mu, sigma).hi;
    return {-z / sigma, -whole.first / sigma, -fma(2.0 * z, whole.first, whole.second) / sigma,
            exp(log_height(low)) / whole.mass / sigma, -exp(log_height(high)) / whole.mass / sigma};
  }
  // A tail's derivative is the product of both tails, times the difference of the score's means over them.
  Slopes<4> velocity(Real x) const {
    Window below = window(low, x, x), above = window(x, high, x);
    Wide at_below = log_height(min(peak(), x)), at_above = log_height(max(peak(), x));
    Real total = below.mass * exp(at_below) + above.mass * exp(at_above),
         both = below.mass * (above.mass / total);
    Real z = standardize(x, mu, sigma).hi, span = above.first - below.first;
    return {1.0, both * span, both * fma(2.0 * z, span, above.second - below.second),
            exp(log_height(low) - at_below) * (above.mass / total),
            exp(log_height(high) - at_above) * (below.mass / total)};
  }
};

// Inversion in closed form, where the interval holds mu.
struct CentralInversion {
  using Source = UniformSource;
  Real mu, sigma;
  Pair<Real> inside, outside;  // the normal's mass on each side of mu

  static Mask applies(const TruncatedNormal& law) { return law.straddles(); }
  explicit CentralInversion(const TruncatedNormal& law) : mu(law.mu), sigma(law.sigma) {
    Wide left = law.deviations(law.low, mu), right = law.deviations(mu, law.high);
    inside = {normal_mass_from_zero(left), normal_mass_from_zero(right)};
    outside = {normal_tail(left).small.value(), normal_tail(right).small.value()};
  }
  Real quantile(Level level) const {
    Real passed = level.small * (inside.first + inside.second);
    Real centre = passed - select(level.is_lower, inside.first, inside.second);
    Real tail =
        select(centre < 0.0, passed + select(level.is_lower, outside.first, outside.second), 0.5 - centre);
    return fma(sigma,
               negate_if((centre < 0.0) == level.is_lower, normal_deviate(max(tail, 0x1p-1074), abs(centre))),
               mu);
  }
  Real operator()(Real u) const { return quantile(Level::of(u, uniformly(true))); }
};

// The closed form measures from mu, so it loses a quantile that is far nearer to a bound. The five cases:
// 1. `sound`: the interval holds mu, and the closed form cancels by at most 16 against the level's own bound.
// 2. `flat`: the quantile is so near that bound that the density is constant up to it. The distance is then
//    mass over height, and stays a Scaled since it may underflow.
// 3. `near_end`: the density changes by less than about e on the way. The root finder refines that distance.
// 4. Further in, where the interval holds mu: the closed form again, as no bound is a better origin.
// 5. Further in, where it does not: the root finder, from the peak. The closed form's tails would underflow.
// The root is sought in `seen`: the law in deviations from that anchor, mirrored to lie to its right.
inline Real TruncatedNormal::quantile(Level level) const {
  Real end = select(level.is_lower, low, high), closed = not_a_number;
  if (any(straddles())) closed = only_if(straddles(), CentralInversion(*this).quantile(level));
  Mask sound = 16.0 * abs(closed) >= abs(end - mu) || (abs(end) == infinity && straddles());
  if (all(sound || is_nan(level.small))) return closed;

  Real total = mass(low, high).value();
  Scaled if_flat = Scaled{1.0, -log_height(end)}.times(level.small).times(total);
  Real flatness = if_flat.value() * (1.0 + deviations(mu, end).hi);
  Mask near_end = flatness < 1.0, flat = flatness < 1e-17, central = sound || (straddles() && !near_end);
  Real anchor = select(near_end, end, peak());
  Mask downwards = anchor == high;
  Scaled distance = if_flat;
  if (any(!central && !flat)) {
    Real z = negate_if(downwards, standardize(anchor, mu, sigma).hi);
    TruncatedNormal seen{{}, -z, 1.0, 0.0, width()};
    Level from_anchor = Level{only_if(!central && !flat, level.small), level.is_lower}.mirrored_if(downwards);
    // Away from the level's own end, take the hazard to rise from the peak as fast as z does.
    Real hazard = 1.0 / mills_ratio(z);
    Real drop = -log(from_anchor.above() * total * hazard + exp(-normal_drop(hazard, seen.high)));
    Real guess =
        select(near_end, if_flat.value(), 2.0 * drop / (hazard + sqrt(hazard * hazard + 2.0 * drop)));
    guess = min(guess, seen.high * select(near_end, 0.75, 1 - 0x1p-20));
    Wide t = find_root(from_anchor, log(guess), 0.25, [&](Wide t) {
      Real x = exp(t);
      return Probe{outlined_tail_at(seen, x), Scaled{1.0, seen.log_height(x)}.over(total).times(x),
                   1.0 - x * (x + z)};
    });
    distance = select(flat, distance, Scaled{1.0, t});
  }
  Real x = anchor + negate_if(downwards, distance.times(sigma).value());
  return select(central, closed, x);
}

// An exponential hat, cut to the interval (Robert 1995).
struct TailRejection {
  Real start, step;  // the peak, and one deviation into the interval
  Real touch;        // where the hat meets the density
  Real inverse_rate, kept;

  explicit TailRejection(const TruncatedNormal& law)
      : start(law.peak()), step(negate_if(law.mu >= law.high, law.sigma)) {
    Real z = law.depth(), width = law.width();
    touch = min(2.0 / (z + sqrt(fma(z, z, 4.0))), 0.5 * width);
    inverse_rate = 1.0 / (z + touch);
    kept = -expm1(-(z + touch) * width);
  }
  Proposal propose(const Stream& stream) const {
    Pair<Real> uniforms = uniforms_from(stream);
    Real t = -log1p(-uniforms.first * kept) * inverse_rate, drop = 0.5 * square(t - touch);
    Mask accepted = uniforms.second < 1.0 - drop;
    if (!all(accepted)) accepted = accepted || uniforms.second < exp(-drop);
    return {fma(step, t, start), accepted};
  }
};

template <>
struct Sampling<TruncatedNormal> : SamplingByRejection<TailRejection, 17> {
  static constexpr Ends ends = Ends::included;
  using Direct = CentralInversion;
};

constexpr int gauss_count = sizeof(gauss_nodes) / sizeof(double);

// By Gauss's rule on each side of the peak, out to where the height is e^-40.
DISTLIB_OUTLINE TruncatedNormal::Window TruncatedNormal::window(Real from, Real to, Real x) const {
  Real top = clamp(mu, from, to), z = min(1e300, abs(standardize(top, mu, sigma).hi));
  Real reach = select(z > 1e100, 40.0 / z, 80.0 / (z + sqrt(fma(z, z, 80.0))));
  Real mass = 0.0, first = 0.0, second = 0.0;
  DISTLIB_KEEP_LOOP
  for (int side = 0; side < 2; ++side) {
    Real length = min((side ? to - top : top - from) / sigma, reach);
    if (all(length == 0.0)) continue;
    Real sums[3] = {0.0, 0.0, 0.0};
    DISTLIB_KEEP_LOOP
    for (int i = 0; i < gauss_count; ++i) {
      Real t = length * gauss_nodes[i], weight = gauss_weights[i] * exp(-normal_drop(z, t));
      sums[0] += weight, sums[1] = fma(weight, t, sums[1]), sums[2] = fma(weight, t * t, sums[2]);
    }
    mass += length * sums[0], first += (side ? length : -length) * sums[1], second += length * sums[2];
  }
  Real shift = (top - x) / sigma, mean = over_or_zero(first, mass);
  return {mass, shift + mean, fma(shift, fma(2.0, mean, shift), over_or_zero(second, mass))};
}

// Of the density e^(-c t - t^2/2) for |t| <= half, with both `half` and c half at most one. The third moment
// tends to zero with c, so each node is paired with its mirror image, and their difference is taken exactly.
inline Real skewness_of_gentle_window(Real c, Real half) {
  Real sums[4] = {0.0, 0.0, 0.0, 0.0};
  DISTLIB_KEEP_LOOP
  for (int i = 0; i < gauss_count; ++i) {
    Real u = gauss_nodes[i], left = gauss_weights[i] * exp(-normal_drop(c, -u * half));
    Real odd = left * expm1(-2.0 * c * half * u), even = 2.0 * left + odd;
    sums[0] += even, sums[1] += odd * u, sums[2] += even * u * u, sums[3] += odd * u * u * u;
  }
  Real mean = sums[1] / sums[0], variance = sums[2] / sums[0] - mean * mean;
  return (sums[3] / sums[0] - mean * fma(mean, mean, 3.0 * variance)) / (variance * sqrt(variance));
}

struct TruncatedNormalSummaries {
  Real mean, deviation, skewness, excess_kurtosis, entropy;
};

// Quadratures of positive terms about the peak: the textbook formulas cancel in a narrow or a distant window.
inline TruncatedNormalSummaries truncated_normal_summaries(Real mu, Real sigma, Real low, Real high) {
  TruncatedNormal law{{}, mu, sigma, low, high};
  Real z = law.depth(), reach = 100.0 / (z + sqrt(fma(z, z, 100.0)));  // where the height is e^-50
  Wide left = law.deviations(low, law.peak()), right = law.deviations(law.peak(), high);
  Real unit = min(max(left.hi, right.hi), reach), mass = 0.0, drops = 0.0;
  Real first = 0.0, second = 0.0, third = 0.0, fourth = 0.0;
  DISTLIB_KEEP_LOOP
  for (int i = 0; i < 2 * gauss_count; ++i) {
    Real length = min(i < gauss_count ? left.hi : right.hi, reach) / unit;
    Real t = length * gauss_nodes[i % gauss_count], drop = normal_drop(z, t * unit);
    Real weight = length * gauss_weights[i % gauss_count] * exp(-drop), signed_t = i < gauss_count ? -t : t;
    mass += weight;
    drops = fma(weight, drop, drops);
    first = fma(weight, signed_t, first);
    second = fma(weight, t * t, second);
    third = fma(weight, t * t * signed_t, third);
    fourth = fma(weight, square(t * t), fourth);
  }
  Real mean = first / mass, variance = second / mass - mean * mean;
  third = third / mass - mean * fma(mean, mean, 3.0 * variance);
  fourth = fourth / mass - mean * fma(mean, fma(mean, mean, 6.0 * variance), 4.0 * third);
  fourth -= 3.0 * variance * variance;

  // Around mu the two sides cancel, but their difference is that of the heights at the bounds.
  Mask rightwards = (right - left).hi > 0.0;
  Wide nearer = select(rightwards, left, right), farther = select(rightwards, right, left);
  Real share = -expm1(-normal_drop(nearer.hi, (farther - nearer).hi));
  Real pull = select(nearer.hi == infinity, 0.0, times_exp(share, normal_exponent(nearer)));
  Real shift = select(law.straddles(), negate_if(!rightwards, pull) / (mass * unit), mean * unit);

  // As a window around mu widens, the higher cumulants vanish. By parts, they too come from the bounds alone.
  Mask wide = law.straddles() && law.width() > 2.0;
  if (any(wide)) {
    auto density = [&](Wide end) { return exp(normal_exponent(end)) / (mass * square(unit)); };
    Real at_low = density(left), at_high = density(right);
    Real a = -(min(left.hi, 50.0) + shift) / unit, b = (min(right.hi, 50.0) - shift) / unit;
    third = select(wide, (at_low * fma(a, a, -variance) - at_high * fma(b, b, -variance)), third);
    auto cubic = [&](Real x) { return fma(x, fma(x, x, -3.0 * variance), -third); };
    fourth = select(wide, at_low * cubic(a) - at_high * cubic(b), fourth);
  }
  Real skewness = third / (variance * sqrt(variance)), half = 0.5 * law.width();
  Real centre = 0.5 * (standardize(low, mu, sigma) + standardize(high, mu, sigma)).hi;
  Mask gentle = half <= 1.0 && abs(centre) * half <= 1.0;
  if (any(gentle)) skewness = select(gentle, skewness_of_gentle_window(centre, half), skewness);
  return {fma(sigma, shift, law.peak()), sigma * (unit * sqrt(variance)), skewness, fourth / square(variance),
          log(sigma) + log(mass * unit) + drops / mass};
}

DISTLIB_EXPORT_LAW(TruncatedNormal, mu, sigma, low, high);
DISTLIB_EXPORT_FUNCTION(truncated_normal_summaries);

}  // namespace distlib::DISTLIB_TARGET
