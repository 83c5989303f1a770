// What the generic loops need of an elementwise function: `arity`, and its value in two steps,
// finish(begin(operands, variant), variant). The CPU runs them as separate loops, which overlap better.
#pragma once

#include "core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

template <class... Arguments>
constexpr int arity_of(Real (*)(Arguments...)) {
  return sizeof...(Arguments);
}

struct OneStep {
  static Real finish(Real value, int) { return value; }
};

template <auto function>
struct FunctionKernel : OneStep {
  static constexpr int arity = arity_of(function);
  static Real begin(const Real* x, int) {
    if constexpr (arity == 1)
      return function(x[0]);
    else if constexpr (arity == 2)
      return function(x[0], x[1]);
    else if constexpr (arity == 3)
      return function(x[0], x[1], x[2]);
    else
      return function(x[0], x[1], x[2], x[3]);
  }
};

}  // namespace distlib::DISTLIB_TARGET
