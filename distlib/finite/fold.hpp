// Sums and maxima of rows, in an order that depends on their length alone.
#pragma once

#include "../core/function.hpp"
#include "../core/rows.hpp"

namespace distlib::DISTLIB_TARGET {

// A longer row is folded in interleaved strands, so that the CPU's lanes can run along it.
constexpr int longest_short_row = 32, strand_count = 16;

// What a term reads its operands through: element j of every lane's row.
struct Across {
  i64 j;
  Real operator()(const Vectors& rows) const { return rows[j]; }
  Real operator()(Real of_each_row) const { return of_each_row; }
};

// Or else the elements from j on of one lane's row.
struct Along {
  i64 j;
  int lane;
  Real operator()(const Vectors& rows) const { return rows.of_lane(lane).pack(j, 0); }
  Real operator()(Real of_each_row) const { return Lanes::of(of_each_row).lane[lane]; }
};

template <class Value, class Term, class Join>
inline Value fold_along(const Vectors& rows, Value nothing, Term term, Join join) {
  using Split = Planes<Value>;
  Lanes strands[strand_count][Split::count];
  for (int lane = 0; lane < rows.count; ++lane) {
    for (int first = 0; first < strand_count; first += lane_count) {
      Value sum = nothing;
      DISTLIB_KEEP_LOOP
      for (i64 j = first; j < rows.size; j += strand_count) {
        Split next = Split::of(term(Along{j, lane}));
        if (j + lane_count > rows.size) {
          Mask is_inside = counting_from(double(j)) < double(rows.size);
          DISTLIB_UNROLL
          for (int p = 0; p < Split::count; ++p)
            next.plane[p] = select(is_inside, next.plane[p], Split::of(nothing).plane[p]);
        }
        sum = join(sum, Split::joined(next.plane));
      }
      DISTLIB_UNROLL
      for (int p = 0; p < Split::count; ++p) {
        Lanes sums = Lanes::of(Split::of(sum).plane[p]);
        for (int i = 0; i < lane_count; ++i) strands[first + i][p].lane[lane] = sums.lane[i];
      }
    }
  }
  Value total = nothing;
  for (auto& strand : strands) {
    Split next;
    for (int p = 0; p < Split::count; ++p) {
      for (int lane = rows.count; lane < lane_count; ++lane) strand[p].lane[lane] = strand[p].lane[lane - 1];
      next.plane[p] = strand[p].joined();
    }
    total = join(total, Split::joined(next.plane));
  }
  return total;
}

// Joins term(read) over the elements of `rows`. Joining `nothing` must change no bit.
template <class Value, class Term, class Join>
inline Value fold(const Vectors& rows, Value nothing, Term term, Join join) {
  const int strands = rows.size > longest_short_row ? strand_count : 1;
  if constexpr (lane_count > 1) {
    if (strands > 1) return fold_along(rows, nothing, term, join);
  }
  Value total = nothing;
  DISTLIB_KEEP_LOOP
  for (int first = 0; first < strands; ++first) {
    Value sum = nothing;
    DISTLIB_KEEP_LOOP
    for (i64 j = first; j < rows.size; j += strands) sum = join(sum, term(Across{j}));
    total = join(total, sum);
  }
  return total;
}

}  // namespace distlib::DISTLIB_TARGET
