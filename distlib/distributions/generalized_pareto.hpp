// The generalized Pareto law: the power transform of an exponential variable.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"
#include "../kernels/power_transform_slopes.hpp"

namespace distlib::DISTLIB_TARGET {

struct GeneralizedPareto : Continuous {
  Real location, scale, shape;

  PowerTransform transform() const { return {location, scale, shape}; }
  Mask is_valid() const { return transform().is_valid(); }
  Real lower() const { return location; }
  Real upper() const { return transform().upper(); }

  Scaled density(Real x) const {
    auto [y, log_base] = transform().point(x);
    Scaled standard{1.0, -(y + log_base)};
    Mask at_end = log_base.hi == -infinity;
    if (any(at_end)) standard = select(at_end, density_at_end(-1.0 / shape, Scaled{1.0}), standard);
    return standard.over(scale);
  }
  TailWithLog tail(Real x) const {
    Wide y = transform().point(x).y;
    Scaled hazard{y.hi};
    Mask tiny = y.hi < 0x1p-600;
    if (any(tiny)) hazard = select(tiny, Scaled::of(x - location).over(scale), hazard);
    return tail_from_log_survival(-y, hazard);
  }
  Real quantile(Level level) const { return transform()(-level.wide_log_above()); }

  Slopes<3> score(Real x) const {
    return transformed_score(transform(), x, [](Real) { return Real(1.0); });
  }
  Slopes<3> velocity(Real x) const { return transformed_velocity(transform(), x); }

  Losses losses(Real x, Real) const {
    Real z = (x - location) / scale, growth = shape * z;
    Pair<Real> areas = exponential_areas(scale, 1.0 - shape, z * log1p_ratio(growth));
    Losses inside = losses_from_areas(x, location, areas);
    // Beside an upper end, one plus the growth has cancelled.
    if (any(growth < -0.5))
      inside.above.size *= select(growth < -0.5, (1.0 - shape) * z / (1.0 + growth), 1.0);
    return inside;
  }
};

// The density may have a pole at the upper end, which no panel would resolve.
DISTLIB_OUTLINE Scaled narrow_interval(const GeneralizedPareto& law, Real x0, Real x1) {
  PowerTransform::Point from = law.transform().point(x0);
  Scaled span = law.transform().span(x0, from, x1, law.transform().point(x1));
  return span * Scaled{expm1_ratio(-span.value()), -from.y};
}

struct GeneralizedParetoSampler : RoughPowerTransform {
  using Source = ExponentialSource;
  explicit GeneralizedParetoSampler(const GeneralizedPareto& law) : RoughPowerTransform(law.transform()) {}
};

template <>
struct Sampling<GeneralizedPareto> : SamplingDefaults {
  static constexpr u32 family_number = 36;
  static constexpr Ends ends = Ends::included;
  using Direct = GeneralizedParetoSampler;
};

namespace generic {

template <class Number>
inline Number generalized_pareto_mode(Number location, Number scale, Number shape) {
  Number inside = select(shape == -1.0, fma(0.5, scale, location), location);
  return select(shape < -1.0, power_transform_end(location, scale, shape), inside);
}

}  // namespace generic

DISTLIB_EXPORT_LAW(GeneralizedPareto, location, scale, shape);
DISTLIB_EXPORT_WITH_DUAL(generalized_pareto_mode);
DISTLIB_EXPORT_LOSSES(GeneralizedPareto);

}  // namespace distlib::DISTLIB_TARGET
