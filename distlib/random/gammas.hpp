// Gamma variates, by the method of Marsaglia and Tsang (2000).
#pragma once

#include "../random/sampler.hpp"
#include "../special/wide_elementary.hpp"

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

// Two normals to propose from, and a uniform to accept by.
struct GammaTrial {
  Pair<Real> z;
  Real u;
};

// Of one block, the radius takes 52 bits, the angle 34 and the acceptance 32.
struct GammaSource {
  // The squared radius.
  template <class More>
  static Real begin(const Block& block, More) {
    return -2.0 * log_of_normal(uniform_from(block.first));
  }
  static GammaTrial finish(Real squared_radius, const Block& block) {
    constexpr u64 middle = u64(1) << 31;
    Bits angle = (block.second & ~u64(0xffffffff)) | middle | (block.first & u64(3));
    return {circle_point(sqrt(squared_radius), angle), uniform_from(block.second << 32 | middle)};
  }
};

// The base of a rejection sampler that proposes one or two gamma variates, and accepts them together. A
// second block, the next sub-draw, serves shapes below one.
template <int count>
struct GammaHats {
  using Source = GammaSource;
  struct Memo {
    Real y[count], u;
  };
  GammaHat hats[count];

  // The proposal's value is value_of(variates).
  template <class ValueOf>
  Squeezed<Memo> propose_gammas(const Stream& stream, const GammaTrial& trial, ValueOf value_of) const {
    GammaVariate variates[count];
    Memo memo;
    memo.u = trial.u;
    Real loss = 0.0, least = 0.0, boost = 0.0;
    DISTLIB_UNROLL
    for (int i = 0; i < count; ++i) {
      Real y = memo.y[i] = hats[i].c * (i ? trial.z.second : trial.z.first);
      variates[i] = {hats[i].value(y), 0.0};
      loss = i ? loss + hats[i].loss(y) : hats[i].loss(y);
      least = min(least, y);
      boost = i ? boost + hats[i].boost : hats[i].boost;
    }
    if (any(boost > 0.0)) {
      Pair<Real> more = uniforms_from(stream.sub_draw(1));
      DISTLIB_UNROLL
      for (int i = 0; i < count; ++i)
        variates[i].log_factor = hats[i].boost * log_of_normal(i ? more.second : more.first);
    }
    return {{value_of(variates), loss < (1.0 - trial.u) * (1.0 + least)}, memo};
  }

  Mask accepts(const Squeezed<Memo>& proposal) const {
    Real log_acceptance = 0.0;
    DISTLIB_UNROLL
    for (int i = 0; i < count; ++i) log_acceptance += hats[i].log_acceptance(proposal.memo.y[i]);
    return log_of_normal(proposal.memo.u) < log_acceptance;
  }
};

inline Real times_factor(Real scale, Real log_factor) {
  return any(log_factor != 0.0) ? times_exp(binade_of(scale), log_factor) : scale;
}

// Sampling by `law.from_gamma`, a closed form in a variate of shape `law.gamma_shape()`.
template <class Law>
struct FromGamma : GammaHats<1> {
  Law law;

  explicit FromGamma(const Law& parameters)
      : GammaHats{{GammaHat(parameters.gamma_shape())}}, law(parameters) {}
  auto propose(const Stream& stream, const GammaTrial& trial) const {
    return propose_gammas(stream, trial, [&](const GammaVariate* gamma) { return law.from_gamma(gamma[0]); });
  }
};

// The same from two variates, of shapes `law.gamma_shapes()`.
template <class Law>
struct FromTwoGammas : GammaHats<2> {
  Law law;

  explicit FromTwoGammas(const Law& parameters)
      : GammaHats{{GammaHat(parameters.gamma_shapes().first), GammaHat(parameters.gamma_shapes().second)}},
        law(parameters) {}
  auto propose(const Stream& stream, const GammaTrial& trial) const {
    return propose_gammas(stream, trial,
                          [&](const GammaVariate* gammas) { return law.from_gammas(gammas[0], gammas[1]); });
  }
};

}  // namespace distlib::DISTLIB_TARGET
