// Turns arrays' shapes and strides into a Launch, for either device.
#pragma once

#include <stdexcept>

#include "../core/launch.hpp"

namespace distlib {

// An array as Python describes it, or a scalar.
struct View {
  static constexpr int numpy_max_rank = 64;
  char* data = nullptr;
  double scalar = 0;
  Storage storage = Storage::float64;
  int rank = 0;
  i64 shape[numpy_max_rank], strides[numpy_max_rank];

  // The stride along an axis of `out` once this is broadcast against it.
  i64 stride_along(const View& out, int axis) const {
    int own = axis - (out.rank - rank);
    if (own < 0 || shape[own] == 1) return 0;
    if (shape[own] != out.shape[axis])
      throw std::invalid_argument("an operand does not broadcast to the output");
    return strides[own];
  }
};

// Fills in the layout. Without `position_strides`, positions follow C order. Axes keep their order, and
// neighbours merge where every array and the positions step over them as over one.
inline void plan(Launch& launch, const View& out, const View* operands, int operand_count,
                 const u64* position_strides, const View* positions = nullptr, const View* keys = nullptr) {
  Operand* targets[max_operands + 1];
  const View* views[max_operands + 1];
  int count = 0;
  auto add = [&](Operand& target, const View* view) {
    if (view) targets[count] = &target, views[count++] = view;
  };
  for (int j = 0; j < operand_count; ++j) add(launch.operands[j], operands + j);
  add(launch.operands[positions_operand], positions);
  add(launch.operands[keys_operand], keys);
  add(launch.out, &out);
  auto target = [&](int j) -> Operand& { return *targets[j]; };
  auto view = [&](int j) -> const View& { return *views[j]; };
  launch.operand_count = operand_count;
  launch.has_positions = positions, launch.has_keys = keys;
  launch.all_scalar = true, launch.consecutive = !positions;
  for (int j = 0; j < count; ++j) {
    if (view(j).rank > out.rank) throw std::invalid_argument("an operand has more axes than the output");
    target(j).data = view(j).data;
    target(j).scalar = view(j).scalar;
    target(j).storage = view(j).storage;
    if (j < operand_count && view(j).data) launch.all_scalar = false;
  }
  launch.size = 1;
  for (int axis = 0; axis < out.rank; ++axis) launch.size *= out.shape[axis];

  int rank = 0;
  i64 inner_size = launch.size;
  for (int axis = 0; axis < out.rank && launch.size; ++axis) {
    i64 length = out.shape[axis];
    if (length == 1) continue;
    inner_size /= length;
    u64 position_stride = position_strides ? position_strides[axis] : inner_size;
    launch.consecutive &= position_stride == u64(inner_size);

    bool merges = rank > 0 && u64(launch.position_strides[rank - 1]) == position_stride * length;
    for (int j = 0; j < count && merges; ++j)
      merges = target(j).strides[rank - 1] == view(j).stride_along(out, axis) * length;
    if (!merges) {
      if (rank == max_rank)
        throw std::invalid_argument("the arrays have more than 32 axes that cannot be merged");
      launch.shape[rank++] = 1;
    }
    launch.shape[rank - 1] *= length;
    launch.position_strides[rank - 1] = i64(position_stride);
    for (int j = 0; j < count; ++j) target(j).strides[rank - 1] = view(j).stride_along(out, axis);
  }
  if (rank == 0) {
    launch.shape[0] = launch.size;
    launch.position_strides[0] = 1;
    for (int j = 0; j < count; ++j) target(j).strides[0] = 0;
  }
  launch.rank = rank ? rank : 1;
}

}  // namespace distlib
