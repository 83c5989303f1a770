// The one __global__ function. compiler.py puts headers in front of it, and names a loop and its argument.
#include "../gpu/loops.hpp"

// Asking for only two blocks on a multiprocessor stops the assembler from spilling to fit four.
extern "C" __global__ void __launch_bounds__(distlib::DISTLIB_TARGET::threads_per_block, 2)
    DISTLIB_ENTRY(const __grid_constant__ distlib::DISTLIB_LAUNCH launch) {
  using namespace distlib;
  using namespace distlib::DISTLIB_TARGET;
  DISTLIB_LOOP(launch);
}
