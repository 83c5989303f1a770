// The CPU loop of an elementwise function.
#pragma once

#include "../core/function.hpp"
#include "../cpu/memory.hpp"
#include "../cpu/tiles.hpp"

namespace distlib::DISTLIB_TARGET {

template <class Whole>
inline void store_planes(const Tiles& tiles, int slot, const Planes<Whole>& planes) {
  DISTLIB_UNROLL
  for (int i = 0; i < planes.count; ++i) {
    double *to = tiles.plane(i) + slot, ragged[lane_count];
    bool is_whole = slot + lane_count <= tiles.count;
    store(is_whole ? to : ragged, canonical(planes.plane[i]));
    if (!is_whole) __builtin_memcpy(to, ragged, (tiles.count - slot) * sizeof(double));
  }
}

template <class Function>
DISTLIB_FLATTEN void evaluate(const Launch& launch, i64 begin, i64 end) {
  static_assert(Function::arity <= max_operands);
  const int variant = launch.variant;
  const bool in_planes = planes_of<Function> > 1 && variant & planes_variant;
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
      if constexpr (planes_of<Function> > 1) {
        if (in_planes) {
          for (int i = 0, slot = start; slot < end; ++i, slot += lane_count)
            store_planes(tiles, slot, Function::planes(begun[i].value));
          continue;
        }
      }
      for (int i = 0, slot = start; slot < end; ++i, slot += lane_count)
        store(results + slot, canonical(Function::finish(begun[i].value, variant)));
    }
    if (!in_planes) tiles.store(results);
  }
}

}  // namespace distlib::DISTLIB_TARGET
