// Lets one formula give a summary and its slope. It is a template over its `Number`, a Real or a Sloped.
//
// A Sloped stands in for a Wide too, since a slope needs no second double.
#pragma once

#include "../special/digamma.hpp"
#include "../special/dual.hpp"
#include "../special/growth.hpp"
#include "../special/log_gamma.hpp"

// Makes kernels of a template in the namespace `generic`. The second takes a value and a slope for each
// argument, and gives those for each plane. The build looks for this at the start of a line.
#define DISTLIB_EXPORT_WITH_DUAL(function)           \
  constexpr auto function = generic::function<Real>; \
  constexpr auto function##_dual = generic::function<Sloped>

namespace distlib::DISTLIB_TARGET {

using Sloped = Dual<1>;

template <class Number>
using Widened = Either<is_same<Number, Real>, Wide, Number>;

template <class Number>
inline Number constant(Real x) {
  if constexpr (is_same<Number, Real>)
    return x;
  else
    return Number::constant(x);
}

// The leading double, with any slope; and then without it.
inline Real leading(Wide x) { return x.hi; }
inline Sloped leading(Sloped x) { return x; }
inline Real value_of(Real x) { return x; }
inline Real value_of(Wide x) { return x.hi; }
inline Real value_of(Sloped x) { return x.value; }

inline Wide widened(Real x) { return x; }
inline Sloped widened(Sloped x) { return x; }
// x without its slope.
inline Wide held(Wide x) { return x; }
inline Sloped held(Sloped x) { return Sloped::constant(x.value); }

// A better value for x, which keeps its slope.
inline Real with_value(Real, Real value) { return value; }
inline Wide with_value(Wide, Real value) { return value; }
inline Sloped with_value(Sloped x, Real value) { return {value, {x.slope[0]}}; }

// x over its own value: exactly one, with the slope of log x. A factor that a formula takes only the value
// of is put back by this, and a term is freed of its own powers of x without rounding.
inline Real relative(Real, double = 1) { return 1.0; }
inline Real relative(Wide, double = 1) { return 1.0; }
inline Sloped relative(Sloped x, double power = 1) {
  return {1.0, {power * over_or_zero(x.slope[0], x.value)}};
}

// A function's value, and its slope by the chain rule.
inline Sloped chained(Real value, Real partial, Sloped x) {
  return {value, {times_or_zero(x.slope[0], partial)}};
}

inline Sloped operator-(Sloped a) { return a * -1.0; }
inline Sloped operator+(Real a, Sloped b) { return b + a; }
inline Sloped operator-(Sloped a, Sloped b) { return a + -b; }
inline Sloped operator-(Sloped a, Real b) { return a + -b; }
inline Sloped operator-(Real a, Sloped b) { return -b + a; }
inline Sloped operator*(Real a, Sloped b) { return b * a; }
inline Sloped operator/(Sloped a, Sloped b) {
  Real quotient = a.value / b.value;
  return {quotient, {(a.slope[0] - times_or_zero(quotient, b.slope[0])) / b.value}};
}
inline Sloped operator/(Sloped a, Real b) { return {a.value / b, {a.slope[0] / b}}; }
inline Sloped operator/(Real a, Sloped b) { return Sloped::constant(a) / b; }

inline Mask operator<(Sloped a, Real b) { return a.value < b; }
inline Mask operator<=(Sloped a, Real b) { return a.value <= b; }
inline Mask operator>(Sloped a, Real b) { return a.value > b; }
inline Mask operator==(Sloped a, Real b) { return a.value == b; }

inline Sloped select(Mask which, Sloped a, Real b) { return select(which, a, Sloped::constant(b)); }
inline Sloped select(Mask which, Real a, Sloped b) { return select(which, Sloped::constant(a), b); }
inline Sloped only_if(Mask wanted, Sloped x) { return select(wanted, x, not_a_number); }
inline Sloped negate_if(Mask negate, Sloped x) { return select(negate, -x, x); }
inline Sloped min(Sloped a, Sloped b) { return select(a < b.value, a, b); }
inline Sloped min(Sloped a, Real b) { return select(a < b, a, b); }
inline Sloped max(Real a, Sloped b) { return select(b < a, a, b); }

template <class A, class B, class C>
inline auto fma(A a, B b, C c) -> decltype(void((a * b + c).slope), Sloped()) {
  return a * b + c;
}
inline Sloped square(Sloped x) { return x * x; }
inline Sloped scaled(Sloped x, Real factor) { return x * factor; }
inline Sloped exact_product(Sloped a, Sloped b) { return a * b; }

inline Sloped sqrt(Sloped x) { return chained(sqrt(x.value), 0.5 / sqrt(x.value), x); }
DISTLIB_OUTLINE Sloped exp(Sloped x) { return chained(exp(x.value), exp(x.value), x); }
DISTLIB_OUTLINE Sloped expm1(Sloped x) { return chained(expm1(x.value), exp(x.value), x); }
DISTLIB_OUTLINE Sloped expm1_ratio(Sloped x) {
  return chained(expm1_ratio(x.value), exponential_moment(x.value, 1.0), x);
}
DISTLIB_OUTLINE Sloped log_wide(Sloped x) { return {log(x.value), {x.log_slope(0)}}; }
inline Sloped log1p_wide(Sloped x) { return chained(log1p(x.value), 1.0 / (1.0 + x.value), x); }
inline Sloped log1p(Sloped x) { return log1p_wide(x); }
DISTLIB_OUTLINE Sloped wide_log_gamma(Sloped x) { return chained(log_gamma(x.value), digamma(x.value), x); }
inline Sloped digamma_excess(Sloped x) {
  return chained(digamma_excess(x.value), trigamma(x.value + 1.0) - 1.0 / x.value, x);
}

template <int count>
inline Sloped polynomial(Sloped x, const double (&terms)[count]) {
  Sloped sum = Sloped::constant(0.0);
  DISTLIB_KEEP_LOOP
  for (int i = count - 1; i >= 0; --i) sum = sum * x + terms[i];
  return sum;
}

template <int top, int bottom>
inline Sloped rational(Sloped x, const double (&numerator)[top], const double (&denominator)[bottom]) {
  return polynomial(x, numerator) / polynomial(x, denominator);
}

// A product that may pass out of range on its way, with the slope of its logarithm.
struct SlopedProduct {
  Scaled product;
  Real log_slope;

  SlopedProduct times(Sloped x) const { return {product.times(x.value), log_slope + relative(x).slope[0]}; }
  SlopedProduct operator*(const Scaled& x) const { return {product * x, log_slope}; }
  Sloped value() const { return {product.value(), {product.times(log_slope).value()}}; }
};

inline Scaled scaled_exp(Wide exponent) { return {1.0, exponent}; }
inline SlopedProduct scaled_exp(Sloped exponent) { return {{1.0, exponent.value}, exponent.slope[0]}; }

inline Sloped times_exp(Binade factor, Sloped x) {
  Real product = times_exp(factor, x.value);
  return chained(product, product, x);
}

}  // namespace distlib::DISTLIB_TARGET
