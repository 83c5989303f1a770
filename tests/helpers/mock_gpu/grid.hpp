// What grid.cpp offers to the kernels.
#pragma once

struct Index {
  unsigned x, y, z;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;

namespace mock {

constexpr int warp_size = 32;
enum Trait { has_barriers = 1, has_atomics = 2, has_floats = 4, needs_one_thread = 8 };

void run_grid(void (*kernel)(void**), void** arguments, unsigned blocks, unsigned threads, int traits);
void wait_for_block();
void wait_for_warp();

}  // namespace mock
