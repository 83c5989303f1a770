// The noncentral t law: that of (Z + noncentrality) / S, where df S^2 is chi-squared. A negative
// noncentrality mirrors the law of the positive one, which is `shift` here.
#pragma once

#include "../kernels/family.hpp"
#include "../random/gammas.hpp"
#include "../random/normals.hpp"
#include "../special/noncentral_beta.hpp"
#include "../special/power_law.hpp"
#include "../special/shape_velocities.hpp"
#include "../special/signed_root.hpp"

namespace distlib::DISTLIB_TARGET {

// The bell v^power exp(-v^2 / 2 - pull v), as a function of y = log(v / peak).
struct ChiBell {
  Real power;
  Wide peak;

  ChiBell(Wide exact_power, Wide pull) : power(exact_power.hi) {
    Wide far_root = scaled(abs(pull) + sqrt(pull * pull + scaled(exact_power, 4.0)), 0.5);
    peak = select(pull.hi < 0.0, far_root, exact_power / far_root);
  }

  // The trapezoid rule, outwards from the peak. It calls `add(weight, v / peak, y)`, and gives the weights'
  // sum.
  template <class Add>
  Real integrate(Add add) const {
    // The nodes are y = u + spread (1 - e^-u) for evenly spaced u, which shortens the long left side.
    Real sharpness = 0.5 * (power + max(power, square(peak.hi))), mass = 0.0;
    Real step = pi / sqrt(fma(40.0, sharpness, 860.0)), spread = 0.125 / sharpness;
    DISTLIB_KEEP_LOOP
    for (int side = 0; side < 2; ++side) {
      Real move = side ? -step : step, growth = expm1(-move), warp = side ? growth : Real(0.0);
      Mask active = peak.hi == peak.hi;
      for (double i = side; i < 150 && any(active); ++i, warp = fma(warp, growth, warp + growth)) {
        Real y = fma(i, move, -spread * warp), rise = expm1(y);
        Real curve = select(abs(y) < 0.34, y * y * polynomial(y, exp_remainder), rise - y);
        Real height = exp(-fma(power, curve, 0.5 * square(peak.hi * rise)));
        Real weight = select(active, height * (1.0 + fma(spread, warp, spread)) * step, 0.0);
        mass += weight;
        add(weight, select(active, 1.0 + rise, 1.0), select(active, y, 0.0));
        active = weight > 0x1p-56 * step;
      }
    }
    return mass;
  }
};

// The law at -size, whose lower tail is the mean of P(Z > shift + size S). The usual series would alternate.
//
// Let r^2 = df + size^2, c = size / r and v = r S. After an integration by parts, which tames a small df,
// the tail and the density are integrals of positive functions against the bell of power df + 1 and pull
// shift c. For the density alone, the shift may be negative.
DISTLIB_OUTLINE Probe noncentral_t_by_integral(Real df, Real shift, const Magnitude& size, Wanted wanted) {
  Real exponent = max(size.exponent, floor(0.5 * binade_of(df).exponent));
  Wide leg = Magnitude{size.mantissa, size.exponent - exponent}.value();
  Real rest = times_power_of_two(df, -2.0 * exponent);
  Wide radius = sqrt(leg * leg + rest), c = leg / radius;
  ChiBell bell(exact_sum(df, 1.0), c * shift);
  Wide peak = bell.peak;
  Real distance = size.value().hi, sine2 = rest / square(radius.hi);
  // A huge df would magnify even the rounding of two doubles.
  Mask is_normal = fma(distance, distance + abs(shift), 1.0) < 1e-20 * df;
  Magnitude s = select(is_normal, Magnitude::of(1.0), Magnitude{peak / radius, -exponent});
  Scaled top = gamma_saddle(0.5 * df, (s * s * (0.5 * df)).argument()).value() *
               Scaled{2.0, normal_exponent(c * peak + shift)};

  Real tail = 0.0, moment = 0.0;
  Real mass = bell.integrate([&](Real weight, Real ratio, Real) {
    if (wanted == Wanted::density) return;
    Real v = peak.hi * ratio, z = fma(c.hi, v, shift);
    tail = fma(weight * v, scaled_normal_tail(z), tail);
    moment = fma(weight * ratio, z, moment);
  });
  tail = fma(sine2, tail, inverse_sqrt_two_pi * c.hi * mass);
  Real reach = (s * select(size.exponent > 0.0, size, Magnitude::of(max(1.0, distance)))).value().hi;
  return {{top.times(tail).times(peak.hi / df), uniformly(true)},
          top * Scaled{inverse_sqrt_two_pi * mass * s.mantissa.hi, times_ln2(s.exponent)},
          moment / mass * reach};
}

// At +size, where the law is half a mixture of betas over whole and half-whole j (Lenth 1989).
DISTLIB_OUTLINE Probe noncentral_t_by_series(Real df, Real shift, const Magnitude& size) {
  shift = max(1e-100, shift);
  NoncentralBeta mixture{0.5, 0.5 * df, exact_product(0.5 * shift, shift), size * size / df};
  Real distance = size.value().hi;
  auto sums_on = [&](Mask lower) {
    MixtureSums whole = mixture.sums(0, lower, Wanted::tail), half = whole;
    // The two sums are equal once their terms near j = 0 no longer count.
    Mask differs = shift * min(distance, shift) < 400.0;
    if (any(differs)) half = select(differs, mixture.sums(0.5, lower, Wanted::tail), whole);
    Scaled density = whole.density + half.density;
    Scaled negative = select(lower, normal_tail(shift).small, Scaled{0.0});
    return MixtureSums{(whole.tail + half.tail).times(0.5) + negative, density,
                       fma((half.density / density).value(), half.bend - whole.bend, whole.bend)};
  };
  Mask lower = distance < shift;
  MixtureSums sums = on_smaller_side(lower, sums_on);
  return {{sums.tail, lower},
          sums.density / Scaled{size.mantissa.hi, times_ln2(size.exponent)},
          fma(2.0, sums.bend, -1.0) / clamp(distance, 1e-8, 1.0)};
}

// The score and the velocity. Given the variable's value x, r S has the bell's law, and Z is x S -
// noncentrality. Each slope is a mean under that law of what holds for a known S, which moves with df as a
// gamma quantile does.
DISTLIB_OUTLINE Pair<Slopes<2>> noncentral_t_slopes(Real df, Real noncentrality, Real x) {
  Real unit = select(abs(x) > 1e100, 0x1p-600, 1.0), a = 0.5 * df;
  Wide radius = sqrt(exact_product(x * unit, x * unit) + df * unit * unit), c = Wide(x * unit) / radius,
       pull = c * -noncentrality;
  ChiBell bell(exact_sum(df, 1.0), pull);
  Real log_peak = (Magnitude::of(unit) * Magnitude{bell.peak / radius, 0.0}).log().hi, peak = bell.peak.hi;
  Real middle = (c * bell.peak - noncentrality).hi, leg = c.hi * peak;
  Real z_sum = 0.0, lean = 0.0, moves = 0.0, score = 0.0, rises = 0.0, inverses = 0.0;
  Real mass = bell.integrate([&](Real weight, Real, Real y) {
    Real rise = expm1(y), ratio = exp(y), z = fma(leg, rise, middle), log_square = 2.0 * (log_peak + y);
    Real move =
        gamma_velocity({a, only_if(weight > 0.0, a * exp(log_square)), -a * expm1(log_square), log_square})
            .held;
    move = times_or_zero(weight, move);
    z_sum = fma(weight, z, z_sum), lean = fma(weight * ratio, z, lean);
    moves += move, score = fma(move, fma(-leg * ratio, z, 1.0), score);
    rises = fma(weight, rise, rises), inverses += weight / ratio;
  });
  // A lane that has ended adds zeros, which may change the sign of a sum that is zero.
  auto mean = [&](Real sum) { return (sum + 0.0) / mass; };
  // The mean of 1 / v. For a small df, it comes by parts from the far left of the bell, unless that is empty.
  Real inverse = select(pull.hi < -10.0 || df > 20.0, mean(inverses) / peak,
                        fma(peak, mean(rises), (bell.peak + pull).hi) / df);
  return {{-mean(lean) * exp(log_peak), mean(score) / (2.0 * df), mean(z_sum)},
          {1.0, -x * (mean(moves) / (2.0 * df)), inverse * radius.hi / unit}};
}

struct NoncentralT : OnRealLine {
  Real df, noncentrality;

  // So near zero, the law is the same as at zero.
  static constexpr double negligible = 1e-40;

  Mask is_valid() const { return is_mixed_df(df) && abs(noncentrality) <= 1e7; }
  // In the terms of find_signed_root.
  DISTLIB_OUTLINE Probe probe(const SignedMagnitude& x) const {
    Real shift = abs(noncentrality), distance = x.size.value().hi;
    Mask at_zero = distance < negligible, mirrored = select(shift == 0.0, -x.value(), noncentrality) < 0.0;
    Mask opposite = at_zero || (x.is_negative != mirrored && distance > 0.0);
    Mask alongside = !opposite && distance > 0.0;
    auto size_if = [&](Mask which) {
      return select(which, select(at_zero, Magnitude::of(0.0), x.size), Magnitude::of(not_a_number));
    };
    Probe result{{{not_a_number}, opposite}, {not_a_number}, not_a_number};
    if (any(opposite)) result = noncentral_t_by_integral(df, shift, size_if(opposite), Wanted::tail);
    if (any(alongside)) {
      Probe other = noncentral_t_by_series(df, shift, size_if(alongside));
      result = {select(alongside, other.tail, result.tail), select(alongside, other.density, result.density),
                select(alongside, other.bend, result.bend)};
    }
    result.tail = select(at_zero, normal_tail(shift).mirrored(), result.tail);
    return {result.tail.mirrored_if(mirrored), result.density, negate_if(mirrored, result.bend)};
  }

  Scaled density(Real x) const {
    Magnitude size = Magnitude::of(select(abs(x) < negligible, 0.0, abs(x)));
    return noncentral_t_by_integral(df, negate_if(x > 0.0, noncentrality), size, Wanted::density).density;
  }
  Tail tail(Real x) const { return probe(SignedMagnitude::of(x)).tail; }
  Real quantile(Level level) const {
    // The guess takes Z - x S for a normal, as far out as that holds. Beyond, the tails are powers.
    Real mean = df / (df + 0.25), variance = 1.0 / fma(2.0, df, 0.5), limit = 0.8 * mean / sqrt(variance);
    Real z = clamp(normal_quantile(level), -limit, limit), lead = fma(-z * z, variance, mean * mean);
    Real guess = fma(z, sqrt(fma(square(noncentrality), variance, lead)), mean * noncentrality) / lead;
    Real spread = 1.0 + 1.0 / df;
    auto probe_at = [&](const SignedMagnitude& x) { return probe(x); };
    Real root = find_signed_root(level, guess, spread, probe_at).value();
    return select(noncentrality == 0.0 && level.small == 0.5, 0.0, root);
  }

  Slopes<2> score(Real x) const { return noncentral_t_slopes(df, noncentrality, x).first; }
  Slopes<2> velocity(Real x) const { return noncentral_t_slopes(df, noncentrality, x).second; }
};

// The density has singularities at plus and minus i sqrt(df). Within that distance of zero, a small df
// lets it rise steeply where the tail hardly moves.
inline Real smooth_reach(const NoncentralT& law, Real x) {
  Real width = sqrt(law.df);
  return select(abs(x) < 8.0 * width, 0.1, 0.4) * max(abs(x), width / (1.0 + abs(law.noncentrality)));
}

inline Scaled narrow_interval(const NoncentralT& law, Real x0, Real x1) {
  // Beyond this, each tail is a power to 1e-18.
  Real width = sqrt(law.df), edge = 1e9 * width * (1.0 + width + abs(law.noncentrality));
  return power_law_mass(law, min(-edge, x1), x0, law.df, x0 < -edge) +
         integrate_density(law, max(-edge, x0), min(edge, x1)) +
         power_law_mass(law, max(edge, x0), x1, law.df, x1 > edge && x0 == x0);
}

struct ShiftedNormalOverChi : GammaHats<1> {
  Real shape, noncentrality;

  explicit ShiftedNormalOverChi(const NoncentralT& law)
      : GammaHats{{GammaHat(0.5 * law.df)}}, shape(0.5 * law.df), noncentrality(law.noncentrality) {}
  auto propose(const Stream& stream, const GammaTrial& trial) const {
    return propose_gammas(stream, trial, [&](const GammaVariate* gamma) {
      Real ratio = (normals_from(stream.sub_draw(2)).first + noncentrality) * sqrt(shape / gamma[0].value);
      return copysign(times_factor(max(least_normal, abs(ratio)), -0.5 * gamma[0].log_factor), ratio);
    });
  }
};

template <>
struct Sampling<NoncentralT> : SamplingByRejection<ShiftedNormalOverChi, 47> {};

// The density peaks where x is noncentrality sqrt(df / (df + 1)) times the bell's mean over its root
// mean square. That ratio hardly depends on x, so each round gains a digit or more.
inline Real noncentral_t_mode(Real df, Real noncentrality) {
  Real bound = noncentrality * sqrt(df / (df + 1.0)), x = bound;
  DISTLIB_KEEP_LOOP
  for (int round = 0; round < 16; ++round) {
    ChiBell bell(df + 1.0, -noncentrality * x / sqrt(fma(x, x, df)));
    Real first = 0.0, second = 0.0;
    Real mass = bell.integrate([&](Real weight, Real ratio, Real) {
      first = fma(weight, ratio, first);
      second = fma(weight * ratio, ratio, second);
    });
    x = bound * (first / mass) / sqrt(second / mass);
  }
  return x;
}

DISTLIB_EXPORT_LAW(NoncentralT, df, noncentrality);
DISTLIB_EXPORT_FUNCTION(noncentral_t_mode);

}  // namespace distlib::DISTLIB_TARGET
