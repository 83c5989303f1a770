// What the generic loops need of an elementwise function: `arity`, and its value in two steps,
// finish(begin(operands, variant), variant). The CPU runs them as separate loops, which overlap better.
#pragma once

#include "core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

// The bits of a function kernel's variant; mirrored in backend.py.
constexpr int upper_variant = 1, log_variant = 2, parts_variant = 4, signed_variant = 8;

// The Reals that a struct consists of.
template <class T>
struct Parts {
  static constexpr int count = sizeof(T) / sizeof(Real);
  Real part[count];

  static Parts of(const T& whole) { return __builtin_bit_cast(Parts, whole); }
  static T joined(const Real* from) {
    Parts parts;
    DISTLIB_UNROLL
    for (int i = 0; i < count; ++i) parts.part[i] = from[i];
    return __builtin_bit_cast(T, parts);
  }
};

// A function with `parts(begun)` gives those instead in the parts variant, each in its own plane of the
// output. The planes are contiguous, and follow each other.
template <class Function, class = void>
constexpr int planes_of = 1;
template <class Function>
constexpr int planes_of<Function, decltype(void(&Function::parts))> =
    decltype(Function::parts(Function::begin(nullptr, 0)))::count;

struct OneStep {
  static Real finish(Real value, int) { return value; }
};

template <class Result>
struct InParts {
  static Parts<Result> parts(const Result& result) { return Parts<Result>::of(result); }
  static Real finish(const Result& result, int) { return parts(result).part[0]; }
};

// A plain function. Its arguments and its result are Reals, or structs of them.
template <auto function, class = decltype(function)>
struct FunctionKernel;

template <auto function, class Result, class... Arguments>
struct FunctionKernel<function, Result (*)(Arguments...)>
    : Either<is_same<Result, Real>, OneStep, InParts<Result>> {
  static constexpr int arity = (Parts<Arguments>::count + ...);
  static Result begin(const Real* operands, int) { return called<Arguments...>(operands); }

 private:
  template <class Next, class... Rest, class... Taken>
  static Result called(const Real* operands, Taken... taken) {
    if constexpr (sizeof...(Rest) == 0)
      return function(taken..., Parts<Next>::joined(operands));
    else
      return called<Rest...>(operands + Parts<Next>::count, taken..., Parts<Next>::joined(operands));
  }
};

}  // namespace distlib::DISTLIB_TARGET
