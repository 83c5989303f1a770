// The slopes of the laws in power_transform.hpp, in x, the location, the scale and the shape.
#pragma once

#include "../kernels/heavy_tails.hpp"
#include "../special/dual_functions.hpp"
#include "../special/power_transform.hpp"

namespace distlib::DISTLIB_TARGET {

// `pull_at(y)` is minus the slope of the log-density of y.
template <class PullAt>
inline Slopes<3> transformed_score(const PowerTransform& transform, Real x, PullAt pull_at) {
  Real scale = transform.scale, shape = transform.shape;
  PowerTransform::Point at = transform.point(x);
  Real y = at.y.hi, log_base = at.log_base.hi, pull = pull_at(y), fall = pull + shape,
       per_base = exp(-log_base);
  // z over the base, and minus the derivative of y in the shape.
  Mask near = abs(log_base) < 0.34;
  Real rest = polynomial(-log_base, exp_remainder),
       reach = select(near, y * fma(-log_base, rest, 1.0), (1.0 - per_base) / shape);
  Real bend = select(near, y * y * rest, (y - reach) / shape);
  Real of_location = times_or_zero(fall, Scaled{1.0, -log_base}.over(scale).value());
  // Each pair is equal, but the second of it cancels for a large shape.
  return {-of_location, of_location,
          select(shape > 1.0, fma(pull, reach, -per_base), times_or_zero(fall, reach) - 1.0) / scale,
          select(shape > 1.0, fma(pull, bend, -reach), times_or_zero(fall, bend) - y)};
}

inline Slopes<3> transformed_velocity(const PowerTransform& transform, Real x) {
  auto [unit, of_location, of_scale] = heavy_tailed_velocity(x, transform.location, transform.scale).by;
  Real y = transform.point(x).y.hi, shape = transform.shape, power = shape * y;
  // Over z, for where that may overflow.
  Real per_z =
      select(abs(power) < 0.34, y * polynomial(-power, exp_remainder), (1.0 - expm1_ratio(-power)) / shape) /
      expm1_ratio(-power);
  return {unit, of_location, of_scale,
          select(unit == 1.0, transform.scale * exponential_moment(shape, y),
                 transform.scale * of_scale * per_z)};
}

// The transform and its end, for a formula that gives its own slope.
inline Real power_transformed(Real location, Real scale, Real shape, Wide y) {
  return PowerTransform{location, scale, shape}(y);
}
inline Sloped power_transformed(Sloped location, Sloped scale, Sloped shape, Sloped y) {
  Sloped power = shape * y, far = scaled_exp(power).times(scale / shape).value();
  return location + select(power > PowerTransform::far_power, far, scale * y * expm1_ratio(power));
}
inline Real power_transform_end(Real location, Real scale, Real shape) {
  return PowerTransform{location, scale, shape}.outer_end();
}
inline Sloped power_transform_end(Sloped location, Sloped scale, Sloped shape) {
  return location - scale / shape;
}

}  // namespace distlib::DISTLIB_TARGET
