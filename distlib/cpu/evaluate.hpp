// The CPU loop of an elementwise function.
#pragma once

#include "core/function.hpp"
#include "cpu/memory.hpp"
#include "cpu/tiles.hpp"

namespace distlib::DISTLIB_TARGET {

template <class Function>
DISTLIB_FLATTEN void evaluate(const Launch& launch, i64 begin, i64 end) {
  const int variant = launch.variant;
  for (Tiles tiles(launch, begin, end); tiles.next();) {
    double* results = tiles.results<double>();
    for (int start = 0; start < tiles.count; start += batch * lane_count) {
      int end = tiles.count < start + batch * lane_count ? tiles.count : start + batch * lane_count;
      Unconstructed<decltype(Function::begin(nullptr, 0))> begun[batch];
      for (int i = 0, slot = start; slot < end; ++i, slot += lane_count) {
        Real operands[Function::arity];
        DISTLIB_UNROLL
        for (int j = 0; j < Function::arity; ++j) operands[j] = load<Real>(tiles.operands[j] + slot);
        begun[i].value = Function::begin(operands, variant);
      }
      for (int i = 0, slot = start; slot < end; ++i, slot += lane_count)
        store(results + slot, canonical(Function::finish(begun[i].value, variant)));
    }
    tiles.store(results);
  }
}

}  // namespace distlib::DISTLIB_TARGET
