// Searches a rising row of thresholds in about constant time, by Chen and Asau's (1974) guide table.
//
// A guide is a row of uint32, whose length is a power of two. Its cell c counts the thresholds that are below
// the share c / length of the last.
#pragma once

#include "../finite/lookup.hpp"

namespace distlib::DISTLIB_TARGET {

// The first threshold from `low` to before `high` that reaches the target, or else `high`.
inline i64 first_reaching(const Vector& thresholds, double target, i64 low, i64 high) {
  while (low < high) {
    const i64 middle = (low + high) / 2;
    const bool is_below = element<double>(thresholds, middle) < target;
    low = is_below ? middle + 1 : low, high = is_below ? high : middle;
  }
  return low;
}

struct Guided {
  Vector thresholds, guide;
  double total = element<double>(thresholds, thresholds.size - 1), cells = double(guide.size);

  // The first threshold that reaches the share u of the last, for u between zero and one.
  i64 search(double u) const {
    const double target = u * total;
    const i64 cell = i64(u * cells);
    i64 found = element<u32>(guide, cell);
    found += element<double>(thresholds, found) < target;
    if (__builtin_expect(element<double>(thresholds, found) < target, 0)) {
      const i64 end = cell + 1 < guide.size ? element<u32>(guide, cell + 1) : thresholds.size - 1;
      found = first_reaching(thresholds, target, found + 1, end);
    }
    return found;
  }

  // Fetches what two later searches will read, the nearer of which was the further before. Unless it is
  // inlined at once, g++ takes this for a function without effect.
  DISTLIB_PRIMITIVE void prefetch(double nearer, double further) const {
#ifndef __CUDACC_RTC__
    __builtin_prefetch(guide.data + i64(further * cells) * guide.step);
    __builtin_prefetch(thresholds.data + element<u32>(guide, i64(nearer * cells)) * thresholds.step);
#endif
  }
};

// The cells from `first` on of a guide that has `length` of them.
inline void fill_guide(Vector thresholds, double first, double length, Vector out) {
  const i64 last = thresholds.size - 1;
  const double total = thresholds[last], width = 1 / length;
  i64 count = first_reaching(thresholds, first * width * total, 0, last);
  // Each step passes a threshold or a cell. Which it is cannot be predicted, so neither is a branch.
  for (i64 cell = 0; cell < out.size;) {
    const bool is_below =
        (element<double>(thresholds, count) < (first + double(cell)) * width * total) & (count < last);
    const u32 entry = u32(count);
    copy_element<u32>(out.data + cell * out.step, &entry);
    count += is_below, cell += !is_below;
  }
}

DISTLIB_EXPORT_ROWS(fill_guide);

}  // namespace distlib::DISTLIB_TARGET
