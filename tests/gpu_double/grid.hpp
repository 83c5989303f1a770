// What CUDA gives a kernel, so that g++ can run it one thread at a time.
#pragma once

#define __global__
#define __grid_constant__
#define __launch_bounds__(threads, blocks)

struct Index {
  unsigned x;
};
static Index threadIdx, blockIdx, blockDim, gridDim;

struct alignas(16) ulonglong2 {
  unsigned long long x, y;
};

#include "core/launch.hpp"

extern "C" void distlib_kernel(const distlib::Launch);

// Returns false if the argument has another size than the kernel's, which CUDA would not notice.
extern "C" __attribute__((visibility("default"))) bool run_grid(unsigned blocks, unsigned threads,
                                                                const void* argument, unsigned size) {
  distlib::Launch launch;
  if (size != sizeof launch) return false;
  __builtin_memcpy(&launch, argument, size);
  gridDim.x = blocks, blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) distlib_kernel(launch);
  }
  return true;
}
