// Runs a grid's threads one at a time. Those that meet at barriers take turns, each on a stack of its own.
#include "grid.hpp"

#if __SSE__
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "context.hpp"

Index threadIdx, blockIdx, blockDim{1, 1, 1}, gridDim{1, 1, 1};

namespace mock {
namespace {

enum State { at_warp_barrier, at_block_barrier, finished };

constexpr unsigned most_threads = 1024;
State states[most_threads];
Context contexts[most_threads], scheduler;
// The odd size keeps their tops in different sets of the cache.
alignas(64) char stacks[most_threads][(16 << 10) + 320];
unsigned end_of_warp;
void (*kernel)(void**);
void** arguments;

// Moves on to the first thread of this warp, from this one on, that may run.
Context* next_from(unsigned thread) {
  while (thread < end_of_warp && states[thread] != at_warp_barrier) ++thread;
  threadIdx.x = thread;
  return thread < end_of_warp ? &contexts[thread] : &scheduler;
}

void stop(State state) {
  const unsigned self = threadIdx.x;
  states[self] = state;
  change(&contexts[self], next_from(self + 1));
}

void serve() {
  for (;;) kernel(arguments), stop(finished);
}

[[gnu::constructor]] void make_threads() {
  for (unsigned i = 0; i < most_threads; ++i) contexts[i].begin(stacks[i], sizeof stacks[i], serve);
}

void run_block_in_turns() {
  State* const end = states + blockDim.x;
  std::fill(states, end, at_block_barrier);
  while (std::find(states, end, at_block_barrier) != end) {
    std::replace(states, end, at_block_barrier, at_warp_barrier);
    for (unsigned first = 0; first < blockDim.x; first += warp_size) {
      end_of_warp = std::min(first + warp_size, blockDim.x);
      for (Context* next; (next = next_from(first)) != &scheduler;) change(&scheduler, next);
    }
  }
}

// Atomics land in another order at each launch.
std::vector<unsigned> order_of(unsigned count, int traits) {
  static std::minstd_rand engine;
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (traits & has_atomics) std::shuffle(order.begin(), order.end(), engine);
  return order;
}

}  // namespace

void wait_for_block() { stop(at_block_barrier); }
void wait_for_warp() { stop(at_warp_barrier); }

void run_grid(void (*function)(void**), void** given, unsigned blocks, unsigned block_size, int traits) {
  if (traits & needs_one_thread) blocks = block_size = 1;
  kernel = function, arguments = given, gridDim.x = blocks, blockDim.x = block_size;
#if __SSE__
  // CuPy compiles with -ftz=true. This is harsher, since it also flushes the doubles beside the floats.
  const unsigned mode = _mm_getcsr(), flush_subnormals = 0x8040;
  if (traits & has_floats) _mm_setcsr(mode | flush_subnormals);
#endif
  const std::vector<unsigned> thread_order = order_of(block_size, traits);
  for (unsigned block : order_of(blocks, traits)) {
    blockIdx.x = block;
    if (traits & has_barriers)
      run_block_in_turns();
    else
      for (unsigned thread : thread_order) threadIdx.x = thread, kernel(arguments);
  }
#if __SSE__
  _mm_setcsr(mode);
#endif
}

}  // namespace mock
