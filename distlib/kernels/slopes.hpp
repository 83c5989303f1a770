// The derivatives that a law gives, in x and in each parameter. model/slopes.py makes those of its tails from
// them.
//
// A score is the gradient of the log-density. A velocity is -(dF/dparameter) / density: how fast a quantile
// moves. It stays moderate where both of those underflow. In the place of x, a continuous law's velocity has
// a unit that the others are to be multiplied by, and a discrete law's has the count whose mass is the
// divisor, k or k + 1.
#pragma once

#include "../kernels/law.hpp"
#include "../special/growth.hpp"

namespace distlib::DISTLIB_TARGET {

template <int count>
struct Slopes {
  Real by[1 + count];
};

// The score of location + scale Z, from the slope of Z's log-density at z.
inline Slopes<2> located_score(Real z, Real slope, Real scale) {
  return {slope / scale, -slope / scale, -fma(z, slope, 1.0) / scale};
}

// (power - rest) / x: the slope of a log-density that begins as x^power. `rest` / x tends to `limit` at zero.
inline Real slope_from_zero(Wide power, Wide rest, Real x, Real limit) {
  return select(x == 0.0 && power.hi == 0.0, -limit, (power - rest).hi / x);
}

// Whether the density has the formula of its support everywhere.
template <class Law>
constexpr bool is_periodic = false;

// The score in the log variant, and otherwise the velocity.
template <class Law>
struct SlopeKernel : InPlanes<Slopes<parameter_count<Law>>> {
  static constexpr int arity = 1 + parameter_count<Law>;

  static Slopes<arity - 1> begin(const Real* operands, int variant) {
    Law law = law_from<Law>(operands + 1);
    Real x = operands[0], lower = law.lower(), upper = law.upper();
    Mask valid = law.is_valid() && x == x, wanted;
    Slopes<arity - 1> slopes;
    if (variant & log_variant) {
      wanted = valid && is_finite(x) && x == (Law::is_discrete ? floor(x) : x);
      if (!is_periodic<Law>) wanted = wanted && is_between(x, lower, upper);
      slopes = law.score(only_if(wanted, x));
    } else {
      x = Law::is_discrete ? floor(x) : clamp(x, lower, upper);
      wanted = valid && is_finite(x);
      slopes = law.velocity(only_if(wanted, x));
      if (!Law::is_discrete) wanted = wanted && slopes.by[0] != 0.0;
    }
    // At an end, a derivative that has no limit is zero.
    Mask inner = x != lower && x != upper;
    DISTLIB_UNROLL
    for (int i = 0; i < arity; ++i)
      slopes.by[i] =
          select(wanted && (inner || slopes.by[i] == slopes.by[i]), slopes.by[i], only_if(valid, 0.0));
    return slopes;
  }
};

}  // namespace distlib::DISTLIB_TARGET
