// What the generic loops need of an elementwise function: `arity`, and its value in two steps,
// finish(begin(operands, variant), variant). The CPU runs them as separate loops, which overlap better.
#pragma once

#include "../core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

// The bits of a function kernel's variant; mirrored in backend.py.
constexpr int upper_variant = 1, log_variant = 2, planes_variant = 4, signed_variant = 8;

// The Reals that a struct consists of.
template <class T>
struct Planes {
  static constexpr int count = sizeof(T) / sizeof(Real);
  Real plane[count];

  static Planes of(const T& whole) { return __builtin_bit_cast(Planes, whole); }
  static T joined(const Real* from) {
    Planes planes;
    DISTLIB_UNROLL
    for (int i = 0; i < count; ++i) planes.plane[i] = from[i];
    return __builtin_bit_cast(T, planes);
  }
};

// A function with `planes(begun)` gives those instead in the planes variant, each in its own plane of the
// output. The planes are contiguous, and follow each other.
template <class Function, class = void>
constexpr int planes_of = 1;
template <class Function>
constexpr int planes_of<Function, decltype(void(&Function::planes))> =
    decltype(Function::planes(Function::begin(nullptr, 0)))::count;

struct OneStep {
  static Real finish(Real value, int) { return value; }
};

template <class Result>
struct InPlanes {
  static Planes<Result> planes(const Result& result) { return Planes<Result>::of(result); }
  static Real finish(const Result& result, int) { return planes(result).plane[0]; }
};

// A plain function. Its arguments and its result are Reals, or structs of them.
template <auto function, class = decltype(function)>
struct FunctionKernel;

template <auto function, class Result, class... Arguments>
struct FunctionKernel<function, Result (*)(Arguments...)>
    : Either<is_same<Result, Real>, OneStep, InPlanes<Result>> {
  static constexpr int arity = (Planes<Arguments>::count + ...);
  static Result begin(const Real* operands, int) { return called<Arguments...>(operands); }

 private:
  template <class Next, class... Rest, class... Taken>
  static Result called(const Real* operands, Taken... taken) {
    if constexpr (sizeof...(Rest) == 0)
      return function(taken..., Planes<Next>::joined(operands));
    else
      return called<Rest...>(operands + Planes<Next>::count, taken..., Planes<Next>::joined(operands));
  }
};

}  // namespace distlib::DISTLIB_TARGET
