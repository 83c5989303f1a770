// The trapezoidal law.
#pragma once

#include "../kernels/family.hpp"

namespace distlib::DISTLIB_TARGET {

struct Trapezoidal : Continuous {
  Real a, b, c, d;

  Mask is_valid() const { return is_finite(a) && is_finite(d) && a <= b && b <= c && c <= d && a < d; }
  Real lower() const { return a; }
  Real upper() const { return d; }

  // The ramps and the area, for a width and a height of one.
  // Frozen: a sampler reads this.
  struct Outline {
    Ruler length;
    Real width, rise, fall, area;

    explicit Outline(const Trapezoidal& law)
        : length(law.a, law.d),
          width(length(law.a, law.d)),
          rise(length(law.a, law.b) / width),
          fall(length(law.c, law.d) / width),
          area(1.0 - 0.5 * (rise + fall)) {}
  };

  Scaled density(Real x) const {
    Outline outline(*this);
    Ruler length = outline.length;
    Scaled ramp =
        Scaled::of(select(x < b, length(a, x), length(x, d))).over(select(x < b, length(a, b), length(c, d)));
    return select(x < b || x > c, ramp, Scaled{1.0}).over(outline.width).times(length.unit / outline.area);
  }

  // Twice the area left of x under a height of one, as a sum of positive parts.
  Scaled doubled_area_before(Real x, Ruler length) const {
    // The sum must neither overflow nor be rounded as a subnormal.
    Real unit = select(length(a, x) > 1.0, 0.25, 0x1p100);
    Real descent = select(x > c, length(c, x) * unit * (1.0 + length(x, d) / length(c, d)), 0.0);
    Real sum = length(a, b) * unit + length(b, min(x, c)) * (2.0 * unit) + descent;
    return select(x < b, Scaled::of(length(a, x)).times(length(a, x)).over(length(a, b)),
                  Scaled::of(sum).over(unit));
  }
  Tail tail(Real x) const {
    Outline outline(*this);
    Ruler length = outline.length;
    // The nearer end is that of the smaller tail, or of one that is at most 3/4.
    Mask is_lower = length(a, x) < length(x, d);
    Trapezoidal seen{{},
                     select(is_lower, a, -d),
                     select(is_lower, b, -c),
                     select(is_lower, c, -b),
                     select(is_lower, d, -a)};
    Scaled area = seen.doubled_area_before(negate_if(!is_lower, x), length);
    return {area.over(outline.width).times(0.5 / outline.area), is_lower};
  }

  // Frozen: a sampler reads this.
  Real quantile(Level level) const {
    Outline outline(*this);
    Real near = select(level.is_lower, outline.rise, outline.fall),
         far = select(level.is_lower, outline.fall, outline.rise);
    Real area = level.small * outline.area, beyond = max(area - (outline.area - 0.5 * far), 0.0);
    Mask on_ramp = area < 0.5 * near;
    // On the far ramp, this root of the quadratic does not cancel where the level is small.
    Real ratio = 2.0 * select(on_ramp, area, beyond) / select(on_ramp, near, max(far, least_normal));
    Real root = sqrt(select(on_ramp, ratio, 1.0 - ratio));
    Real distance = select(on_ramp, near * root, area + 0.5 * near + beyond * ratio / square(1.0 + root));
    Real rescale = select(outline.length.unit < 1.0, 2.0, 1.0);
    return fma(negate_if(!level.is_lower, distance * rescale), outline.width, select(level.is_lower, a, d));
  }

  Trapezoidal mirrored() const { return {{}, -d, -c, -b, -a}; }
  // The rising ramp's part of the score in x, a and b, with that of the area. A corner takes half of the
  // ramp's.
  Slopes<2> rise_score(Real x) const {
    Ruler length(a, d);
    Real share = length.unit * select(x < b || (x == b && x == d), 1.0, select(x == b && a < b, 0.5, 0.0));
    Real of_area = 0.5 * length.unit / (0.5 * length(a, d) + 0.5 * length(b, c)),
         of_x = over_or_zero(share, length(a, x));
    return {of_x, of_area - times_or_zero(of_x, length(x, b) / length(a, b)),
            of_area - over_or_zero(share, length(a, b))};
  }
  Slopes<4> score(Real x) const {
    Slopes<2> left = rise_score(x), right = mirrored().rise_score(-x);
    return {left.by[0] - right.by[0], left.by[1], left.by[2], -right.by[2], -right.by[1]};
  }
  // In a and in b. Past the ramp, both are half the upper tail over the height.
  Pair<Real> rise_velocities(Real x) const {
    Ruler length(a, d);
    Real width = 0.5 * length(a, d) + 0.5 * length(b, c);
    Real on_ramp = length(a, x) / length(a, b) * (0.25 * length(b, d) + 0.25 * length(b, c)) / width;
    Real past = (0.25 * length(x, d) + 0.25 * max(length(x, c), 0.0)) / width;
    return {select(x < b, length(x, b) / length(a, b) + on_ramp, past), select(x < b, on_ramp, past)};
  }
  Slopes<4> velocity(Real x) const {
    Pair<Real> left = rise_velocities(x), right = mirrored().rise_velocities(-x);
    return {1.0, left.first, left.second, right.second, right.first};
  }
};

// The trapezoid rule is exact on each straight piece.
inline Scaled narrow_interval(const Trapezoidal& law, Real x0, Real x1) {
  Real cuts[] = {x0, clamp(law.b, x0, x1), clamp(law.c, x0, x1), x1};
  Scaled mass{0.0};
  DISTLIB_KEEP_LOOP
  for (int i = 0; i < 3; ++i)
    mass = mass + (law.density(cuts[i]) + law.density(cuts[i + 1])).times(cuts[i + 1] - cuts[i]);
  return mass.times(0.5);
}

template <>
struct Sampling<Trapezoidal> : SamplingByTransformation<Trapezoidal, 29, UniformSource, Ends::included> {};

DISTLIB_EXPORT_LAW(Trapezoidal, a, b, c, d);

}  // namespace distlib::DISTLIB_TARGET
