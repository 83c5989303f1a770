// Reads and searches a matrix that all lanes share, each in a row of its own. No index leads outside it.
#pragma once

#include "core/rows.hpp"
#include "special/elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// Whole numbers below 2^51 in size, one by one.
struct Indices {
  i64 lane[lane_count];

  static Indices of(Real x) {
    return __builtin_bit_cast(Indices, to_bits(x + rounder) - to_bits(Real(rounder)));
  }
  Real joined() const {
    return from_bits(__builtin_bit_cast(Bits, *this) + to_bits(Real(rounder))) - rounder;
  }
};

// NaN gives zero.
inline Real index_below(Real x, i64 size) { return min(max(x, 0.0), double(size - 1)); }

// Each lane's row, from a column on.
class Picked {
 public:
  Picked(const Matrices& table, Real row, Real column = 0.0) : first_(table.first) {
    Real offsets = fma(index_below(row, table.size), double(table.step),
                       index_below(column, first_.size) * double(first_.step));
    first_.data += i64(first_lane(offsets));
    offsets_ = Indices::of(offsets - first_lane(offsets));
  }

  Real operator[](i64 j) const { return vectors()[j]; }
  // Only for a table of this element type.
  template <class Element>
  Element at(int lane, i64 j) const {
    Element element;
    copy_element<Element>(&element, first_.data + offsets_.lane[lane] + j * first_.step);
    return element;
  }

 private:
  Vectors vectors() const {
    return {first_.data, first_.size, first_.step, first_.storage, offsets_.lane, first_.count};
  }

  Vectors first_;
  Indices offsets_;
};

inline Real entry(Real row, Real column, Matrices table) {
  return only_if(row == row && column == column, Picked(table, row, column)[0]);
}

// How many of a rising row of doubles are below the target. The lanes bisect in step, so their loads overlap.
inline Real count_below(Real row, Real target, Matrices table) {
  const Picked rows(table, row);
  const Lanes targets = Lanes::of(target);
  Indices counts = {};
  DISTLIB_KEEP_LOOP
  for (i64 left = table.first.size; left > 0;) {
    const i64 step = left > 1 ? left / 2 : 1;
    DISTLIB_UNROLL
    for (int i = 0; i < lane_count; ++i)
      counts.lane[i] += -i64(rows.at<double>(i, counts.lane[i] + step - 1) < targets.lane[i]) & step;
    left -= step;
  }
  return only_if(row == row && target == target, counts.joined());
}

// The same for u times the row's last entry, by Chen and Asau's (1974) guide table. Its entry c, a uint32, is
// the count for u = c / (its length - 1), and that divisor is a power of two.
inline Indices guided_count(Real row, Real u, const Matrices& table, const Matrices& guide) {
  const Picked rows(table, row), guides(guide, row);
  const i64 last = table.first.size - 1;
  const Indices cells = Indices::of(floor(u * double(guide.first.size - 1)));
  const Lanes uniforms = Lanes::of(u);
  Indices counts;
  DISTLIB_UNROLL
  for (int i = 0; i < lane_count; ++i) {
    const i64 start = guides.at<u32>(i, cells.lane[i]);
    counts.lane[i] = start < last ? start : last;
  }
  DISTLIB_UNROLL
  for (int i = 0; i < lane_count; ++i) {
    const double target = uniforms.lane[i] * rows.at<double>(i, last);
    i64 count = counts.lane[i] + (rows.at<double>(i, counts.lane[i]) < target);
    if (__builtin_expect(rows.at<double>(i, count) < target, 0)) {
      for (i64 end = guides.at<u32>(i, cells.lane[i] + 1); count < end;) {
        const i64 middle = (count + end) / 2;
        const bool is_below = rows.at<double>(i, middle) < target;
        count = is_below ? middle + 1 : count, end = is_below ? end : middle;
      }
    }
    counts.lane[i] = count;
  }
  return counts;
}

DISTLIB_EXPORT_ROWS(entry);
DISTLIB_EXPORT_ROWS(count_below);

}  // namespace distlib::DISTLIB_TARGET
