// Draws of a category, by inversion.
//
// A draw is the first category whose threshold reaches a uniform share of the total. A threshold is the
// running sum from the start of its block, held to the block's end, which the block's last positive weight
// also gets. The samplers differ only in how much of that they find in a table.
#pragma once

#include "multivariate/weights.hpp"
#include "random/draws.hpp"
#include "random/variates.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr i64 block_length = 496;  // mirrored in table.py
using CategoryDraws = Draws<49>;

inline Real uniform_of(const CategoryDraws& draws) {
  return uniform_from(draws.stream().sub_draw(first_own_sub_draw).block().first);
}

inline Real labelled(Real row, Real category, const Matrices& labels, double has_labels) {
  return has_labels != 0 ? entry(row, category, labels) : only_if(row == row, category);
}

// `levels` and `ends` are the first two numbers of each of `join_blocks`' sums.
inline Real draw_by_blocks(CategoryDraws draws, Real row, Matrices weights, Matrices levels, Matrices ends,
                           double is_log, Matrices labels, double has_labels) {
  const i64 size = weights.first.size, length = size < block_length ? size : block_length;
  const Real level = Picked(levels, row)[0],
             target = uniform_of(draws) * Picked(ends, row)[ends.first.size - 1];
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
    Real term = select(start + double(j) >= first, Units(is_log).term(block[j], level), 0.0);
    sum = loose_sum(sum, term);
    category = select(pending && term > 0.0, start + double(j), category);
    pending = pending && sum.hi + sum.lo < target;
    if (!any(pending)) break;
  }
  return labelled(row, category, labels, has_labels);
}

inline void block_thresholds(Vectors weights, Real level, Real before, Real end, double is_log, Vectors out) {
  Wide sum = before;
  Real last = 0.0;
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < out.size; ++j) {
    Real term = Units(is_log).term(weights[j], level);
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

inline Real draw_by_guide(CategoryDraws draws, Real row, Matrices thresholds, Matrices guide, Matrices labels,
                          double has_labels) {
  return labelled(row, guided_count(row, uniform_of(draws), thresholds, guide).joined(), labels, has_labels);
}

// For weights of one, whose thresholds are 1, 2, 3, ...
inline Real draw_evenly(CategoryDraws draws, Real row, Matrices labels) {
  return entry(row, ceil(uniform_of(draws) * double(labels.first.size)) - 1.0, labels);
}

DISTLIB_EXPORT_ROWS(draw_by_blocks);
DISTLIB_EXPORT_ROWS(block_thresholds);
DISTLIB_EXPORT_ROWS(draw_by_guide);
DISTLIB_EXPORT_ROWS(draw_evenly);

}  // namespace distlib::DISTLIB_TARGET
