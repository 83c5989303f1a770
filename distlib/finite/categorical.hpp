// The category that a uniform draw u stands for.
// Frozen: these are samplers.
//
// A draw is the first category whose threshold reaches a uniform share of the total. A threshold is the
// running sum from the start of its block, held to the block's end, which the block's last positive weight
// also gets. The searches differ only in how much of that they find in a table.
#pragma once

#include "../finite/guide.hpp"
#include "../finite/weights.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr i64 block_length = 496;  // mirrored in table.py

// `exponents` and `ends` are the first two numbers of each of `join_blocks`' sums.
inline Real category_by_blocks(Real u, Real row, Matrices weights, Matrices exponents, Matrices ends,
                               double is_log, Matrices labels, double has_labels) {
  const i64 size = weights.first.size, length = size < block_length ? size : block_length;
  const Real exponent = Picked(exponents, row)[0], target = u * Picked(ends, row)[ends.first.size - 1];
  Real first = 0.0;
  Wide sum = Real(0.0);
  if (size > block_length) {
    Real block = count_below(row, target, ends);
    first = block * double(block_length), sum = select(block > 0.0, entry(row, block - 1.0, ends), 0.0);
  }
  // The last block may be short, and is then read from further back.
  const Real start = min(first, double(size - length));
  const Picked block(weights, row, start);
  Real category = not_a_number;
  Mask pending = uniformly(true);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < length; ++j) {
    Real term = select(start + double(j) >= first, Units(is_log).term(block[j], exponent), 0.0);
    sum = loose_sum(sum, term);
    category = select(pending && term > 0.0, start + double(j), category);
    pending = pending && sum.hi + sum.lo < target;
    if (!any(pending)) break;
  }
  return has_labels != 0 ? entry(row, category, labels) : only_if(row == row, category);
}

inline void block_thresholds(Vectors weights, Real exponent, Real before, Real end, double is_log,
                             Vectors out) {
  Wide sum = before;
  Real last = 0.0;
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < out.size; ++j) {
    Real term = Units(is_log).term(weights[j], exponent);
    sum = loose_sum(sum, term);
    last = select(term > 0.0, double(j), last);
    out.set(j, min(sum.hi + sum.lo, end));
  }
  DISTLIB_KEEP_LOOP
  for (i64 j = out.size - 1; j >= 0; --j) {
    if (!any(last <= double(j))) break;
    out.set(j, select(last <= double(j), end, out[j]));
  }
}

// These two take a run of draws from one row, which on the CPU is long.

inline void category_by_guide(Vector u, double row, Matrix thresholds, Matrix guide, Matrix labels,
                              double has_labels, Vector out) {
  constexpr i64 most_in_cache = 1 << 15, ahead = 12;
  const Guided table{row_of(thresholds, row), row_of(guide, row)};
  const Vector values = row_of(labels, row);
  i64 j = 0;
  // The usual case has a loop to itself, which fits the registers.
  if (lane_count > 1 && row == row && has_labels == 0 && out.storage == Storage::int64 && u.step == 8 &&
      table.thresholds.step == 8 && table.guide.step == 4 && table.thresholds.size <= most_in_cache) {
    for (; j < out.size; ++j) set_count(out, j, table.search(element<double>(u, j)));
  }
  DISTLIB_KEEP_LOOP
  for (; j < out.size; ++j) {
    if (table.thresholds.size > most_in_cache && j + 2 * ahead < out.size)
      table.prefetch(element<double>(u, j + ahead), element<double>(u, j + 2 * ahead));
    const i64 category = table.search(element<double>(u, j));
    if (row == row && has_labels == 0)
      set_count(out, j, category);
    else
      out.set(j, row == row ? values[category] : not_a_number);
  }
}

// For weights of one, whose thresholds are 1, 2, 3, ...
inline void even_category(Vector u, double row, Matrix labels, Vector out) {
  const Vector values = row_of(labels, row);
  auto category = [&](i64 j) {
    // A whole number belongs to the category before it.
    return i64(
        __builtin_bit_cast(double, __builtin_bit_cast(u64, element<double>(u, j) * double(values.size)) - 1));
  };
  i64 j = 0;
  if (lane_count > 1 && row == row && values.storage == Storage::float64 && out.storage == Storage::float64) {
    for (; j < out.size; ++j) write_as<double>(out.data + j * out.step, element<double>(values, category(j)));
  }
  DISTLIB_KEEP_LOOP
  for (; j < out.size; ++j) out.set(j, row == row ? values[category(j)] : not_a_number);
}

DISTLIB_EXPORT_ROWS(category_by_blocks);
DISTLIB_EXPORT_ROWS(block_thresholds);
DISTLIB_EXPORT_ROWS(category_by_guide);
DISTLIB_EXPORT_ROWS(even_category);

}  // namespace distlib::DISTLIB_TARGET
