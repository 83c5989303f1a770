// The arithmetic that laws written in Python do on probabilities. See flat/scaled.py.
#pragma once

#include "../kernels/interval.hpp"

namespace distlib::DISTLIB_TARGET {

// numpy.where branches, which for a random condition is several times slower.
inline Real chosen(Real condition, Real a, Real b) { return select(condition != 0.0, a, b); }

inline Real scaled_value(Scaled x) { return x.value(); }
inline Real scaled_log(Scaled x) { return x.log(); }
inline Scaled scaled_product(Scaled a, Scaled b) { return a * b; }
inline Scaled scaled_quotient(Scaled a, Scaled b) { return a / b; }

// A weight of zero drops its term, even an infinite or invalid one.
inline Scaled scaled_sum(Scaled total, Scaled term, Real weight) {
  Scaled weighted = select(weight == 0.0, Scaled{0.0}, term.times(weight));
  if (all(total.factor == 0.0)) return weighted;
  return select(total.factor == 0.0, weighted, sum_of_moderate(total, weighted));
}

// The share t of the way from a to b, in their logarithms.
inline Scaled scaled_between(Scaled a, Scaled b, Real t) {
  Wide change = (b / a).wide_log();
  return select(t != 0.0 && is_finite(change.hi), Scaled{a.factor, a.exponent + change * t}, a);
}

// x unit multiple, as a double. A zero wins over a pole.
inline Real scaled_multiple(Scaled x, Real unit, Real multiple) {
  Real value = copysign(x.times(unit).times(abs(multiple)).value(), multiple);
  return select((x.is_zero() || multiple == 0.0) && multiple == multiple, 0.0, value);
}

inline Scaled tail_side(SignedTail tail, Real upper) { return tail.tail().side(upper == 0.0); }

// The logarithm of zero is taken to have no slope.
inline Scaled over_tail_side(Scaled x, SignedTail tail, Real upper) {
  Scaled side = tail_side(tail, upper);
  return select(side.is_zero(), Scaled{0.0}, x / side);
}

inline SignedTail tail_of_sides(Scaled below, Scaled above) {
  return SignedTail::of(smaller_tail(below, above));
}
inline SignedTail tail_of_log(Real log_above) {
  return SignedTail::of(tail_from_log_survival(log_above, Scaled::of(-log_above)));
}
inline Real tail_probability(SignedTail tail, Real upper) { return tail.tail().probability(upper == 0.0); }
inline Real tail_log_probability(SignedTail tail, Real upper) {
  return min(0.0, tail.tail().log_probability<Real>(upper == 0.0));
}

struct MarkedMass {
  Scaled mass;
  Real cancels;
};

inline MarkedMass tail_difference(SignedTail from, SignedTail to) {
  TailDifference difference = subtract(from.tail(), to.tail());
  return {difference.mass, select(difference.cancels, 1.0, 0.0)};
}

DISTLIB_EXPORT_FUNCTION(chosen);
DISTLIB_EXPORT_FUNCTION(scaled_value);
DISTLIB_EXPORT_FUNCTION(scaled_log);
DISTLIB_EXPORT_FUNCTION(scaled_product);
DISTLIB_EXPORT_FUNCTION(scaled_quotient);
DISTLIB_EXPORT_FUNCTION(scaled_sum);
DISTLIB_EXPORT_FUNCTION(scaled_between);
DISTLIB_EXPORT_FUNCTION(scaled_multiple);
DISTLIB_EXPORT_FUNCTION(tail_side);
DISTLIB_EXPORT_FUNCTION(over_tail_side);
DISTLIB_EXPORT_FUNCTION(tail_of_sides);
DISTLIB_EXPORT_FUNCTION(tail_of_log);
DISTLIB_EXPORT_FUNCTION(tail_probability);
DISTLIB_EXPORT_FUNCTION(tail_log_probability);
DISTLIB_EXPORT_FUNCTION(tail_difference);

}  // namespace distlib::DISTLIB_TARGET
