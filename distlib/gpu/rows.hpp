// The GPU loop of a row kernel: a thread for each element of the batch.
#pragma once

#include "../core/row_kernel.hpp"
#include "../gpu/memory.hpp"

namespace distlib::DISTLIB_TARGET {

template <class Rows, bool has_keys = false>
inline void each_row(const RowLaunch& launch) {
  if (first_item() >= launch.workers) return;
  typename Rows::Pack pack = {1};
  pack.scratch = {launch.scratch + first_item(), launch.workers};
  DISTLIB_KEEP_LOOP
  for (i64 item = first_item(); item < launch.size; item += launch.workers) {
    pack.positions = launch.position + (Rows::family_number ? launch.listed_position(item) : 0);
    Key own;
    pack.key = has_keys ? &(own = launch.key_of(item)) : &launch.key;
    pack.data[Rows::arity] = launch.out.data;
    DISTLIB_UNROLL
    for (int j = 0; j < Rows::arity; ++j) pack.data[j] = launch.operands[j].data;
    i64 index = item;
    DISTLIB_KEEP_LOOP
    for (int axis = launch.rank - 1; axis >= 0; --axis) {
      i64 coordinate = axis ? i64(u64(index) % u64(launch.shape[axis])) : index;
      if (axis) index = i64(u64(index) / u64(launch.shape[axis]));
      pack.positions += u64(coordinate) * u64(launch.position_strides[axis]);
      pack.data[Rows::arity] += coordinate * launch.out.strides[axis];
      DISTLIB_UNROLL
      for (int j = 0; j < Rows::arity; ++j) pack.data[j] += coordinate * launch.operands[j].strides[axis];
    }
    Rows::run(launch, pack);
  }
}

}  // namespace distlib::DISTLIB_TARGET
