// The Pareto law, of type I.
#pragma once

#include "../kernels/family.hpp"
#include "../kernels/losses.hpp"
#include "../special/magnitude.hpp"

namespace distlib::DISTLIB_TARGET {

struct Pareto : Continuous {
  Real scale, shape;

  Mask is_valid() const { return is_positive(scale) && is_positive(shape); }
  Real lower() const { return scale; }
  static Real upper() { return infinity; }

  Scaled density(Real x) const { return Scaled{1.0, log_quotient(x, scale) * -shape}.times(shape).over(x); }
  TailWithLog tail(Real x) const {
    Wide span = log_quotient(x, scale);
    return tail_from_log_survival(span * -shape, Scaled{span.hi}.times(shape));
  }
  Real quantile(Level level) const { return times_exp(binade_of(scale), -level.wide_log_above() / shape); }
  Real from_variate(Real exponential) const { return times_exp(binade_of(scale), exponential / shape); }

  Slopes<2> score(Real x) const {
    return {-(shape + 1.0) / x, shape / scale, 1.0 / shape - log_ratio(x, scale)};
  }
  Slopes<2> velocity(Real x) const { return {x, 1.0 / scale, -log_ratio(x, scale) / shape}; }

  Losses losses(Real x, Real) const {
    Pair<Real> areas = exponential_areas(scale, shape - 1.0, log_ratio(x, scale));
    return losses_from_areas(x, scale, areas);
  }
};

template <>
struct Sampling<Pareto> : SamplingByTransformation<Pareto, 26, ExponentialSource, Ends::included> {};

DISTLIB_EXPORT_LAW(Pareto, scale, shape);
DISTLIB_EXPORT_LOSSES(Pareto);

}  // namespace distlib::DISTLIB_TARGET
