// The normal and t laws of a vector: a location, plus a factor times standard normals, times a radius.
#pragma once

#include "../multivariate/factor.hpp"
#include "../random/draws.hpp"
#include "../random/gammas.hpp"
#include "../special/saddle_point.hpp"

namespace distlib::DISTLIB_TARGET {

using EllipticalDraws = Draws<56>;

// The logarithm of sqrt(df / chi-squared).
struct LogRadius {
  Real shape;

  Real gamma_shape() const { return shape; }
  Real from_gamma(GammaVariate variate) const {
    return 0.5 * (log(shape / variate.value) - variate.log_factor);
  }
};

DISTLIB_OUTLINE Real draw_log_radius(EllipticalDraws draws, Real df) {
  Real drawn =
      draw_until_accepted(FromGamma<LogRadius>({0.5 * df}), draws.stream().sub_draw(first_own_sub_draw),
                          is_between(df, 1e-300, 1e300));
  return select(df > 1e300, 0.0, drawn);
}

// Writes the bits of the substreams from `first` on. Each of Philox's rounds waits for the last, so several
// substreams go through them together.
template <int... i>
inline void fill_bits(const EllipticalDraws& draws, i64 first, const Scratch& z) {
  auto start = [](const Stream& substream) {
    return Philox(substream.low, substream.high, substream.tag, *substream.key);
  };
  Philox states[] = {start(draws.substream(u32(first + i)))...};
  DISTLIB_UNROLL
  for (int round = 0; round < philox_rounds; ++round) (states[i].run(round, *draws.key), ...);
  const Block blocks[] = {states[i].block(*draws.key)...};
  ((z[2 * (first + i)] = from_bits(blocks[i].first), z[2 * (first + i) + 1] = from_bits(blocks[i].second)),
   ...);
}

// Substream j gives the normals 2j and 2j + 1. As in cpu/variates.hpp, each step has a loop of its own.
inline void draw_normals(const EllipticalDraws& draws, const Vectors& out, const Scratch& z) {
  const i64 count = out.size;
  auto each_pair = [&](auto step) {
    DISTLIB_KEEP_LOOP
    for (i64 j = 0; j < count; j += 2) {
      Pair<Real> pair = step(u32(j / 2), Pair<Real>{z[j], z[j + 1]});
      z[j] = pair.first, z[j + 1] = pair.second;
    }
  };
  const i64 substreams = (count + 1) / 2;
  i64 done = 0;
  if constexpr (lane_count > 1) {
    for (; done + 3 <= substreams; done += 3) fill_bits<0, 1, 2>(draws, done, z);
    for (; done + 2 <= substreams; done += 2) fill_bits<0, 1>(draws, done, z);
  }
  DISTLIB_KEEP_LOOP
  for (; done < substreams; ++done) fill_bits<0>(draws, done, z);
  each_pair([&](u32 substream, Pair<Real> bits) {
    out.prefetch(2 * substream), out.prefetch(2 * substream + 1);
    auto more = [&] { return draws.substream(substream).sub_draw(refinement_sub_draw).rare_block(); };
    return Pair<Real>{NormalSource::begin(Block{to_bits(bits.first), to_bits(bits.second)}, more),
                      bits.second};
  });
  each_pair([](u32, Pair<Real> polar) {
    return NormalSource::finish(polar.first, Block{u64(0), to_bits(polar.second)});
  });
}

// It needs a scratch of 2 out.size + 1.
inline void draw_elliptical(EllipticalDraws draws, Real df, Vectors location, Matrices factor,
                            Real is_singular, Scratch x, Vectors out) {
  const i64 length = out.size;
  const Scratch z = x.from(length);
  draw_normals(draws, out, z);
  // In two factors, the radius overflows no sooner than the draw, and leaves a constant coordinate alone.
  Real root = all(df == infinity) ? Real(1.0) : min(greatest_double, exp(0.5 * draw_log_radius(draws, df)));
  // The zeros of a triangular factor would change no bit.
  const bool is_triangular = !any(is_singular != 0.0);
  DISTLIB_KEEP_LOOP
  for (i64 first = 0; first < length; first += rows_together) {
    i64 end = first + rows_together < length ? first + rows_together : length;
    Real sums[rows_together];
    multiply_rows(sums, factor, first, is_triangular ? end : length, z);
    DISTLIB_UNROLL
    for (int i = 0; i < rows_together; ++i) {
      if (first + i < end) {
        Real centre = location[first + i];
        x[first + i] = only_if(is_finite(centre), fma(sums[i] * root, root, centre));
      }
    }
  }
  out.set_all(x);
}

// From the squared distance `size` 2^`power`, and the logarithm of the factor's determinant.
inline Real elliptical_log_density(Real size, Real power, Real df, Real length, Real log_determinant) {
  Real constant = fma(length, half_log_two_pi, log_determinant);
  Real result = -times_power_of_two(0.5 * size, power) - constant;
  if (all(df == infinity)) return result;
  // By Stirling's formula, the log-gammas' large terms cancel on paper.
  Real a = 0.5 * df, h = 0.5 * length, odds = times_power_of_two(size / df, power);
  Real gammas = fma(a + (h - 0.5), log1p(h / a), -h) + (stirling_error(a + h) - stirling_error(a));
  // The first form holds where the odds underflow, and the second where they overflow.
  Real drop = select(odds < 1.0, times_power_of_two(size * ((a + h) / df), power) * log1p_ratio(odds),
                     (a + h) * log1p(odds));
  if (any(odds == infinity))
    drop = select(odds == infinity, (a + h) * fma(power, ln2, log(size) - log(df)), drop);
  return select(df == infinity, result, only_if(df >= 1e-300, (gammas - constant) - drop));
}

DISTLIB_EXPORT_ROWS(draw_log_radius);
DISTLIB_EXPORT_ROWS(draw_elliptical);
DISTLIB_EXPORT_FUNCTION(elliptical_log_density);

}  // namespace distlib::DISTLIB_TARGET
