// The CPU loop of a row kernel.
#pragma once

#include "../core/row_kernel.hpp"
#include "../cpu/memory.hpp"
#include "../cpu/tiles.hpp"

namespace distlib::DISTLIB_TARGET {

// Steps through the batch in C order, a pack at a time. It tracks an offset in each of the arrays, and
// after those the position.
template <int arrays>
class RowCursor {
 public:
  RowCursor(const Launch& launch, i64 index) : launch_(launch), last_(launch.rank - 1) {
    for (int axis = last_; axis >= 0; --axis) {
      coordinates_[axis] = 0;
      move(axis, index % launch.shape[axis]);
      index /= launch.shape[axis];
    }
    for (int j = 0; j <= arrays; ++j) {
      for (int lane = 0; lane < lane_count; ++lane) along_[j][lane] = i64(u64(lane) * stride(j, last_));
    }
  }

  void take(RowPack<arrays>& pack) {
    // Most packs lie along the last axis, where the lanes are always the same distance apart.
    bool is_along = pack.count == lane_count && coordinates_[last_] + lane_count <= launch_.shape[last_];
    const auto& offsets = is_along ? along_ : across_;
    u64 first[arrays + 1];
    DISTLIB_UNROLL
    for (int j = 0; j <= arrays; ++j) first[j] = offsets_[j];
    if (is_along)
      advance(lane_count);
    else
      walk(pack.count, first);
    DISTLIB_UNROLL
    for (int j = 0; j < arrays; ++j) {
      pack.data[j] = array(j).data + first[j];
      pack.offsets[j] = (is_along ? stride(j, last_) != 0 : differs_[j]) ? offsets[j] : nullptr;
    }
    pack.positions =
        load<Bits>(reinterpret_cast<const u64*>(offsets[arrays])) + (launch_.position + first[arrays]);
  }

 private:
  const Operand& array(int j) const { return j < arrays - 1 ? launch_.operands[j] : launch_.out; }
  u64 stride(int j, int axis) const {
    return (j < arrays ? array(j).strides : launch_.position_strides)[axis];
  }

  void move(int axis, i64 steps) {
    coordinates_[axis] += steps;
    DISTLIB_UNROLL
    for (int j = 0; j <= arrays; ++j) offsets_[j] += u64(steps) * stride(j, axis);
  }
  void advance(int steps) {
    move(last_, steps);
    for (int axis = last_; axis > 0 && coordinates_[axis] == launch_.shape[axis]; --axis)
      move(axis, -launch_.shape[axis]), move(axis - 1, 1);
  }
  DISTLIB_OUTLINE void walk(int count, const u64* first) {
    for (int lane = 0; lane < lane_count; ++lane) {
      for (int j = 0; j <= arrays; ++j) {
        across_[j][lane] = !lane || lane < count ? i64(offsets_[j] - first[j]) : across_[j][lane - 1];
        differs_[j] = lane > 0 && (differs_[j] || across_[j][lane]);
      }
      if (lane < count) advance(1);
    }
  }

  const Launch& launch_;
  const int last_;
  i64 coordinates_[max_rank];
  u64 offsets_[arrays + 1] = {};
  alignas(64) i64 along_[arrays + 1][lane_count], across_[arrays + 1][lane_count];
  bool differs_[arrays + 1] = {};
};

// The scratch is this thread's own, and is aligned for a Real.
template <class Rows>
DISTLIB_FLATTEN void each_row(const Launch& batch, i64 begin, i64 end) {
  const RowLaunch& launch = static_cast<const RowLaunch&>(batch);
  RowCursor<Rows::arity + 1> cursor(launch, begin);
  typename Rows::Pack pack;
  pack.key = &launch.key;
  pack.scratch = {reinterpret_cast<Real*>(launch.scratch), 1};
  for (; begin < end; begin += lane_count) {
    pack.count = end - begin < lane_count ? int(end - begin) : lane_count;
    cursor.take(pack);
    if (Rows::family_number && launch.has_positions) {
      u64 listed[lane_count];
      list_positions(launch, begin, pack.count, listed);
      pack.positions = load<Bits>(listed);
    }
    Rows::run(launch, pack);
  }
}

template <class Rows>
constexpr typename Rows::Ranks ranks_of;

// An entry of the table in kernels.cpp.in.
#define ROWS(Rows, header)   \
  {#Rows,                    \
   header,                   \
   Rows::arity,              \
   1,                        \
   Rows::family_number != 0, \
   each_row<Rows>,           \
   Rows::family_number,      \
   ranks_of<Rows>.digits},

}  // namespace distlib::DISTLIB_TARGET
