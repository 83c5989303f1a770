// x = location + scale (e^(shape y) - 1) / shape, and its inverse, both smooth through a shape of zero.
// An exponential y gives the generalized Pareto law, and Gumbel's the generalized extreme value law.
#pragma once

#include "../special/distance.hpp"
#include "../special/tail.hpp"
#include "../special/wide_log1p.hpp"

namespace distlib::DISTLIB_TARGET {

struct PowerTransform {
  Real location, scale, shape;

  // y, and the logarithm of the base 1 + shape (x - location) / scale, which is dx/dy over the scale.
  struct Point {
    Wide y, log_base;
  };

  // Within this bound, shape z is negligible wherever z underflows.
  Mask is_valid() const { return is_finite(location) && is_positive(scale) && abs(shape) <= 1e100; }

  // The x at which the base is zero, location - scale / shape, times a power of two.
  // Frozen: a sampler reads this.
  Wide end_times(Real unit) const { return location * unit - Wide(scale * unit) / shape; }
  // That end is rounded outwards, since beside a pole even the last ulp holds much of the mass.
  // Frozen: a sampler reads this.
  Real outer_end() const {
    // The unit keeps the quotient from overflowing, and its remainder from underflowing.
    Mask huge = scale > abs(shape) * 0x1p1022, tiny = scale < 0x1p-600 && abs(location) < 0x1p400;
    Mask is_lower = shape > 0.0;
    Real unit = select(huge, 0.5, select(tiny, 0x1p500, 1.0));
    Wide outwards = negate_if(is_lower, end_times(unit));
    Real end = outwards.hi * select(huge, 2.0, select(tiny, 0x1p-500, 1.0));
    Mask falls_short = (outwards.hi - end * unit) + outwards.lo > 0.0 || end == negate_if(is_lower, location);
    return negate_if(is_lower, select(falls_short, next_up(end), end)) + 0.0;
  }
  Real lower() const {
    return any(shape > 0.0) ? select(shape > 0.0, outer_end(), -infinity) : Real(-infinity);
  }
  Real upper() const {
    return any(shape < 0.0) ? select(shape < 0.0, outer_end(), infinity) : Real(infinity);
  }

  // At the end or past it, the base is zero.
  Point point(Real x) const {
    Wide z = standardize(x, location, scale), growth = select(shape == 0.0, Wide(0.0), z * shape);
    Wide log_base = log1p_of_wide(growth);
    Mask delicate = growth.hi < 0x1p-20 - 1.0 || growth.hi > 0x1p1000;
    if (any(delicate)) log_base = select(delicate, exact_log_base(x), log_base);
    return {select(abs(growth.hi) < 0x1p-200, z, log_base / shape), log_base};
  }

  // y(x1) - y(x0), for points that may be too near for the difference.
  Scaled span(Real x0, const Point& from, Real x1, const Point& to) const {
    Magnitude width = exact_distance(x1, x0) / scale;
    Scaled linear{width.mantissa.hi, times_ln2(width.exponent) - from.log_base};
    Real growth = copysign(linear.times(abs(shape)).value(), shape);
    growth = select(shape == 0.0, 0.0, growth);
    return select(abs(growth) < 0.25, linear.times(log1p_ratio(growth)), Scaled::of((to.y - from.y).hi));
  }

  Real operator()(Wide y) const {
    Wide power = y * shape;
    Real growth = expm1(power.hi);
    growth = fma(growth + 1.0, power.lo, growth);
    Real x = fma(scale, select(abs(power.hi) < 0x1p-200, y.rounded(), growth / shape), location);
    if (any(power.hi < -1.0)) {
      // Measured from the end, x keeps its digits as it nears that.
      Wide from = end_times(1.0);
      x = select(power.hi < -1.0 && is_finite(from.hi), from.hi + (from.lo + from_end(power, 0.0)), x);
    }
    return any(power.hi > far_power) ? select(power.hi > far_power, far(power), x) : x;
  }

  // Past this power the one is lost, and e^power may overflow where x does not.
  static constexpr double far_power = 600;
  // Frozen: a sampler reads this.
  Real far(Wide power) const { return fma(2.0, from_end(power, -1.0), location); }

 private:
  // 2^k scale e^power / shape.
  // Frozen: a sampler reads this.
  DISTLIB_OUTLINE Real from_end(Wide power, Real k) const {
    Binade top = binade_of(scale), bottom = binade_of(abs(shape));
    Binade factor{copysign(top.mantissa / bottom.mantissa, shape), top.exponent - bottom.exponent + k};
    return times_exp(factor, power);
  }

  // From scale + shape (x - location) in exact products, scaled so that no part of them leaves the range.
  DISTLIB_OUTLINE Wide exact_log_base(Real x) const {
    Mask overflows = abs(x - location) == infinity;
    Real unit = select(overflows, 0.5, 1.0);
    Wide difference = exact_sum(x * unit, -location * unit);
    Binade spread = binade_of(scale), bend = binade_of(abs(shape));
    Real shift = bend.exponent - spread.exponent + select(overflows, 1.0, 0.0);
    Real exponent = max(binade_of(abs(difference.hi)).exponent + shift, 0.0) - 400.0;
    auto term = [&](Real part) {
      return exact_product(copysign(bend.mantissa, shape), times_power_of_two(part, shift - exponent));
    };
    Wide sum = (term(difference.hi) + times_power_of_two(spread.mantissa, -exponent)) + term(difference.lo);
    return select(sum.hi > 0.0, Magnitude{sum / spread.mantissa, exponent}.log(), Wide(-infinity));
  }
};

// The transform in one double, for samplers.
// Frozen: a sampler reads this.
struct RoughPowerTransform {
  PowerTransform transform;
  Real shape, inverse_shape;

  // A shape this small changes no draw, and spares zero a case of its own.
  explicit RoughPowerTransform(const PowerTransform& exact)
      : transform(exact),
        shape(select(abs(exact.shape) < 0x1p-200, 0x1p-200, exact.shape)),
        inverse_shape(1.0 / shape) {}
  Real operator()(Real y) const {
    Real power = shape * y, x = fma(transform.scale, expm1(power) * inverse_shape, transform.location);
    Mask is_far = power > PowerTransform::far_power;
    return any(is_far) ? select(is_far, transform.far(power), x) : x;
  }
};

}  // namespace distlib::DISTLIB_TARGET
