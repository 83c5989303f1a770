// A law's members for one number at a time, as users' own loops call them. For lanes of one element.
//
// Each is the kernel that Python launches, and gives NaN where Python would raise an error.
#pragma once

#include "../kernels/family.hpp"
#include "../random/draw_at.hpp"

namespace distlib::DISTLIB_TARGET {

template <class Function>
inline double value_at(const double* parameters, double x, int variant) {
  double operands[Function::arity] = {x};
  DISTLIB_UNROLL
  for (int j = 1; j < Function::arity; ++j) operands[j] = parameters[j - 1];
  return canonical(Function::finish(Function::begin(operands, variant), variant));
}

// The draw that lies `offset` positions past `start`. A negative offset has wrapped to beyond 2^63.
template <class Supply = OnTheSpot, class Law>
inline double draw_past(const Law& law, const Key& key, u64 start, u64 offset) {
  if (offset > sign_bit || offset >= ~start) return not_a_number;
  double draw = draw_at<double, Supply>(law, key, start + offset);
  return Law::is_discrete ? only_if(abs(draw) <= greatest_count, draw) : draw;
}

}  // namespace distlib::DISTLIB_TARGET
