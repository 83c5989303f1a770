// The Dirichlet law: gamma variates over their sum.
#pragma once

#include "random/draws.hpp"
#include "random/gammas.hpp"
#include "special/beta.hpp"
#include "special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

// Part j gives the variates 2j and 2j + 1. It needs a scratch of 2 out.size + 2.
inline void draw_dirichlet(Draws<57> draws, Vectors alpha, Scratch values, Vectors out) {
  // An odd one out is paired with a shape that is seldom rejected.
  constexpr double spare_shape = 1e9;
  const i64 length = out.size;
  const Scratch log_factors = values.from(length + 1);
  Mask is_valid = uniformly(true);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < length; j += 2) {
    Real first = alpha[j], second = j + 1 < length ? alpha[j + 1] : Real(spare_shape);
    const GammaHat hats[2] = {GammaHat(first), GammaHat(second)};
    const Part part = draws.part(u32(j / 2));
    Mask pending = is_valid = is_valid && is_shape(first) && is_shape(second);
    DISTLIB_KEEP_LOOP
    for (u32 attempt = 0; attempt < attempt_limit; ++attempt) {
      if (!any(pending)) break;
      GammaVariate variates[2];
      Mask accepted = propose_gammas(hats, part.sub_draw(first_own_sub_draw).attempt(attempt), variates);
      DISTLIB_UNROLL
      for (int i = 0; i < 2; ++i) {
        values[j + i] = select(pending, variates[i].value, values[j + i]);
        log_factors[j + i] = select(pending, variates[i].log_factor, log_factors[j + i]);
      }
      pending = pending && !accepted;
    }
  }
  // The greatest factor is taken out, so that however small the shapes are, one variate stays in range.
  Real greatest = -infinity;
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < length; ++j) greatest = max(greatest, log_factors[j]);
  Wide total = Real(0.0);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < length; ++j) {
    values[j] = times_factor(values[j], log_factors[j] - greatest);
    total = loose_sum(total, values[j]);
  }
  Real sum = only_if(is_valid, total.rounded());
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < length; ++j) values[j] = values[j] / sum;
  out.set_all(values);
}

// The saddle-point form, at x over its sum. That sum may miss one by `tolerance`.
inline Real dirichlet_log_density(Vectors x, Vectors alpha, Real tolerance) {
  Wide total = Real(0.0), sum = Real(0.0);
  Mask is_valid = uniformly(true), is_outside = uniformly(false), has_pole = uniformly(false);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < x.size; ++j) {
    Real shape = alpha[j], share = x[j];
    total = total + shape, sum = sum + share;
    is_valid = is_valid && is_shape(shape) && !is_nan(share);
    is_outside = is_outside || share < 0.0 || (share == 0.0 && shape > 1.0);
    has_pole = has_pole || (share == 0.0 && shape < 1.0);
  }
  is_outside = is_outside || !(abs(sum.hi - 1.0) <= tolerance);
  const Wide scale = total / sum;
  Wide exponent = Wide(half_log_two_pi, half_log_two_pi_low) * double(1 - x.size) + stirling_error(total.hi);
  // The product of sqrt(alpha) / x, over the same for the whole.
  Magnitude product = Magnitude::of(1.0 / sqrt(total.hi));
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < x.size; ++j) {
    Real shape = alpha[j], share = x[j];
    Mask on_face = share == 0.0;
    Wide term = deviance(shape, scale, argument(share), shape - scale * share);
    // With a shape of one, the deviance's logarithm cancels against the share.
    exponent = exponent - (select(on_face, Wide(-1.0), term) + stirling_error(shape));
    Binade above = binade_of(product.mantissa.hi * select(on_face, scale.hi, sqrt(shape))),
           below = binade_of(select(on_face, 1.0, share));
    product = {above.mantissa / below.mantissa, product.exponent + (above.exponent - below.exponent)};
  }
  Real result = (exponent + product.log() + log_wide(sum) * double(x.size)).rounded();
  return only_if(is_valid, select(is_outside, -infinity, select(has_pole, infinity, result)));
}

DISTLIB_EXPORT_ROWS(draw_dirichlet);
DISTLIB_EXPORT_ROWS(dirichlet_log_density);

}  // namespace distlib::DISTLIB_TARGET
