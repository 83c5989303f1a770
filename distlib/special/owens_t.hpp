// Owen's T function (Owen 1956), and the wedge that completes it to half a normal tail.
//
// For independent standard normals, T(h, a) = P(X > h, 0 < Y < a X), and the wedge is P(X > h, Y > a X).
// The wedge's corner is at (h, k), with k = a h.
#pragma once

#include "../special/erf.hpp"
#include "../special/owens_t_nodes.hpp"

namespace distlib::DISTLIB_TARGET {

// Below this k the wedge is a difference that loses five bits at most. From it on, Laguerre's rule converges.
constexpr double far_corner = 2;

// T(h, a) e^(h^2/2) / a, for a <= 1 and a near corner.
DISTLIB_OUTLINE Real owens_t_ratio(Real a, Real k) {
  Real sum = 0.0;
  DISTLIB_KEEP_LOOP
  for (int i = 0; i < int(sizeof(even_legendre_nodes) / sizeof(double)); ++i) {
    Real t2 = even_legendre_nodes[i];
    sum += even_legendre_weights[i] * exp(-0.5 * k * k * t2) / fma(a * a, t2, 1.0);
  }
  return sum * (0.5 / pi);
}

// a z, which is zero for a = 0 even where z has overflowed.
inline Wide corner_height(Wide z, Real a) { return select(a == 0.0, Wide(0.0), z * a); }

// For h and a of zero or more, and a finite.
DISTLIB_OUTLINE Scaled normal_wedge(Wide h, Real a) {
  Wide k = corner_height(h, a);
  Mask far = k.hi >= far_corner, near = k.hi < far_corner, steep = a > 1.0;
  Scaled wedge{not_a_number};
  if (any(near)) {
    // A steep wedge is reflected in the diagonal, which exchanges h and k.
    Real ratio = owens_t_ratio(select(steep, 1.0 / a, a), select(steep, h.hi, k.hi));
    Wide outer = select(steep, k, h);
    Real tail = scaled_normal_tail(outer.hi);
    wedge = {fma(-a, ratio, 0.5 * tail), normal_exponent(outer)};
    if (any(near && steep)) {
      Real strip = select(h.hi <= 1.0, k.hi * normal_mass_ratio(h.hi), a * normal_mass_from_zero(h));
      wedge = select(steep, Scaled{fma(-tail, strip, ratio), wedge.exponent}.over(a), wedge);
    }
  }
  if (any(far)) {
    // The integral over the fall of the density from the corner, along the side x = h.
    Real height = min(k.hi, 1e20), of_height = 2.0 / square(height),
         of_radius = 2.0 / fma(h.hi, h.hi, square(k.hi));
    Real sum = 0.0;
    DISTLIB_KEEP_LOOP
    for (int i = 0; i < int(sizeof(laguerre_nodes) / sizeof(double)); ++i) {
      Real fall = laguerre_nodes[i];
      sum += laguerre_weights[i] / (fma(fall, of_radius, 1.0) * sqrt(fma(fall, of_height, 1.0)));
    }
    Scaled integral{sum * of_height * (0.25 / pi), normal_exponent(h) + normal_exponent(k)};
    wedge = select(far, integral.over(a + 1.0 / a), wedge);
  }
  return wedge;
}

inline Real owens_t(Real h, Real a) {
  // T underflows past these bounds, or no longer changes.
  Real size = min(40.0, abs(h)), slope = min(1e300, abs(a)), k = slope * size;
  Mask narrow = slope <= 1.0 && k < far_corner;
  Real value = not_a_number;
  if (any(narrow)) value = Scaled{owens_t_ratio(slope, k), normal_exponent(size)}.times(slope).value();
  if (!all(narrow)) {
    Real wedge = normal_wedge(only_if(!narrow, size), slope).value();
    value = select(narrow, value, fma(0.5, normal_tail(size).small.value(), -wedge));
  }
  return copysign(value, a);
}

DISTLIB_EXPORT_FUNCTION(owens_t);

}  // namespace distlib::DISTLIB_TARGET
