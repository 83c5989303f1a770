// P(x0 < X <= x1) for any law: a difference of tails, or where that cancels an integral of the density.
//
// The integral needs a smooth density. A law whose density is not overloads `smooth_reach` or
// `narrow_interval`.
#pragma once

#include "../kernels/law.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr int panel_size = sizeof(panel_nodes) / sizeof(double);

// The mean of the polynomial through the points, over (-1, 1) or over the middles of its equal cells.
// `cell` is one over the square of their number, or zero.
DISTLIB_OUTLINE Real interpolated_mean(const Real* t, Real* height, Real cell) {
  // Each power's integral is the sum of its Taylor series over the cells, which gives its mean at the
  // middles.
  Real m2 = (1.0 - cell) / 3.0, m4 = 0.2 - cell * (2.0 * m2 + cell * 0.2);
  Real m6 = 1.0 / 7 - cell * (5.0 * m4 + cell * (3.0 * m2 + cell * (1.0 / 7)));
  Real m8 = 1.0 / 9 - cell * (28.0 / 3 * m6 + cell * (14.0 * m4 + cell * (4.0 * m2 + cell * (1.0 / 9))));
  Real moment[panel_size] = {1.0, 0.0, m2, 0.0, m4, 0.0, m6, 0.0, m8, 0.0}, mean = 0.0;
  // Newton's form: height[j] becomes a divided difference, and moment[0] the mean of its polynomial.
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < panel_size; ++j) {
    mean = fma(height[j], moment[0], mean);
    DISTLIB_KEEP_LOOP
    for (int i = j + 1; i < panel_size; ++i) {
      height[i] = (height[i] - height[j]) / (t[i] - t[j]);
      moment[i - j - 1] = fma(-t[j], moment[i - j - 1], moment[i - j]);
    }
  }
  return mean;
}

// The density can be had only at doubles or integers, which may be far from Gauss's nodes in a narrow panel.
// So the nodes are rounded and kept apart, and the polynomial through them is integrated or summed.
template <class Law>
inline Scaled panel_mass(const Law& law, Real from, Real to) {
  Real width = to - from, least_step = Law::is_discrete ? 1.0 : 0x1p-1074;
  Real step = max(least_step, 0x1p-52 * max(abs(from), abs(to)));
  Mask few = uniformly(Law::is_discrete) && width <= double(panel_size);
  Real t[panel_size], height[panel_size], left = infinity, right = -infinity, sum = 0.0;
  Scaled first{1.0};
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < panel_size; ++j) {
    Mask wanted = width > select(few, double(j), 0.0);
    if (!any(wanted)) break;
    Real x = fma(width, panel_nodes[j], from);
    if (Law::is_discrete) x = ceil(x);
    x = j % 2 ? max(x, right + step) : min(x, left - step);
    left = min(x, left), right = max(x, right);
    t[j] = (2.0 * (x - from) - (Law::is_discrete ? 1.0 : 0.0)) / width - 1.0;
    Scaled density = density_at(law, select(few, to - double(j), x), wanted);
    if (j == 0) first = density;
    height[j] = (density / first).value();
    sum += select(wanted, height[j], 0.0);
  }
  if (any(width > 0.0 && !few))
    sum = select(few, sum, interpolated_mean(t, height, Law::is_discrete ? 1.0 / square(width) : Real(0.0)));
  return first.times(sum).times(select(few, 1.0, width));
}

// How far past x one panel may go. A density may have a pole at the lower end of its support. Among small
// counts the nodes are rounded far from Gauss's, so those panels are kept short.
template <class Law>
inline Real smooth_reach(const Law& law, Real x) {
  return Law::is_discrete ? max(floor(0.125 * (x - law.lower())), double(panel_size)) : x - law.lower();
}

template <class Law>
DISTLIB_OUTLINE Scaled integrate_density(const Law& law, Real from, Real end) {
  Scaled total{0.0};
  // Enough for panels that grow by an eighth through all the doubles.
  for (int panel = 0; panel < 13000 && any(from < end); ++panel) {
    Real to = min(from + smooth_reach(law, from), end);
    to = select(to > from, to, end);
    total = select(from < end, total + panel_mass(law, only_if(from < end, from), to), total);
    from = select(from < end, to, from);
  }
  return total;
}

template <class Law>
inline Scaled narrow_interval(const Law& law, Real x0, Real x1) {
  return integrate_density(law, x0, x1);
}

// The share of the greater tail that a difference must keep: one that loses four bits is not used.
constexpr double least_kept_share = 1.0 / 16;

struct TailDifference {
  Scaled mass;
  Mask cancels;
};

DISTLIB_OUTLINE TailDifference subtract(const Tail& from, const Tail& to) {
  Mask lower = from.is_lower || to.is_lower;
  Scaled greater = select(lower, to, from).side(lower), less = select(lower, from, to).side(lower);
  Real kept = select(less.is_zero(), 1.0, max(0.0, 1.0 - (less / greater).value()));
  // With such an exponent the share is lost in rounding, and no longer shows in the logarithm.
  kept = select(greater.exponent.hi < -1e17, max(least_kept_share, kept), kept);
  Real outside = from.small_value() + to.small_value();
  Mask most = from.is_lower && !to.is_lower && !(outside > 1.0 - least_kept_share);
  return {select(most, complement(outside), greater.times(kept)), kept < least_kept_share && !most};
}

template <class Law>
struct IntervalKernel : InPlanes<Scaled> {
  static constexpr int arity = 2 + parameter_count<Law>;
  static Scaled begin(const Real* operands, int) {
    Law law = law_from<Law>(operands + 2);
    Real x0 = operands[0], x1 = operands[1];
    if (Law::is_discrete) x0 = floor(x0), x1 = floor(x1);
    auto [mass, cancels] = subtract(outlined_tail_at(law, x0), outlined_tail_at(law, x1));
    cancels = cancels && x0 < x1;
    if (any(cancels)) {
      Scaled integral = narrow_interval(law, only_if(cancels, x0), x1);
      // Within a few subnormals of a pole, the nodes fall off the support.
      mass = select(cancels && is_positive(integral.factor), integral, mass);
    }
    return select(x0 == x1, Scaled{only_if(law.is_valid(), 0.0)}, mass);
  }
  static Real finish(const Scaled& mass, int variant) {
    return variant & log_variant ? min(0.0, mass.log()) : min(1.0, mass.value());
  }
};

}  // namespace distlib::DISTLIB_TARGET
