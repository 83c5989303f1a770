// The square root of a covariance matrix: Cholesky's factor, in two doubles.
//
// A singular matrix is factored with pivoting, since otherwise its rounding errors would pass for variance,
// or for a lack of definiteness. The lanes run along a column, and a number of the whole matrix is the same
// in each. Frozen: a sampler reads this.
#pragma once

#include "../core/rows.hpp"
#include "../special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// These are on the scale of a unit diagonal. The first two are also multiplied by the number of rows.
constexpr double least_pivot = 0x1p-48, most_deficit = 0x1p-42, most_asymmetry = 0x1p-30;
// A matrix whose entries all fit float32 was probably computed in it.
constexpr double float32_error = 0x1p-20;
// Norms of the inverse: for which a solution in one double loses 1e-13, and for which the rank is in doubt.
constexpr double delicate_growth = 0x1p10, doubtful_growth = 0x1p24;

class Cholesky {
 public:
  struct Outcome {
    i64 rank;
    double growth;   // an estimate of the norm of the inverse
    double deficit;  // the greatest entry that the factor leaves out
  };

  Cholesky(Matrix given, Vector memory) : given_(given), memory_(memory), size_(given.size) {
    // Powers of two scale exactly.
    for (i64 i = 0; i < size_; ++i) {
      Real variance = given[i][i];
      units().set(i, first_lane(select(is_positive(variance),
                                       power_of_two(floor(0.5 * binade_of(variance).exponent)), 1.0)));
    }
  }

  double scaled(i64 i, i64 j) const { return given_[i][j] / units()[i] / units()[j]; }

  // Takes the pivots in order, or else the greatest first. One of at most `least` gives no column.
  DISTLIB_OUTLINE Outcome eliminate(bool in_order, double least) const {
    for (i64 i = 0; i < size_; ++i) {
      remaining().set(i, scaled(i, i));
      // An irregular vector, whose solution shows any growth that the pivots hide.
      Real turns = double((i + 1) * (i + 1)) * 0.6180339887498949;
      probe().set(i, first_lane(turns - floor(turns) - 0.5));
    }
    Outcome outcome{0, 0, 0};
    double squares = 0;
    DISTLIB_KEEP_LOOP
    for (i64 step = 0; step < size_; ++step) {
      const i64 row = in_order ? step : greatest_remaining(), first = in_order ? step : 0, k = outcome.rank;
      subtract_columns(k, row, first);
      if (double pivot = high(k)[row]; pivot > least) {
        squares += divide_column(k, row, first);
        outcome.growth = greater(outcome.growth, 1 / pivot), ++outcome.rank;
      } else {
        for (i64 i = first; i < size_; ++i)
          outcome.deficit = greater(greater(outcome.deficit, high(k)[i]), -high(k)[i]);
      }
      remaining().set(row, -infinity);
    }
    outcome.growth = greater(outcome.growth, squares * (12 / double(size_)));
    return outcome;
  }

  // Turns the columns into rows in the given units, and returns the logarithm of the diagonal's product. All
  // are multiplied by `validity`, which is one or NaN.
  double finish(i64 rank, double validity) const {
    auto turn = [&](i64 plane, i64 i, i64 j) {
      const Vector own = line(plane + i), other = line(plane + j);
      double below = j < rank ? other[i] : 0, above = i < rank ? own[j] : 0;
      own.set(j, below * (validity * units()[i])), other.set(i, above * (validity * units()[j]));
    };
    Binade product{1.0, 0.0};
    DISTLIB_KEEP_LOOP
    for (i64 i = 0; i < size_; ++i) {
      DISTLIB_KEEP_LOOP
      for (i64 j = 0; j <= i; ++j) turn(0, i, j), turn(size_, i, j);
      Binade next = binade_of(product.mantissa * high(i)[i]);
      product = {next.mantissa, product.exponent + next.exponent};
    }
    return validity *
           (rank < size_ ? -infinity : first_lane((times_ln2(product.exponent) + log(product.mantissa)).hi));
  }

 private:
  Vector line(i64 number) const {
    return {memory_.data + number * size_ * memory_.step, size_, memory_.step, Storage::float64};
  }
  Vector high(i64 column) const { return line(column); }
  Vector low(i64 column) const { return line(size_ + column); }
  Vector units() const { return line(2 * size_); }
  // Roughly what is left of each variance, and -inf once it has been the pivot.
  Vector remaining() const { return line(2 * size_ + 1); }
  Vector probe() const { return line(2 * size_ + 2); }
  Wide entries(i64 column, i64 i) const { return {high(column).pack(i, 0), low(column).pack(i, 0)}; }
  Wide entry(i64 column, i64 i) const { return {high(column)[i], low(column)[i]}; }
  void set(i64 column, i64 i, Wide x) const { high(column).set_pack(i, x.hi), low(column).set_pack(i, x.lo); }

  // NaN counts as the greatest.
  static double greater(double a, double b) { return b > a || b != b ? b : a; }

  i64 greatest_remaining() const {
    i64 best = 0;
    for (i64 i = 1; i < size_; ++i) best = remaining()[i] > remaining()[best] ? i : best;
    return best;
  }

  // Makes column k what the columns before it leave of the matrix's column `row`.
  void subtract_columns(i64 k, i64 row, i64 first) const {
    for (i64 i = 0; i < size_; ++i)
      high(k).set(i, i < first ? 0 : (scaled(i, row) + scaled(row, i)) / 2), low(k).set(i, 0);
    DISTLIB_KEEP_LOOP
    for (i64 i = first; i < size_; i += lane_count) {
      Wide rest = high(k).pack(i, 0);
      DISTLIB_KEEP_LOOP
      for (i64 j = 0; j < k; ++j) rest = loose_sum(rest, -(entries(j, i) * entry(j, row)));
      set(k, i, select(remaining().pack(i, 0) == -infinity, Wide(0.0), exact_sum(rest.hi, rest.lo)));
    }
  }

  // Returns the square of the probe's next unknown.
  double divide_column(i64 k, i64 row, i64 first) const {
    const Wide root = sqrt(entry(k, row));
    const Real unknown = probe()[row] / root.hi;
    DISTLIB_KEEP_LOOP
    for (i64 i = first; i < size_; i += lane_count) {
      Wide x = entries(k, i) / root;
      set(k, i, x = renormalized(x.hi, x.lo));
      Real before = remaining().pack(i, 0);
      remaining().set_pack(i, max(fma(-x.hi, x.hi, before), min(before, -greatest_double)));
      probe().set_pack(i, fma(-x.hi, unknown, probe().pack(i, 0)));
    }
    return first_lane(square(unknown));
  }

  Matrix given_;
  Vector memory_;
  i64 size_;
};

// For n rows, `out` is of doubles, and has the factor's high parts, its low parts, 3n numbers of no further
// use, and then: whether it is singular, whether a solution needs the low parts, the logarithm of its
// determinant, and its fault. That is 0 for none, -1 for an indefinite matrix, and else the place of an
// asymmetric entry.
inline void factor_matrix(Matrix given, Vector out) {
  const i64 size = given.size;
  const Cholesky factor(given, out);
  bool is_single = true;
  double fault = 0;
  for (i64 i = 0; i < size; ++i) {
    for (i64 j = 0; j < size; ++j) {
      double x = given[i][j];
      is_single = is_single && static_cast<double>(static_cast<float>(x)) == x;
      // A variance of zero has no scale to judge by.
      if (x - x != 0 || (given[i][i] <= 0 && x != 0)) fault = -1;
    }
  }
  const double asymmetry = is_single ? float32_error : most_asymmetry;
  for (i64 i = size - 1; i >= 0; --i) {
    for (i64 j = size - 1; j > i; --j) {
      double gap = factor.scaled(i, j) - factor.scaled(j, i);
      if (gap > asymmetry || -gap > asymmetry) fault = double(i * size + j);
    }
  }

  const Cholesky::Outcome plain = factor.eliminate(true, 0);
  i64 rank = plain.rank;
  if (rank < size || !(plain.growth < doubtful_growth)) {
    Cholesky::Outcome pivoted = factor.eliminate(false, least_pivot * size);
    double allowed = most_deficit * size;
    if (is_single && pivoted.deficit > allowed)
      pivoted = factor.eliminate(false, float32_error / 8 * size), allowed = float32_error * size;
    if (!fault && !(pivoted.deficit <= allowed)) fault = -1;
    // A density needs the triangular factor.
    rank = pivoted.rank < size ? pivoted.rank : factor.eliminate(true, 0).rank;
  }
  const Vector facts = out.slice((2 * size + 3) * size, out.size);
  facts.set(2, factor.finish(rank, fault ? not_a_number : 1.0));
  facts.set(0, rank < size && !fault), facts.set(1, plain.growth > delicate_growth), facts.set(3, fault);
}

DISTLIB_EXPORT_ROWS(factor_matrix);

}  // namespace distlib::DISTLIB_TARGET
