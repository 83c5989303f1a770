// Products and solutions with a factor from cholesky.hpp.
#pragma once

#include "../core/rows.hpp"
#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// Rows that are multiplied together, so that their sums overlap and share each load of the vector.
constexpr int rows_together = 4;

// The products of x with the first `columns` entries of the rows from `first` on. Rows past the end repeat
// the last.
// Frozen: a sampler reads this.
inline void multiply_rows(Real (&sums)[rows_together], const Matrices& matrix, i64 first, i64 columns,
                          const Scratch& x) {
  auto multiply = [&](auto entry) {
    i64 starts[rows_together];
    DISTLIB_UNROLL
    for (int i = 0; i < rows_together; ++i)
      starts[i] = first + i < matrix.size ? first + i : matrix.size - 1, sums[i] = 0.0;
    DISTLIB_KEEP_LOOP
    for (i64 j = 0; j < columns; ++j) {
      DISTLIB_UNROLL
      for (int i = 0; i < rows_together; ++i) sums[i] = fma(entry(starts[i], j), x[j], sums[i]);
    }
  };
  // A factor is always of doubles.
  if (matrix.first.is_shared())
    multiply([&](i64 i, i64 j) {
      return Real(read_as<double>(matrix.first.data + i * matrix.step + j * matrix.first.step));
    });
  else
    multiply([&](i64 i, i64 j) { return matrix[i][j]; });
}

// Each of these solves the triangular system for the vector in y, in place, and returns its squared length.

inline Real solve_in_one_double(const Matrices& factor, const Scratch& y) {
  Real total = 0.0;
  DISTLIB_KEEP_LOOP
  for (i64 first = 0; first < factor.size; first += rows_together) {
    Real sums[rows_together];
    multiply_rows(sums, factor, first, first, y);
    const i64 end = first + rows_together < factor.size ? first + rows_together : factor.size;
    DISTLIB_KEEP_LOOP
    for (i64 i = first; i < end; ++i) {
      Real sum = sums[i - first];
      DISTLIB_KEEP_LOOP
      for (i64 j = first; j < i; ++j) sum = fma(factor[i][j], y[j], sum);
      y[i] = (y[i] - sum) / factor[i][i];
      total = fma(y[i], y[i], total);
    }
  }
  return total;
}

DISTLIB_OUTLINE Real solve_in_two_doubles(Matrices high, Matrices low, Scratch y, Scratch y_low) {
  Real total = 0.0;
  DISTLIB_KEEP_LOOP
  for (i64 i = 0; i < high.size; ++i) {
    Wide rest(y[i], y_low[i]);
    DISTLIB_KEEP_LOOP
    for (i64 j = 0; j < i; ++j) rest = loose_sum(rest, -(Wide(high[i][j], low[i][j]) * Wide(y[j], y_low[j])));
    Wide solved = exact_sum(rest.hi, rest.lo) / Wide(high[i][i], low[i][i]);
    y[i] = solved.hi, y_low[i] = solved.lo;
    total = fma(solved.hi, solved.hi, total);
  }
  return total;
}

// The squared Mahalanobis distance of x from the centre, as out[0] 2^out[1]. It needs a scratch of 2 x.size.
inline void squared_distance(Vectors x, Vectors centre, Matrices high, Matrices low, Real is_delicate,
                             Scratch y, Vectors out) {
  // Three of these bring any distance into range, and none takes it below the normal numbers.
  constexpr double halvings_a_step = 400;
  Real result = not_a_number, halvings = 0.0;
  Mask pending = uniformly(true);
  DISTLIB_KEEP_LOOP
  for (int attempt = 0; attempt < 8; ++attempt) {
    if (!any(pending)) break;
    bool is_wide = attempt % 2;
    Mask wanted = pending && (is_delicate != 0.0) == uniformly(is_wide);
    if (!any(wanted)) continue;
    Real shift = -halvings_a_step * (attempt / 2), size = 0.0;
    DISTLIB_KEEP_LOOP
    for (i64 i = 0; i < x.size; ++i) {
      Real own = x[i], middle = only_if(is_finite(centre[i]), centre[i]);
      if (attempt > 1) own = times_power_of_two(own, shift), middle = times_power_of_two(middle, shift);
      Wide difference = exact_sum(own, -middle);
      y[i] = difference.hi, y[x.size + i] = difference.lo;
      size += select(is_finite(own), 0.0 * middle, abs(own));
    }
    Real total = is_wide ? solve_in_two_doubles(high, low, y, y.from(x.size)) : solve_in_one_double(high, y);
    result = select(wanted, select(size == 0.0, total, size), result);
    halvings = select(wanted, -shift, halvings);
    pending = pending && !(wanted && (is_finite(total) || size != 0.0));
  }
  out.set(0, result), out.set(1, 2.0 * halvings);
}

DISTLIB_EXPORT_ROWS(squared_distance);

}  // namespace distlib::DISTLIB_TARGET
