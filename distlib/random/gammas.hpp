// Gamma variates, by the method of Marsaglia and Tsang (2000).
#pragma once

#include "random/sampler.hpp"
#include "special/wide_elementary.hpp"

namespace distlib::DISTLIB_TARGET {

// value e^log_factor. The factor stays a logarithm because a small shape's underflows.
struct GammaVariate {
  Real value, log_factor;
};

// With d = shape - 1/3 and y a normal over sqrt(9d), d (1 + y)^3 is nearly gamma.
struct GammaHat {
  Real d, c;
  Real boost;  // a shape below one is raised by one, and the draw is multiplied by U^boost

  explicit GammaHat(Real shape)
      : d(select(shape < 1.0, shape + 2.0 / 3, shape - 1.0 / 3)),
        c(1.0 / sqrt(9.0 * d)),
        boost(any(shape < 1.0) ? select(shape < 1.0, 1.0 / shape, 0.0) : Real(0.0)) {}

  Real value(Real y) const { return d * square(1.0 + y) * (1.0 + y); }
  Real log_acceptance(Real y) const { return 3.0 * d * (log1p(y) - y * fma(y, fma(y, 1.0 / 3, -0.5), 1.0)); }
  // Over min(1, 1 + y), this bounds -log_acceptance. Unlike the paper's squeeze it tightens as d grows.
  Real loss(Real y) const { return 0.75 * d * square(y * y); }
};

// Proposes one or two gamma variates from one block, and accepts them together. A second block, the next
// sub-draw, serves shapes below one.
template <int count>
inline Mask propose_gammas(const GammaHat (&hats)[count], const Stream& stream,
                           GammaVariate (&variates)[count]) {
  // The radius takes 52 bits, the angle 34 and the acceptance 32.
  Block block = stream.block();
  constexpr u64 middle = u64(1) << 31;
  Bits angle = (block.second & ~u64(0xffffffff)) | middle | (block.first & u64(3));
  Pair<Real> z = circle_point(sqrt(-2.0 * log_of_normal(uniform_from(block.first))), angle);
  Real u = uniform_from(block.second << 32 | middle);

  Real y[count], loss = 0.0, least = 0.0, boost = 0.0;
  DISTLIB_UNROLL
  for (int i = 0; i < count; ++i) {
    y[i] = hats[i].c * (i ? z.second : z.first);
    variates[i] = {hats[i].value(y[i]), 0.0};
    loss += hats[i].loss(y[i]);
    least = min(least, y[i]);
    boost += hats[i].boost;
  }
  if (any(boost > 0.0)) {
    Pair<Real> more = uniforms_from(stream.sub_draw(1));
    DISTLIB_UNROLL
    for (int i = 0; i < count; ++i)
      variates[i].log_factor = hats[i].boost * log_of_normal(i ? more.second : more.first);
  }
  Mask accepted = loss < (1.0 - u) * (1.0 + least);
  if (!all(accepted)) {
    Real log_acceptance = 0.0;
    DISTLIB_UNROLL
    for (int i = 0; i < count; ++i) log_acceptance += hats[i].log_acceptance(y[i]);
    accepted = accepted || log_of_normal(u) < log_acceptance;
  }
  return accepted;
}

inline Real times_factor(Real scale, Real log_factor) {
  return any(log_factor != 0.0) ? times_exp(binade_of(scale), log_factor) : scale;
}

// Sampling by `law.from_gamma`, a closed form in a variate of shape `law.gamma_shape()`.
template <class Law>
struct FromGamma {
  Law law;
  GammaHat hat[1];

  explicit FromGamma(const Law& parameters) : law(parameters), hat{GammaHat(law.gamma_shape())} {}
  Proposal propose(const Stream& stream) const {
    GammaVariate variate[1];
    Mask accepted = propose_gammas(hat, stream, variate);
    return {law.from_gamma(variate[0]), accepted};
  }
};

// The same from two variates, of shapes `law.gamma_shapes()`.
template <class Law>
struct FromTwoGammas {
  Law law;
  GammaHat hats[2];

  explicit FromTwoGammas(const Law& parameters)
      : law(parameters), hats{GammaHat(law.gamma_shapes().first), GammaHat(law.gamma_shapes().second)} {}
  Proposal propose(const Stream& stream) const {
    GammaVariate variates[2];
    Mask accepted = propose_gammas(hats, stream, variates);
    return {law.from_gammas(variates[0], variates[1]), accepted};
  }
};

}  // namespace distlib::DISTLIB_TARGET
