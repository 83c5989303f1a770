// The one __global__ function. compiler.py puts a header and the name of a loop in front of it.
#include "gpu/loops.hpp"

// Asking for only two blocks on a multiprocessor stops the assembler from spilling to fit four.
extern "C" __global__ void __launch_bounds__(distlib::DISTLIB_TARGET::threads_per_block, 2)
    DISTLIB_ENTRY(const __grid_constant__ distlib::Launch launch) {
  using namespace distlib;
  using namespace distlib::DISTLIB_TARGET;
  DISTLIB_LOOP(launch);
}
