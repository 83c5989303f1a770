// Reads and searches a matrix that all lanes share, each in a row of its own. No index leads outside it.
#pragma once

#include "../core/rows.hpp"
#include "../special/elementary.hpp"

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

// Only for a row of this element type.
template <class Element>
inline Element element(const Vector& row, i64 j) {
  Element value;
  copy_element<Element>(&value, row.data + j * row.step);
  return value;
}

// NaN gives zero.
inline Real index_below(Real x, i64 size) { return min(max(x, 0.0), double(size - 1)); }

inline Vector row_of(const Matrix& table, double row) {
  return table[row > 0 && row < double(table.size) ? i64(row) : 0];
}

// int64 is the usual type of counts, and is spared a call.
inline double count_at(const Vector& counts, i64 j) {
  return counts.storage == Storage::int64 ? double(element<i64>(counts, j)) : counts[j];
}
inline void set_count(const Vector& counts, i64 j, i64 count) {
  if (counts.storage != Storage::int64) return counts.set(j, double(count));
  copy_element<i64>(counts.data + j * counts.step, &count);
}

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
  Vector of_lane(int lane) const { return vectors().of_lane(lane); }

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
      counts.lane[i] +=
          -i64(element<double>(rows.of_lane(i), counts.lane[i] + step - 1) < targets.lane[i]) & step;
    left -= step;
  }
  return only_if(row == row && target == target, counts.joined());
}

DISTLIB_EXPORT_ROWS(entry);
DISTLIB_EXPORT_ROWS(count_below);

}  // namespace distlib::DISTLIB_TARGET
