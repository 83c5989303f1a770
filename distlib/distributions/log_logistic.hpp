// The log-logistic law: shape log(X / scale) is logistic. It is Burr's with k = 1.
#pragma once

#include "../distributions/burr.hpp"
#include "../distributions/logistic.hpp"
#include "../kernels/losses.hpp"

namespace distlib::DISTLIB_TARGET {

struct LogLogistic : OnHalfLine {
  Real shape, scale;

  Mask is_valid() const { return is_shape(shape) && is_positive(scale); }
  Wide log_odds(Real x) const { return log_quotient(x, scale) * shape; }
  Scaled density(Real x) const {
    return select(x == 0.0, density_at_end(shape, Scaled{1.0}.over(scale)),
                  StandardLogistic::density(log_odds(x)).times(shape).over(x));
  }
  Tail tail(Real x) const { return StandardLogistic::tail(log_odds(x)); }
  Real quantile(Level level) const {
    Wide lower_log_odds = log_wide(Wide(level.small) / exact_sum(1.0, -level.small));
    return times_exp(binade_of(scale), negate_if(!level.is_lower, lower_log_odds) / shape);
  }

  Slopes<2> score(Real x) const {
    Slopes<3> burr = Burr{{}, shape, 1.0, scale}.score(x);
    return {burr.by[0], burr.by[1], burr.by[3]};
  }
  Slopes<2> velocity(Real x) const { return {x, -log_ratio(x, scale) / shape, 1.0 / scale}; }

  Losses losses(Real x, Real mean) const { return Burr{{}, shape, 1.0, scale}.losses(x, mean); }
};

inline Scaled narrow_interval(const LogLogistic& law, Real x0, Real x1) {
  return narrow_interval(Burr{{}, law.shape, 1.0, law.scale}, x0, x1);
}

struct LogLogisticSampler {
  using Source = UniformSource;
  Real inverse_shape;
  Binade scale;

  explicit LogLogisticSampler(const LogLogistic& law)
      : inverse_shape(1.0 / law.shape), scale(binade_of(law.scale)) {}
  Real operator()(Real u) const { return times_exp(scale, log_of_normal(u / (1.0 - u)) * inverse_shape); }
};

template <>
struct Sampling<LogLogistic> : SamplingDefaults {
  static constexpr u32 family_number = 39;
  using Direct = LogLogisticSampler;
};

DISTLIB_EXPORT_LAW(LogLogistic, shape, scale);
DISTLIB_EXPORT_LOSSES(LogLogistic);

}  // namespace distlib::DISTLIB_TARGET
