// One call of a row kernel. The Launch describes the batch axes, and this adds the event axes after them.
#pragma once

#include "../core/launch.hpp"

namespace distlib {

// A vector has only the second axis.
struct Event {
  i64 lengths[2], strides[2];
};

struct RowLaunch : Launch {
  Event events[max_operands], out_event;
  // Room for `scratch_length` Reals for each of the `workers`, which are the threads that may take part.
  double* scratch;
  i64 scratch_length, workers;
};

}  // namespace distlib
