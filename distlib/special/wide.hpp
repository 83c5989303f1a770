// Numbers carried in two doubles (Dekker 1971), for exponents: exp turns their absolute error into
// relative error, and one double holds an exponent of 700 only to 6e-14.
// Frozen: a sampler reads these.
#pragma once

#include "../core/lanes.hpp"

namespace distlib::DISTLIB_TARGET {

// hi + lo, with lo within a few ulps of hi. Where hi is infinite, lo means nothing.
struct Wide {
  Real hi, lo;
  Wide() = default;
  Wide(Real high, Real low = 0.0) : hi(high), lo(low) {}
  Real rounded() const { return hi + select(is_nan(lo) || !is_finite(hi), 0.0, lo); }
};

inline Wide select(Mask which, Wide a, Wide b) {
  return {select(which, a.hi, b.hi), select(which, a.lo, b.lo)};
}

inline Wide exact_sum(Real a, Real b) {
  Real sum = a + b, from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

inline Wide exact_product(Real a, Real b) {
  Real product = a * b;
  return {product, fma(a, b, -product)};
}

inline Wide renormalized(Real hi, Real lo) {
  lo = select(is_finite(lo), lo, 0.0);
  Real sum = hi + lo;
  return {sum, lo - (sum - hi)};
}

inline Wide operator-(Wide a) { return {-a.hi, -a.lo}; }
inline Wide negate_if(Mask negate, Wide a) { return select(negate, -a, a); }
inline Wide abs(Wide a) { return negate_if(a.hi < 0.0, a); }

// Enough for terms that do not cancel.
inline Wide loose_sum(Wide a, Wide b) {
  Wide sum = exact_sum(a.hi, b.hi);
  return {sum.hi, sum.lo + (a.lo + b.lo)};
}

inline Wide operator+(Wide a, Wide b) {
  Wide sum = loose_sum(a, b);
  return renormalized(sum.hi, sum.lo);
}
inline Wide operator+(Wide a, Real b) {
  Wide sum = exact_sum(a.hi, b);
  return renormalized(sum.hi, sum.lo + a.lo);
}
inline Wide operator+(Real a, Wide b) { return b + a; }
inline Wide operator-(Wide a, Wide b) { return a + -b; }
inline Wide operator-(Wide a, Real b) { return a + -b; }
inline Wide operator-(Real a, Wide b) { return -b + a; }

inline Wide operator*(Wide a, Real b) {
  Wide product = exact_product(a.hi, b);
  return {product.hi, fma(a.lo, b, product.lo)};
}
inline Wide operator*(Real a, Wide b) { return b * a; }
inline Wide operator*(Wide a, Wide b) {
  Wide product = a * b.hi;
  return {product.hi, fma(a.hi, b.lo, product.lo)};
}

// The quotient by an infinity is zero in both parts.
inline Wide operator/(Wide a, Wide b) {
  Real quotient = a.hi / b.hi;
  Real remainder = fma(-quotient, b.lo, fma(-quotient, b.hi, a.hi) + a.lo);
  return {quotient, select(quotient == 0.0, 0.0, remainder / b.hi)};
}
inline Wide operator/(Wide a, Real b) {
  Real quotient = a.hi / b;
  return {quotient, (fma(-quotient, b, a.hi) + a.lo) / b};
}

// For a factor that is a power of two.
inline Wide scaled(Wide a, Real factor) { return {a.hi * factor, a.lo * factor}; }

inline Wide sqrt(Wide a) {
  Real root = sqrt(a.hi);
  return {root, select(root == 0.0, 0.0, (fma(-root, root, a.hi) + a.lo) / (root + root))};
}

// (x - location) / scale, even where the difference overflows or the remainder would underflow.
template <class Number>
inline Wide standardize(Number x, Real location, Real scale) {
  auto difference_of = [](Number a, Real b) {
    if constexpr (is_same<Number, Wide>)
      return a - b;
    else
      return exact_sum(a, -b);
  };
  Wide difference = difference_of(x, location);
  Mask overflows = abs(difference.hi) == infinity, tiny = scale < 0x1p-900;
  if (any(overflows || tiny)) {
    difference = select(overflows, difference_of(x * 0.5, location * 0.5), difference);
    Real boost = select(tiny, 0x1p200, 1.0);
    difference = scaled(difference, boost);
    scale = scale * boost * select(overflows, 0.5, 1.0);
  }
  return difference / scale;
}

}  // namespace distlib::DISTLIB_TARGET
