// The mass of a tail that is a pure power. With a small index, it spans more decades than panels should.
#pragma once

#include "../special/magnitude.hpp"
#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

// From `inner` out to `outer`, where the density of log |x| falls at the rate `index`. Zero if not wanted.
template <class Law>
DISTLIB_OUTLINE Scaled power_law_mass(const Law& law, Real inner, Real outer, Real index, Mask wanted) {
  if (!any(wanted)) return {0.0};
  Real length = select(is_positive(abs(outer)), abs(log_quotient(abs(outer), abs(inner)).hi), infinity);
  Scaled mass = law.density(only_if(wanted, inner)).times(abs(inner)).times(-expm1(-index * length) / index);
  return select(wanted, mass, Scaled{0.0});
}

}  // namespace distlib::DISTLIB_TARGET
