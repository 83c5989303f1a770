// P(x0 < X <= x1) for any law.
#pragma once

#include "distributions/law.hpp"

namespace distlib::DISTLIB_TARGET {

// The four-point Gauss rule over the interval: Legendre's, or for a discrete law Gram's, which sums.
template <class Law>
inline Real narrow_interval(const Law& law, Real x0, Real x1) {
  // The orthogonal polynomials' recurrence for unit width; with N points, term k shrinks by 1 - (k/N)^2.
  Real width = x1 - x0, cell = Law::is_discrete ? 1.0 / square(width) : Real(0.0);
  Real b1 = (1.0 - cell) / 12.0, b2 = (1.0 - 4.0 * cell) / 15.0, b3 = (1.0 - 9.0 * cell) * (9.0 / 140);
  Real half_sum = 0.5 * (b1 + b2 + b3), outer2 = half_sum + sqrt(square(half_sum) - b1 * b3),
       inner2 = b1 * b3 / outer2;
  Real outer_weight = 0.5 * (b1 - inner2) / (outer2 - inner2);
  Mask few = uniformly(Law::is_discrete) && width <= 4.0;
  Real sum = 0.0;
  DISTLIB_KEEP_LOOP
  for (int node = 0; node < 4; ++node) {
    // Nodes are measured from the nearer end, so that each pair's rounding errors cancel.
    Real inset = width * (0.5 - sqrt(node < 2 ? outer2 : inner2)) - (Law::is_discrete ? 0.5 : 0.0);
    Real x = node % 2 ? x1 - inset : x0 + (Law::is_discrete ? 1.0 : 0.0) + inset;
    Real weight = width * (node < 2 ? outer_weight : 0.5 - outer_weight);
    x = select(few, x1 - double(node), x);
    weight = select(few, select(width > double(node), 1.0, 0.0), weight);
    sum += density_at(law, x, x == x).times(weight).value();
  }
  return sum;
}

template <class Law>
struct IntervalKernel : OneStep {
  static constexpr int arity = 2 + parameter_count<Law>;
  static Real begin(const Real* operands, int) {
    Law law = law_from<Law>(operands + 2);
    Real x0 = operands[0], x1 = operands[1];
    Tail from = outlined_tail_at(law, x0), to = outlined_tail_at(law, x1);
    // Subtract on the side where both probabilities are small.
    Real start = from.probability(from.is_lower), end = to.probability(from.is_lower);
    Real difference = max(0.0, select(from.is_lower, end - start, start - end));

    // Where the subtraction lost five bits or more, integrate. A kink or a pole can spoil that, so the
    // integral stands only if it lies within the subtraction's own error.
    Mask narrow = difference < start / 32.0;
    if (any(narrow)) {
      if (Law::is_discrete) x0 = floor(x0), x1 = floor(x1);
      Real integral = narrow_interval(law, only_if(narrow, x0), x1);
      difference = select(narrow && abs(integral - difference) <= 0x1p-47 * start, integral, difference);
    }
    return difference;
  }
};

}  // namespace distlib::DISTLIB_TARGET
