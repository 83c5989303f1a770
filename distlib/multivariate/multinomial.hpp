// The multinomial law.
#pragma once

#include "../distributions/binomial.hpp"
#include "../finite/guide.hpp"
#include "../finite/halving.hpp"
#include "../finite/weights.hpp"

namespace distlib::DISTLIB_TARGET {

// The lighter half's count is the one that is drawn, since one less its share could round to one.
DISTLIB_OUTLINE Real binomial_split(Real count, Real lighter_share, Real left_excess, const Stream& stream) {
  const Binomial law{{}, count, lighter_share};
  const Mask is_small = BinomialCounts::applies(law);
  Real lighter = draw_count(law, Binomial{{}, select(is_small, count, 0.0), law.p}, is_small, stream);
  return select(left_excess <= 0.0, lighter, count - lighter);
}

// With no more trials than categories, each trial draws its category: substream j gives trials 2j and 2j + 1.
// The tables of a method that no element takes are not read. `n` is NaN for an invalid law.
inline void draw_multinomial(Draws<50> draws, Real n, Vectors shares, Vectors excesses, Vectors thresholds,
                             Vectors guide, Scratch counts, Vectors out) {
  const Mask are_few = n <= double(out.size);
  halve<binomial_split>(draws, select(are_few, 0.0, n), shares, excesses, counts, out);
  const Lanes trials = Lanes::of(select(are_few, n, 0.0));
  Pair<Real> uniforms = {0.5, 0.5};
  DISTLIB_KEEP_LOOP
  for (i64 trial = 0; trial < out.size; ++trial) {
    if (!any(trials.joined() > double(trial))) break;
    if (trial % 2 == 0)
      uniforms = uniforms_from(draws.substream(u32(trial / 2)).sub_draw(first_own_sub_draw + 1));
    const Lanes u = Lanes::of(trial % 2 ? uniforms.second : uniforms.first);
    DISTLIB_KEEP_LOOP
    for (int lane = 0; lane < out.count; ++lane) {
      if (!(trials.lane[lane] > double(trial))) continue;
      const i64 category = Guided{thresholds.of_lane(lane), guide.of_lane(lane)}.search(u.lane[lane]);
      set_count(out.of_lane(lane), category, i64(count_at(out.of_lane(lane), category)) + 1);
    }
  }
}

// log(k!) - k log k + k.
inline Real log_factorial_rest(Real k) {
  Real from_one = max(k, 1.0);
  return select(k > 0.0,
                stirling_error_from_one(from_one) + fma(0.5, log_of_normal(from_one), half_log_two_pi), 0.0);
}

// Minus the logarithm of a Poisson mass at x, whose mean is `scale` times the weight in the exponent's units.
DISTLIB_OUTLINE Wide poisson_surprise(Real x, Real weight, Real exponent, Wide scale, Units units) {
  Wide term = units.term(weight, exponent);
  Mask is_seen = x > 0.0;
  if (!any(is_seen)) return scale * term;
  const WeightSum own = WeightSum::of(units, weight);
  const Wide log_term = own.log_share_of(units, {exponent, Real(1.0)});
  // An error in the mean counts sqrt(n) times over, so the exponential needs a second double.
  Wide refined = term;
  if (units.are_logits)
    refined.lo = select(term.hi > 0x1p-900, term.hi * (log_term - log_wide(term)).hi, 0.0);
  Real seen = max(x, 1.0);
  Wide surprise = loose_sum(deviance(seen, scale, Argument{refined, log_term}, seen - scale * refined),
                            log_factorial_rest(seen));
  return select(is_seen, select(log_term.hi == -infinity, Wide(infinity), surprise), scale * term);
}

// The counts are Poisson ones, given their sum. An error in the total weight cancels to the first order.
inline Real multinomial_log_density(Vectors x, Real n, Vectors weights, Vectors total, double is_log) {
  const WeightSum whole = WeightSum::read(total);
  const Wide scale = Wide(n) / whole.sum;
  auto term = [&](auto read) {
    Real count = read(x);
    Mask is_fit = is_count(count);
    return Pair<Wide>{poisson_surprise(select(is_fit, count, 0.0), read(weights), read(whole.exponent),
                                       {read(scale.hi), read(scale.lo)}, Units(is_log)),
                      select(is_fit || is_nan(count), count, infinity)};
  };
  auto [surprise, sum] = fold(x, Pair<Wide>{Real(0.0), Real(0.0)}, term, [](Pair<Wide> a, Pair<Wide> b) {
    return Pair<Wide>{loose_sum(a.first, b.first), loose_sum(a.second, b.second)};
  });
  Real result = min(0.0, (log_factorial_rest(n) - surprise).hi);
  return only_if(is_count(n) && !is_nan(sum.hi + whole.sum.hi),
                 select((sum - n).hi == 0.0, result, -infinity));
}

DISTLIB_EXPORT_ROWS(draw_multinomial);
DISTLIB_EXPORT_ROWS(multinomial_log_density);
DISTLIB_EXPORT_FUNCTION(log_factorial_rest);

}  // namespace distlib::DISTLIB_TARGET
