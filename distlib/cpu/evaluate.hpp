// The CPU loop of an elementwise function.
#pragma once

#include "core/function.hpp"
#include "cpu/memory.hpp"
#include "cpu/tiles.hpp"

namespace distlib::DISTLIB_TARGET {

template <class Function>
DISTLIB_FLATTEN void evaluate(const Launch& launch, i64 begin, i64 end) {
  for (Tiles tiles(launch, begin, end); tiles.next();) {
    double* results = tiles.results<double>();
    for (int i = 0; i < tiles.count; i += lane_count) {
      Real operands[Function::arity];
      DISTLIB_UNROLL
      for (int j = 0; j < Function::arity; ++j) operands[j] = load<Real>(tiles.operands[j] + i);
      store(results + i, canonical(Function::apply(operands, launch.variant)));
    }
    tiles.store(results);
  }
}

}  // namespace distlib::DISTLIB_TARGET
