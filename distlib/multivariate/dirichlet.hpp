// The Dirichlet law: gamma variates over their sum.
#pragma once

#include "../random/draws.hpp"
#include "../random/gamma_rows.hpp"
#include "../special/beta.hpp"
#include "../special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

// Past this length, the lanes run along one draw, so that a few long draws waste none.
constexpr i64 longest_across = 256;

// Both layouts give their variates in `count()` Reals, an even number. Those that only fill up are not
// `wanted`.

// Each lane has a draw, whose substream j gives the variates 2j and 2j + 1.
struct DrawInEachLane {
  Draws<57> draws;
  Vectors alpha;

  i64 count() const { return alpha.size + alpha.size % 2; }
  bool is_shared() const { return alpha.is_shared(); }
  Mask wanted(i64 j) const { return uniformly(j < alpha.size); }
  Real shape(i64 j) const { return j < alpha.size ? alpha[j] : Real(spare_shape); }
  Block block(i64 pair, u32 sub_draw, u32 attempt) const {
    return draws.substream(u32(pair)).sub_draw(sub_draw).attempt(attempt).block();
  }
  static Real greatest(Real x) { return x; }
  static Wide plus(Wide total, Real x) { return loose_sum(total, x); }
};

// The lanes share a draw, whose substream j gives the variates j and half + j.
struct DrawAlongLanes {
  Draw draw;
  Vector alpha;

  i64 half() const { return (alpha.size + 1) / 2; }
  i64 count() const { return 2 * ((half() + lane_count - 1) / lane_count); }
  Vector side(const Vector& row, i64 j) const {
    return j % 2 ? row.slice(half(), row.size) : row.slice(0, half());
  }
  bool is_shared() const { return false; }
  Mask wanted(i64 j) const { return counting_from(double(j / 2 * lane_count)) < double(side(alpha, j).size); }
  Real shape(i64 j) const { return side(alpha, j).pack(j / 2 * lane_count, spare_shape); }
  Block block(i64 pair, u32 sub_draw, u32 attempt) const {
    return draw.substreams_from(pair * lane_count).sub_draw(sub_draw).attempt(attempt).block();
  }
  static Real greatest(Real x) {
    double result = -infinity;
    for (double lane : Lanes::of(x).lane) result = lane > result ? lane : result;
    return result;
  }
  // In the order of the substreams, however many lanes there are.
  static Wide plus(Wide total, Real x) {
    for (double lane : Lanes::of(x).lane) total = loose_sum(total, Real(lane));
    return total;
  }
};

template <class Layout>
inline void draw_proportions(const Layout& layout, const Scratch& values) {
  const i64 count = layout.count();
  const Scratch log_factors = values.from(count);
  Real greatest = -infinity;
  DISTLIB_KEEP_LOOP
  for (i64 first = 0; first < count; first += gamma_tile) {
    const int size = gamma_tile > 2 && count - first < gamma_tile ? int(count - first) : gamma_tile;
    Real shapes[gamma_tile];
    Mask is_valid[gamma_tile];
    for (int i = 0; i < size; ++i) {
      Real shape = layout.shape(first + i);
      is_valid[i] = is_shape(shape), shapes[i] = select(is_valid[i], shape, spare_shape);
    }
    auto block_at = [&](int pair, auto... rest) { return layout.block(first / 2 + pair, rest...); };
    draw_gammas(shapes, size, layout.is_shared(), block_at, values.from(first), log_factors.from(first));
    for (int i = 0; i < size; ++i) {
      const Mask wanted = layout.wanted(first + i);
      values[first + i] = select(wanted, only_if(is_valid[i], values[first + i]), 0.0);
      greatest = select(wanted, max(greatest, log_factors[first + i]), greatest);
    }
  }
  // The greatest factor is taken out, so that however small the shapes are, one variate stays in range.
  greatest = layout.greatest(greatest);
  Wide total = Real(0.0);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < count; j += 2) {
    DISTLIB_UNROLL
    for (int i = 0; i < 2; ++i) {
      Real value = values[j + i];
      values[j + i] = select(value > 0.0, times_factor(value, log_factors[j + i] - greatest), value);
    }
    total = layout.plus(total, values[j] + values[j + 1]);
  }
  const Real sum = total.rounded();
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < count; ++j) values[j] = values[j] / sum;
}

DISTLIB_OUTLINE void draw_long_dirichlet(Draw draw, Vector alpha, Scratch values, Vector out) {
  const DrawAlongLanes layout{draw, alpha};
  draw_proportions(layout, values);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < layout.count(); ++j) layout.side(out, j).set_pack(j / 2 * lane_count, values[j]);
}

// It needs a scratch of 2 out.size + 2.
inline void draw_dirichlet(Draws<57> draws, Vectors alpha, Scratch values, Vectors out) {
  if (out.size > longest_across) {
    for (int lane = 0; lane < out.count; ++lane)
      draw_long_dirichlet(draws.of_lane(lane), alpha.of_lane(lane), values, out.of_lane(lane));
    return;
  }
  for (i64 j = 0; j < out.size && j < 16; ++j) out.prefetch(j);
  draw_proportions(DrawInEachLane{draws, alpha}, values);
  out.set_all(values);
}

// A product of positive numbers, which can neither overflow nor underflow.
inline Magnitude times_rounded(const Magnitude& product, Real factor) {
  Binade next = binade_of(factor), whole = binade_of_normal(product.mantissa.hi * next.mantissa);
  return {whole.mantissa, product.exponent + (next.exponent + whole.exponent)};
}

// What the log-density needs of alpha alone: its sum, and the terms of Stirling's formula, in two doubles
// each.
inline void dirichlet_constants(Vectors alpha, Vectors out) {
  Wide total = Real(0.0), terms = Wide(half_log_two_pi, half_log_two_pi_low) * double(1 - alpha.size);
  Magnitude product = Magnitude::of(1.0);
  Mask is_valid = uniformly(true);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < alpha.size; ++j) {
    Real shape = alpha[j];
    total = total + shape, terms = terms - stirling_error(shape), product = times_rounded(product, shape);
    is_valid = is_valid && is_shape(shape);
  }
  terms = terms + stirling_error(total.hi) + scaled((product / total.hi).log(), 0.5);
  out.set(0, total.hi), out.set(1, total.lo), out.set(2, only_if(is_valid, terms.hi)), out.set(3, terms.lo);
}

// The saddle-point form, at x over its sum. That sum may miss one by `tolerance`.
inline Real dirichlet_log_density(Vectors x, Vectors alpha, Vectors constants, Real tolerance) {
  Wide sum = Real(0.0), exponent(constants[2], constants[3]);
  Mask is_valid = !is_nan(exponent.hi), is_outside = uniformly(false), has_pole = uniformly(false);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < x.size; ++j) {
    Real shape = alpha[j], share = x[j];
    sum = sum + share;
    is_valid = is_valid && !is_nan(share);
    is_outside = is_outside || share < 0.0 || (share == 0.0 && shape > 1.0);
    has_pole = has_pole || (share == 0.0 && shape < 1.0);
  }
  is_outside = is_outside || !(abs(sum.hi - 1.0) <= tolerance);
  const Wide scale = Wide(constants[0], constants[1]) / sum;
  Magnitude product = Magnitude::of(1.0);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < x.size; ++j) {
    Real shape = alpha[j], share = x[j];
    // With a shape of one, the deviance's logarithm cancels against the share.
    Mask on_face = share == 0.0;
    Wide term = deviance(shape, scale, argument(share), shape - scale * share);
    exponent = exponent - select(on_face, Wide(-1.0), term);
    product = times_rounded(product, any(on_face) ? select(on_face, 1.0 / scale.hi, share) : share);
  }
  Real result = (exponent - product.log() + log_wide(sum) * double(x.size)).rounded();
  return only_if(is_valid, select(is_outside, -infinity, select(has_pole, infinity, result)));
}

DISTLIB_EXPORT_ROWS(dirichlet_constants);
DISTLIB_EXPORT_ROWS(draw_dirichlet);
DISTLIB_EXPORT_ROWS(dirichlet_log_density);

}  // namespace distlib::DISTLIB_TARGET
