// The generalized extreme value law: the power transform of a Gumbel variable.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/power_transform_slopes.hpp"
#include "../special/gamma_moments.hpp"
#include "../special/hazard.hpp"

namespace distlib::DISTLIB_TARGET {

struct GeneralizedExtremeValue : Continuous {
  Real location, scale, shape;

  PowerTransform transform() const { return {location, scale, shape}; }
  Mask is_valid() const { return transform().is_valid(); }
  Real lower() const { return transform().lower(); }
  Real upper() const { return transform().upper(); }

  Scaled density(Real x) const {
    auto [y, log_base] = transform().point(x);
    Scaled standard{1.0, Hazard(-y).density().exponent - log_base};
    Mask at_end = log_base.hi == -infinity;
    if (any(at_end)) {
      Scaled limit = select(shape < 0.0, density_at_end(-1.0 / shape, Scaled{1.0}), Scaled{0.0});
      standard = select(at_end, limit, standard);
    }
    return standard.over(scale);
  }
  Tail tail(Real x) const { return Hazard(-transform().point(x).y).tail().mirrored(); }
  Real quantile(Level level) const { return transform()(-log_wide(-level.mirrored().wide_log_above())); }

  Slopes<3> score(Real x) const {
    return transformed_score(transform(), x, [](Real y) { return -expm1(-y); });
  }
  Slopes<3> velocity(Real x) const { return transformed_velocity(transform(), x); }
};

// The density may have a pole at the upper end, which no panel would resolve.
DISTLIB_OUTLINE Scaled narrow_interval(const GeneralizedExtremeValue& law, Real x0, Real x1) {
  PowerTransform::Point from = law.transform().point(x0), to = law.transform().point(x1);
  Scaled span = law.transform().span(x0, from, x1, to);
  // How much log P(X <= x) rises.
  Scaled rise = span * Scaled{expm1_ratio(span.value()), -to.y};
  return rise * Scaled{expm1_ratio(-rise.value()), -exp_wide(-to.y)};
}

struct GeneralizedExtremeValueSampler {
  using Source = ExponentialSource;
  RoughPowerTransform transform;

  explicit GeneralizedExtremeValueSampler(const GeneralizedExtremeValue& law) : transform(law.transform()) {}
  Real operator()(Real exponential) const { return transform(-log_of_normal(exponential)); }
};

template <>
struct Sampling<GeneralizedExtremeValue> : SamplingDefaults {
  static constexpr u32 family_number = 35;
  static constexpr Ends ends = Ends::included;
  using Direct = GeneralizedExtremeValueSampler;
};

namespace generic {

// The base of the transform has the raw moments Gamma(1 - j shape).
template <class Number>
inline FourMoments<Number> extreme_value_moments(Number location, Number scale, Number shape) {
  // So near zero they are Gumbel's.
  shape = select(abs(value_of(shape)) < 1e-30, with_value(shape, 1e-30), shape);
  Real xi = value_of(shape);
  ForwardDifferences<Number> differences(widened(-shape));
  differences.add_log_gamma(constant<Number>(1.0), 1);
  FourMoments<Number> moments = moments_from(differences, Scaled::of(value_of(scale)).over(abs(xi)),
                                             [&](double order) { return fma(-order, xi, 1.0) > 0.0; });
  // log_factorial_of_small keeps the mean's digits where it passes the location, at a shape of -1.
  auto log_mean = differences.of_order[0];
  log_mean = select(is_between(xi, -2.0, 0.5), with_value(log_mean, log_factorial_of_small(-xi)), log_mean);
  moments.mean = select(xi < 1.0, power_transformed(location, scale, shape, log_mean / xi), infinity);
  moments.deviation = moments.deviation * relative(scale);
  moments.skewness = negate_if(xi < 0.0, moments.skewness);
  return moments;
}

template <class Number>
inline Number extreme_value_mode(Number location, Number scale, Number shape) {
  return select(shape > -1.0, power_transformed(location, scale, shape, -log1p_wide(shape)),
                power_transform_end(location, scale, shape));
}

}  // namespace generic

DISTLIB_EXPORT_LAW(GeneralizedExtremeValue, location, scale, shape);
DISTLIB_EXPORT_WITH_DUAL(extreme_value_moments);
DISTLIB_EXPORT_WITH_DUAL(extreme_value_mode);

}  // namespace distlib::DISTLIB_TARGET
