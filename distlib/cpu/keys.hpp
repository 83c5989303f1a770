// Runs a launch whose elements may have keys of their own.
#pragma once

#include "../cpu/threads.hpp"

namespace distlib {

// The lanes of a pack share a key, so each run of elements with one key is a range of its own.
template <class AnyLaunch>
void run_by_keys(const Kernel& kernel, const AnyLaunch& launch, i64 begin, i64 end) {
  if (!launch.has_keys) return run_range(kernel, launch, begin, end);
  i64 length = 1;
  for (int axis = launch.rank - 1; axis >= 0 && !launch.operands[keys_operand].strides[axis]; --axis)
    length *= launch.shape[axis];
  AnyLaunch own = launch;
  while (begin < end) {
    const i64 stop = std::min(end, (begin / length + 1) * length);
    own.key = launch.key_of(begin);
    run_range(kernel, own, begin, stop);
    begin = stop;
  }
}

}  // namespace distlib
